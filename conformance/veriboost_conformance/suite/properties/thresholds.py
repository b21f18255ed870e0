"""Other properties again, with the engine's thresholds lowered.

Some of the engine's paths are for tables of millions of cells. This sends small ones down them.
"""

import random
from typing import Any

from hypothesis import strategies as st
from veriboost.probe import THRESHOLDS, lowered_thresholds

from ..implementations import ENGINE, Implementation
from ..registry import PROPERTIES, Budget, add

_MOVABLE = [threshold.name for threshold in THRESHOLDS if threshold.least is not None]
# One path can bypass another, so an example lowers about half of them.
_NAMES = st.integers(0, 2**31).map(
    lambda seed: [name for name in _MOVABLE if random.Random(f"{seed} {name}").random() < 0.5]
)


def _add(name: str, budget: Budget) -> None:
    prop = PROPERTIES[name]
    assert isinstance(prop.examples, st.SearchStrategy)

    def check(implementation: Implementation, example: tuple[Any, list[str]]) -> None:
        with lowered_thresholds(example[1]):
            prop.check(implementation, example[0])

    examples = st.tuples(prop.examples, _NAMES)
    add(f"{name}_at_low_thresholds", "thresholds", examples, check, budget, ENGINE)


_add("mixed_trees_are_identical", Budget(40, 80, 400))
_add("trees_with_many_classes_are_identical", Budget(10, 25, 60))
_add("trees_with_very_sparse_data_are_identical", Budget(4, 15, 30))
_add("trees_with_wide_sparse_data_are_identical", Budget(4, 25, 30))
_add("vector_leaves_are_identical", Budget(8, 12, 100))
_add("order_free_trees_are_the_references", Budget(10, 80, 200))
_add("predictions_agree_however_asked", Budget(15, 40, 200))
_add("trainings_on_bins_agree", Budget(8, 25, 100))
_add("trainings_on_any_matrix_agree", Budget(8, 25, 100))
_add("missing_values_agree", Budget(15, 25, 100))
_add("estimators_agree", Budget(8, 25, 100))
_add("stored_models_agree", Budget(10, 25, 100))
_add("dumps_and_importances_agree", Budget(5, 15, 60))
