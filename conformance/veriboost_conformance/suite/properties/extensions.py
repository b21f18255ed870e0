"""Identity with xgboost beyond the core: other objectives, categories, constraints, forests."""

from functools import partial

from ..implementations import ENGINE, OURS
from ..registry import SOME, Budget, add
from ..strategies import edge_cases, generated
from ..strategies.modes import MODES, STARTS
from ..strategies.objectives import AVAILABLE, NON_CORE, POINTWISE, RANKING, SURVIVAL
from .agreement import identical_pair
from .conformity import follows_its_dialect
from .evaluation import metrics_agree, with_metrics
from .identity import one_row, predictions_are_identical, xgboost_loads_the_saved_model

_MORE = Budget(40, 60, 700)
# Half are plain trainings, as several of the other ways rule out the exact method.
_MIXTURE = edge_cases.problems(AVAILABLE, maybe=edge_cases.EXTRAS)
_MIXTURE |= edge_cases.problems(AVAILABLE, maybe=[*edge_cases.EXTRAS, *MODES, *STARTS])
# A row that the sketch left out can lie beyond the last cut, where its bin and its value part ways.
_OUTLIERS_IN_FORESTS = generated.Family(
    sizes=[10],
    widths=[1, 2, 4, 6],
    columns=list(generated.OUTLYING),
    methods=["approx"],
    rounds=[8],
    params={"num_parallel_tree": [2], "subsample": [0.4], "max_bin": [2, 4], "max_depth": [2]},
)

_add = partial(add, check=predictions_are_identical, only=OURS)

_examples = edge_cases.problems(always=["sparse"])
_add("trees_on_sparse_input_are_identical", "sparse input", _examples, only=ENGINE)

for _name, _concept, _feature in [
    ("categorical_trees", "categories", "categorical"),
    ("monotone_trees", "monotone constraints", "monotone_constraints"),
    ("grouped_trees", "interaction constraints", "interaction_constraints"),
    ("weighted_column_samples", "sampling", "feature_weights"),
    ("trees_for_several_targets", "several targets", "targets"),
    ("forests", "forests", "num_parallel_tree"),
]:
    _add(f"{_name}_are_identical", _concept, edge_cases.problems(always=[_feature]))
_examples = generated.problems(_OUTLIERS_IN_FORESTS)
_add("forests_with_outliers_are_identical", "forests", _examples, budget=_MORE)

for _name, _concept, _objectives, _budget in [
    ("pointwise", "further objectives", POINTWISE, _MORE),
    ("survival", "survival", SURVIVAL, SOME),
    ("ranking", "ranking", RANKING, SOME),
]:
    _examples = edge_cases.problems(_objectives, maybe=["base_margin"])
    _add(f"{_name}_trees_are_identical", _concept, _examples, budget=_budget)

_add("mixed_trees_are_identical", "all together", _MIXTURE, budget=_MORE)
_add("xgboost_loads_any_saved_model", "model files", _MIXTURE, check=xgboost_loads_the_saved_model)
add("no_mixture_raises_a_false_alarm", "audit", _MIXTURE, follows_its_dialect, only=["xgboost"])
add("further_gradients_are_identical", "gradients", one_row(POINTWISE), identical_pair, _MORE, OURS)

_examples = with_metrics(edge_cases.problems(NON_CORE))
add("further_metrics_agree", "metrics", _examples, metrics_agree, _MORE, OURS)
