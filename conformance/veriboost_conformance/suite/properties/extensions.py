"""Beyond the core, too, the reference and the engine give what xgboost gives."""

from collections.abc import Collection, Sequence

from ..capabilities import (
    CORE_OBJECTIVES,
    FURTHER_OBJECTIVES,
    POINTWISE_OBJECTIVES,
    RANKING_OBJECTIVES,
    STRUCTURES,
    SURVIVAL_OBJECTIVES,
)
from ..registry import OURS, SOME, Budget, Check, Examples, register
from ..strategies import edge_cases, generated
from .conformity import the_audit_raises_no_false_alarm
from .evaluation import metrics_agree, with_metrics
from .identity import (
    gradients_are_identical,
    one_row,
    predictions_are_identical,
    xgboost_loads_the_saved_model,
)

_MORE = Budget(40, 60, 700)
_ANY_OBJECTIVE = (*CORE_OBJECTIVES, *FURTHER_OBJECTIVES)
_ANY_STRUCTURE = (*STRUCTURES, "base_margin", "sparse")
# A row that the sketch left out can lie beyond the last cut, where its bin and its value part ways.
_OUTLIERS_IN_FORESTS = generated.Family(
    sizes=[10],
    widths=[1, 2],
    columns=list(generated.OUTLYING),
    methods=["approx"],
    rounds=[3],
    params={"num_parallel_tree": [2], "subsample": [0.4], "max_bin": [2, 4], "max_depth": [2]},
)


def _among(names: Collection[str], supports: frozenset[str]) -> list[str]:
    return [name for name in names if name in supports]


def _edge_cases(
    *always: str, objectives: Sequence[str] = CORE_OBJECTIVES, maybe: Collection[str] = ()
) -> Examples:
    return lambda supports: edge_cases.problems(
        _among(objectives, supports), always=always, maybe=_among(maybe, supports)
    )


def _enter(
    name: str,
    concept: str,
    examples: Examples,
    needs: str,
    check: Check = predictions_are_identical,
    budget: Budget = SOME,
    only: tuple[str, ...] = OURS,
) -> None:
    register(concept, examples, name=name, needs=[needs], budget=budget, only=only)(check)


for _name, _concept, _feature in [
    ("categorical_trees", "categories", "categorical"),
    ("monotone_trees", "monotone constraints", "monotone_constraints"),
    ("grouped_trees", "interaction constraints", "interaction_constraints"),
    ("weighted_column_samples", "sampling", "feature_weights"),
    ("trees_for_several_targets", "several targets", "targets"),
    ("forests", "forests", "num_parallel_tree"),
]:
    _enter(f"{_name}_are_identical", _concept, _edge_cases(_feature), _feature)
_enter(
    "forests_with_outliers_are_identical",
    "forests",
    lambda _: generated.problems(_OUTLIERS_IN_FORESTS),
    "num_parallel_tree",
)

for _name, _concept, _objectives, _budget in [
    ("pointwise", "further objectives", POINTWISE_OBJECTIVES, _MORE),
    ("survival", "survival", SURVIVAL_OBJECTIVES, SOME),
    ("ranking", "ranking", RANKING_OBJECTIVES, SOME),
]:
    _examples = _edge_cases(objectives=_objectives, maybe=["base_margin"])
    _enter(f"{_name}_trees_are_identical", _concept, _examples, _objectives[0], budget=_budget)

_MIXTURE = _edge_cases(objectives=_ANY_OBJECTIVE, maybe=_ANY_STRUCTURE)
_enter("mixed_trees_are_identical", "all together", _MIXTURE, "categorical", budget=_MORE)
_enter(
    "xgboost_loads_any_saved_model",
    "model files",
    _MIXTURE,
    "categorical",
    xgboost_loads_the_saved_model,
)
_enter(
    "no_mixture_raises_a_false_alarm",
    "audit",
    _MIXTURE,
    "categorical",
    the_audit_raises_no_false_alarm,
    only=("xgboost",),
)
_enter(
    "further_gradients_are_identical",
    "gradients",
    lambda supports: one_row(_among(POINTWISE_OBJECTIVES, supports)),
    "count:poisson",
    gradients_are_identical,
    _MORE,
)
_enter(
    "further_metrics_agree",
    "metrics",
    lambda supports: with_metrics(_edge_cases(objectives=FURTHER_OBJECTIVES)(supports)),
    "count:poisson",
    metrics_agree,
    _MORE,
)
