"""Identity with xgboost on large data, where the engine takes other paths."""

from dataclasses import replace
from functools import partial

import numpy as np
from hypothesis import strategies as st
from veriboost.probe import threaded_jobs

from ...comparing import compare
from .. import coverage
from ..assertions import require_close, require_ok
from ..implementations import ENGINE, Implementation
from ..problem import Problem
from ..registry import Budget, add, register
from ..strategies.generated import (
    BYTE_SIZED,
    CATEGORIES,
    FEW_VALUED,
    MANY_VALUED,
    RARE,
    Family,
    problems,
)
from ..strategies.objectives import NON_CORE, RANKING
from .agreement import require_identical
from .evaluation import metrics_agree, with_metrics

_Choices = dict[str, list[float]]

_PARAMS: _Choices = {
    "nthread": [2, 3, 7],
    "max_bin": [256, 16, 255, 257, 1000],
    "max_depth": [6, 2, 4, 9],
    "eta": [0.3, 1],
}
# With a `min_child_weight` and a `lambda` of 0, the engine adds in order, which is another path.
_UNLIMITED: _Choices = {"max_depth": [40], "max_leaves": [0], "gamma": [0]}
_UNLIMITED["min_child_weight"] = [0.01, 0.01, 0]
_UNPENALISED: _Choices = {"lambda": [0], "alpha": [0], "max_delta_step": [0], "subsample": [1, 0.9]}
_WHOLE_TREES: _Choices = {"colsample_bylevel": [1], "colsample_bynode": [1]}
_BINNED = ("hist", "approx")

# Each family aims at some of those paths.
_FAMILIES = {
    "tall_data": Family([5_000, 9_000, 20_000, 70_000], [3, 1, 9], params=_PARAMS),
    "wide_data": Family([300, 2_500], [33, 70, 300], rounds=[1, 2], params=_PARAMS),
    "full_tiles": Family(
        [5_000], [32, 64, 31], ["normal", "gappy"], ["hist"], rounds=[1], params=_PARAMS
    ),
    "few_valued_data": Family([2_100, 9_000], [6, 40, 150], [*FEW_VALUED], _BINNED, params=_PARAMS),
    "very_sparse_data": Family(
        [2_500, 6_000], [20, 60, 300], [*RARE], sparse=[True], params=_PARAMS
    ),
    "wide_sparse_data": Family(
        [1_200],
        [600],
        ["rare ones", "rare levels"],
        ["hist"],
        rounds=[1, 2],
        sparse=[True],
        params=_PARAMS,
    ),
    "many_categories": Family(
        [2_500, 9_000], [2, 7], [*CATEGORIES, "normal"], _BINNED, sparse=[False], params=_PARAMS
    ),
    "many_classes": Family(
        [300, 2_500],
        [3, 9],
        [*MANY_VALUED],
        ["hist"],
        ["multi:softprob"],
        sparse=[False],
        params=_PARAMS | _WHOLE_TREES | {"num_class": [4, 7, 12]},
    ),
    "many_rounds": Family([300, 2_500], [3, 9], rounds=[12, 30], params=_PARAMS),
    "unlimited_depth": Family(
        [12_000],
        [2, 4],
        [*MANY_VALUED],
        objectives=["reg:squarederror"],
        rounds=[1, 2],
        params=_PARAMS | _UNLIMITED | _UNPENALISED,
    ),
}


def _is_identical(implementation: Implementation, problem: Problem) -> None:
    """The model is xgboost's, and so are its predictions."""
    jobs_before, features = threaded_jobs(), problem.data.features
    ours = implementation.fit(problem)
    predictions = ours.predict(features)
    if threaded_jobs() > jobs_before:
        coverage.count(coverage.THREADS)
    theirs = require_identical(ours, problem)
    require_close("the predictions", predictions, theirs.predict(features))


_add = partial(add, concept="large data", check=_is_identical, only=ENGINE)
for _name, _family in _FAMILIES.items():
    _add(f"trees_with_{_name}_are_identical", examples=problems(_family), budget=Budget(4, 10, 30))

_TALL = problems(replace(_FAMILIES["tall_data"], sizes=[5_000, 9_000], objectives=NON_CORE))
_add("further_objectives_on_tall_data_are_identical", examples=_TALL, budget=Budget(8, 20, 100))

_MODES = Family([2_500, 9_000], [3, 9, 40], rounds=[3], params=_PARAMS, two_targets=[True])
_WITH_MODES = {
    "dropout": replace(_MODES, modes=["dropout"], two_targets=[False]),
    "vector_leaves": replace(_MODES, modes=["vector_leaves"]),
    "projections": replace(_MODES, modes=["vector_leaves", "projection", "gradient_sampling"]),
    "categories_in_vector_leaves": replace(
        _FAMILIES["many_categories"], modes=["categorical", "vector_leaves"], two_targets=[True]
    ),
    "gradient_samples": replace(_MODES, modes=["gradient_sampling"], two_targets=[False]),
    "updates": replace(_MODES, modes=["update"], two_targets=[False]),
    "position_biases": replace(_MODES, modes=["unbiased"], objectives=RANKING),
}
for _name, _family in _WITH_MODES.items():
    _add(
        f"tall_trees_with_{_name}_are_identical",
        examples=problems(_family),
        budget=Budget(2, 4, 30),
    )

# Each column is split at every value, so its thresholds are as many as its bins.
_FULL_BYTES = Family(
    [3_000],
    [1, 2],
    [*BYTE_SIZED],
    objectives=["reg:squarederror"],
    rounds=[4],
    params=_PARAMS | _UNLIMITED | _UNPENALISED | {"max_bin": [256, 257]},
)
_add(
    "trees_that_fill_a_byte_are_identical",
    examples=problems(_FULL_BYTES),
    budget=Budget(16, 30, 100),
)


@st.composite
def _narrow_peaks(draw: st.DrawFn) -> Problem:
    """Draw labels whose sum along the second column rises for a few rows, and falls back at once.

    Exact's best split is at the peak, where the sums over a wider range show nothing. The first
    column has a rival that is only just worse.
    """
    n_rows, peak, width = 4_200, draw(st.integers(1_900, 2_000)), draw(st.integers(1, 8))
    labels, rival = np.zeros(n_rows), np.zeros(n_rows)
    labels[peak - width : peak], labels[peak : peak + width] = 1, -1
    rival[: peak + 20], rival[peak : peak + width] = 1, 0
    labels *= draw(st.sampled_from([1, -1]))
    params = {"tree_method": "exact", "max_depth": 1, "base_score": 0}
    return Problem(np.column_stack([rival, range(n_rows)]).tolist(), labels.tolist(), params)


_add("trees_on_a_narrow_peak_are_identical", examples=_narrow_peaks(), budget=Budget(4, 10, 30))

_add(
    "metrics_of_tall_data_agree",
    examples=with_metrics(
        st.one_of(_TALL, problems(replace(_FAMILIES["tall_data"], sizes=[5_000, 20_000])))
    ),
    check=metrics_agree,
    budget=Budget(20, 60, 200),
)

_ANY = st.one_of(*map(problems, _FAMILIES.values()), _TALL)


@register("threads", _ANY, budget=Budget(6, 20, 40), only=ENGINE)
def the_thread_count_changes_nothing(implementation: Implementation, problem: Problem) -> None:
    """This holds even where sums are inexact, so nothing here falls back on the audit."""
    alone = implementation.fit(problem.with_params(nthread=1))
    require_ok(compare(implementation.fit(problem).model, alone.model))
