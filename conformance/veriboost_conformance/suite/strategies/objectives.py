"""What each objective accepts: labels, intercepts, its own parameters and its metrics."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hypothesis import strategies as st


@dataclass(frozen=True)
class Objective:
    """The first palette of labels and the first two intercepts are the moderate ones."""

    labels: list[Sequence[float]]
    base_scores: Sequence[float]
    metrics: Sequence[str]
    params: st.SearchStrategy[dict[str, Any]]


def _optionally(**choices: Sequence[Any]) -> st.SearchStrategy[dict[str, Any]]:
    optional = {name: st.sampled_from(values) for name, values in choices.items()}
    return st.fixed_dictionaries({}, optional=optional)


_REALS: list[Sequence[float]] = [
    [0, 1, 2, -3, 5, 8, -1.5, 0.25, 13],
    [0, 1],
    [0, 1, 2, 3],
    [-1, 1],
    [0.1, 0.2, 0.3, -0.7],
    [0, 1e-3, 2e-3, -1e-3],  # gains near the floor of 1e-6
    [1e6, 1e6 + 1, 1e6 + 3],
    [0, 1e12, -3e12],
    [1e-6, 1, -1e3, 1e6],  # float64 cannot add these exactly
]
_COUNTS: list[Sequence[float]] = [[1, 0, 2, 3, 7], [0, 0, 0, 1], [400, 500, 700]]
_SIZES: list[Sequence[float]] = [[1, 2, 0.5, 3.5, 8], [0.01, 1, 100]]
_POSITIVE_SCORES = [1, 2.5, 0.5, 100]
_SCALED = _optionally(scale_pos_weight=[1, 3, 0.5, 6.72])
_CLASSES = Objective(
    [range(3)],
    [0.5, 0, -2],
    ["mlogloss", "merror", "auc", "aucpr"],
    st.fixed_dictionaries({"num_class": st.sampled_from([3, 2, 4])}),
)

OBJECTIVES = {
    "reg:squarederror": Objective(_REALS, [0, 0.5, -3, 1e3], ["rmse", "mae", "mape"], _SCALED),
    "binary:logistic": Objective(
        [[0, 1], [0, 1], [0, 0, 0, 1], [0, 0.25, 0.5, 1], [1]],
        [0.5, 0.3, 0.9, 1e-7],
        ["logloss", "error", "error@0.7", "rmse", "auc", "aucpr"],
        _SCALED,
    ),
    "multi:softprob": _CLASSES,
    "multi:softmax": _CLASSES,
    "count:poisson": Objective(
        _COUNTS, _POSITIVE_SCORES, ["poisson-nloglik", "rmse"], _optionally()
    ),
    "reg:gamma": Objective(_SIZES, _POSITIVE_SCORES, ["gamma-deviance", "gamma-nloglik"], _SCALED),
    "reg:tweedie": Objective(
        _COUNTS + _SIZES,
        _POSITIVE_SCORES,
        ["tweedie-nloglik@1.5", "tweedie-nloglik@1.2"],
        _optionally(tweedie_variance_power=[1.2, 1.9, 1.01]),
    ),
}
