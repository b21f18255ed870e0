"""Turning parameters and a dialect into the rules that kernels read."""

import numpy as np

from veriboost.kernels.growing.state import RULES
from veriboost.settings.dialects import Dialect
from veriboost.settings.params import TreeParams

_UNLIMITED = 2**62
_NODES_PER_STEP = 256  # xgboost's, which shows in how it spends draws and when it stops
_LEAST_POSITIVE = 5e-324
_REAL_PARAMS = (
    "eta",
    "gamma",
    "reg_lambda",
    "reg_alpha",
    "max_delta_step",
    "min_child_weight",
    "colsample_bytree",
    "colsample_bylevel",
    "colsample_bynode",
)


def make_rules(params: TreeParams, dialect: Dialect, n_outputs: int) -> np.ndarray:
    """Return one RULES. A quirk is copied from the dialect, unless the tree method lacks it."""
    values = {name: getattr(dialect, name) for name in RULES.names or () if hasattr(dialect, name)}
    values |= {name: float(np.float32(getattr(params, name))) for name in _REAL_PARAMS}
    values |= _growth_rules(params, dialect) | _score_rules(params, dialect, values)
    if params.has_vector_leaves(n_outputs):
        values |= _vector_rules(params.count_targets(n_outputs), n_outputs, dialect, values)
    return np.array([tuple(values[name] for name in RULES.names or ())], RULES)


def adds_in_order(params: TreeParams) -> bool:
    """Say whether histograms must be added up in the order of xgboost on one thread.

    With nothing to keep a leaf's H + λ away from 0, the residue of a subtraction can become a leaf.
    Another order then gives quite another tree, where otherwise it moves last bits and near ties.
    With vector leaves, `min_child_weight` guards only the mean of the outputs.
    """
    has_vectors = params.multi_strategy == "multi_output_tree"
    is_unguarded = params.reg_lambda == 0 and (params.min_child_weight == 0 or has_vectors)
    has_histograms = params.tree_method != "exact"
    return (is_unguarded or params.in_order) and has_histograms and not params.order_free


def _growth_rules(params: TreeParams, dialect: Dialect) -> dict[str, int]:
    exact, interactions = params.tree_method == "exact", bool(params.interaction_constraints)
    return {
        "exact": exact,
        "adds_in_order": adds_in_order(params),
        "lossguide": params.grow_policy == "lossguide" and not exact,
        "max_depth": params.max_depth or _UNLIMITED,
        "max_leaves": _UNLIMITED if exact else params.max_leaves or _UNLIMITED,
        "max_step": _UNLIMITED if exact else _NODES_PER_STEP,
        "max_cat_to_onehot": params.max_cat_to_onehot,
        "max_cat_threshold": params.max_cat_threshold,
        "interactions": interactions,
        "samples_nodes": interactions or min(params.colsample_bylevel, params.colsample_bynode) < 1,
        "skips_light_siblings": dialect.skips_light_siblings and not exact,
        "shrinks_base_weights": dialect.shrinks_base_weights and not exact,
    }


def _score_rules(params: TreeParams, dialect: Dialect, real: dict[str, float]) -> dict[str, float]:
    exact, signs = params.tree_method == "exact", params.monotone_constraints
    monotone = any(signs) or (bool(signs) and dialect.zero_constraints_count)
    loses_alpha = dialect.float32_scores and (monotone or real["max_delta_step"] != 0)
    positive = max(real["min_child_weight"], _LEAST_POSITIVE)
    least = real["min_child_weight"] if dialect.allows_weightless_child else positive
    precision = 2.0**-23 if exact else 2.0**-52
    return {
        "monotone": monotone,
        "float64_scores": dialect.float64_scores and not exact,
        "screening_alpha": 0 if loses_alpha else real["reg_alpha"] * (1 - 1e-6),
        "min_scanned_hessian": positive if exact else least,
        "min_other_hessian": least,
        "min_split_hessian": 2 * real["min_child_weight"],
        "absolute_floor": 0 if dialect.relative_gain_floor else float(np.float32(1e-6)),
        "relative_floor": precision if dialect.relative_gain_floor else 0,
    }


def _vector_rules(
    n_targets: int, n_outputs: int, dialect: Dialect, scalar: dict[str, float]
) -> dict[str, float]:
    """Gains and hessians are added up over the targets, so some limits grow with their number."""
    rules = {
        "gamma": float(
            np.float32(scalar["gamma"]) * (np.float32(n_targets) / np.float32(n_outputs))
        ),
        "relative_floor": scalar["relative_floor"] * n_targets,
        "min_split_hessian": scalar["min_split_hessian"] * n_targets,
        "midpoint_by_difference": True,  # in every release that has constraints on such trees
    }
    if dialect.limits_vector_leaves:
        rules |= {"min_split_hessian": -np.inf, "min_other_hessian": -np.inf}
    return rules
