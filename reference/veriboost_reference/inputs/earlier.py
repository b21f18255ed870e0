"""What training takes over from an earlier model, and the checks that it can.

As when xgboost goes on from a model file, the model brings its trees, its intercept and the
parameters that the file keeps. The others must be given again, and the random numbers start anew.
"""

from typing import Any

from ..extensions.ensemble import Ensemble, VectorNode
from ..objectives.registry import find_objective
from ..parameters import Parameters


def kept_parameters(earlier: Parameters) -> dict[str, Any]:
    """Return the parameters that need not be given again."""
    if not earlier.dialect.is_release:
        raise ValueError("xgb_model must have been trained in one of xgboost's dialects.")
    names = {"base_score", "booster", "num_class", "num_parallel_tree", "objective"}
    names |= {name for block in find_objective(earlier).saved().values() for name in block}
    names -= {"max_delta_step"}  # which Poisson's block holds, but which goes back to its default
    return {"dialect": earlier.dialect.name} | {name: getattr(earlier, name) for name in names}


def fixed_traits(params: Parameters) -> dict[str, Any]:
    """Return what all the trees of one model must have in common."""
    return {
        "dialect": params.dialect.name,
        "objective": params.objective,
        "booster": "dart" if params.is_dart_booster else "gbtree",
        "num_parallel_tree": params.num_parallel_tree,
        "number of outputs": params.num_output,
        "list of categorical features": params.categorical_features,
    }


def check_same_kind(earlier: Parameters, params: Parameters) -> None:
    """Check that new trees can join the earlier ones."""
    before, now = fixed_traits(earlier), fixed_traits(params)
    for name in before:
        if before[name] != now[name]:
            raise ValueError(f"The {name} of xgb_model is {before[name]}, and not {now[name]}.")


def check_update(earlier: Ensemble, num_boost_round: int) -> None:
    """Check that there are enough rounds to update, and that their trees can be."""
    if num_boost_round > len(earlier.rounds):
        raise ValueError(
            f"process_type 'update' needs an xgb_model of at least {num_boost_round} rounds,"
            f" not {len(earlier.rounds)}."
        )
    if earlier.weights:
        raise ValueError("process_type 'update' does not support trees that dropout has weighted.")
    if any(isinstance(grown[0].tree, VectorNode) for grown in earlier.rounds[:num_boost_round]):
        raise ValueError("process_type 'update' does not support vector leaves.")
