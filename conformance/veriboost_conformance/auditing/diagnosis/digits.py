"""Signs that the data's values lost digits after training, as in an export."""

import numpy as np

from ...models.model import number
from ...report import Cause
from ..checks import CheckResults
from ..checks.numbers import covers_agree
from ..derivation import TreeStatistics
from ..derivation.row_kernels import H
from ..rounded import UNIT
from .cuts import absent_thresholds, goes_left, named
from .first_tree import NEARLY

MOST_DIGITS = 8  # with more, every float32 survives
LEAST_THRESHOLDS = 2  # a lone one may be a changed node
_NEXT_STEP = (
    "Audit the values that training saw. Parquet keeps them whole, and so does to_csv() with no "
    "float_format."
)


@np.errstate(all="ignore")
def to_digits(values: np.ndarray, digits: int) -> np.ndarray:
    """Round to some significant digits."""
    scale = 10.0 ** (digits - 1 - _exponents(values))
    return np.round(values * scale) / scale


def _exponents(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(np.abs(np.where(values == 0, 1e-30, values).astype(np.float64))))


def _last_places(distinct: np.ndarray, at: np.ndarray) -> np.ndarray:
    """Return the unit of the last digit that a column's values would have at these sizes, or 0."""
    values, narrow = distinct.astype(np.float64), distinct.astype(np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        is_half = np.array_equal(narrow.astype(np.float16), narrow)
        unit = np.nan_to_num(np.spacing(np.abs(at).astype(np.float16))).astype(float) * is_half
    for n in range(MOST_DIGITS, -1, -1):
        if np.array_equal(values.round(n).astype(np.float32), narrow):
            unit = np.maximum(unit, 10.0**-n)
        if n and np.array_equal(to_digits(values, n).astype(np.float32), narrow):
            unit = np.maximum(unit, 10.0 ** (_exponents(at) - n + 1))
    return unit


def features_lost_digits(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether the model's thresholds are the data's own, but for digits that the data lacks."""
    inputs, units, examples = failed.inputs, np.zeros(len(stats.tree.left)), {}
    absent = {} if inputs.data.shard else absent_thresholds(inputs)
    for feature, thresholds in absent.items():
        distinct = inputs.data.columns[feature].distinct
        nearest, halves = _nearest(distinct, thresholds), _last_places(distinct, thresholds) / 2
        # exact's are midpoints, so they show nothing unless they have more digits still,
        # and in a column of whole numbers they leave too many rows open.
        if inputs.method == "exact":
            halves = np.where((halves > 0) & (distinct % 1).any(), halves, np.inf)
            is_finer = np.abs(thresholds / halves % 1 - 0.5) * halves < halves / 2 - _ulp(
                thresholds
            )
            thresholds, nearest = thresholds[is_finer], nearest[is_finer]
        elif (np.abs(thresholds - nearest) > halves + _ulp(thresholds)).any():
            return None
        if len(thresholds):
            examples[feature] = thresholds, nearest
            nodes = stats.tree.splits[stats.tree.feature[stats.tree.splits] == feature]
            units[nodes] = _last_places(distinct, stats.tree.threshold[nodes])
    if max((len(each) for each, _ in examples.values()), default=0) < LEAST_THRESHOLDS:
        return None
    is_shown = _moves_rows(failed) or _are_near_midpoints(failed, stats, units)
    if not is_shown or not _covers_could_follow(stats, units):
        return None
    threshold, nearest = (each[0] for each in next(iter(examples.values())))
    message = (
        f"The values of {named(inputs, [*examples])} have lost digits since training, as in an "
        f"export: the model splits at {number(threshold)}, and the data has {number(nearest)}."
    )
    return Cause("digits", message, _NEXT_STEP)


def _ulp(values: np.ndarray) -> np.ndarray:
    return 2 * UNIT * np.abs(values)


def _nearest(distinct: np.ndarray, values: np.ndarray) -> np.ndarray:
    places = distinct.searchsorted(values)
    below, above = (
        distinct[np.maximum(places - 1, 0)],
        distinct[np.minimum(places, len(distinct) - 1)],
    )
    return np.where(values - below < above - values, below, above)


def _moves_rows(failed: CheckResults) -> bool:
    """Say whether rows change sides, which they do not where a library merely cuts elsewhere."""
    return any(finding.check in ("cover", "routing") for finding in failed.findings)


def _are_near_midpoints(failed: CheckResults, stats: TreeStatistics, units: np.ndarray) -> bool:
    """Say whether exact's thresholds miss the middles of their gaps by a last decimal at most."""
    nodes = np.array([f.node for f in failed.first_findings if f.check == "threshold"], int)
    if failed.inputs.method != "exact" or len(nodes) < LEAST_THRESHOLDS:
        return False
    thresholds, gaps = stats.tree.threshold[nodes], stats.rivals
    errors = np.abs(thresholds - (gaps.stored_below + gaps.stored_above)[nodes] / 2)
    return bool((errors <= np.minimum(units[nodes], 0.1) / 2 + _ulp(thresholds)).all())


def _covers_could_follow(stats: TreeStatistics, units: np.ndarray) -> bool:
    """Say whether the covers lie between those of the rows that must, and that may, be there."""
    tree, features = stats.tree, stats.inputs.data.features
    h = stats.grown_from.terms[:, H].astype(np.float64)
    rows = {0: (np.arange(len(h)), np.ones(len(h), bool))}
    for node in tree.nodes.tolist():
        here, is_sure = rows.pop(node)
        slack = NEARLY * tree.cover[node]
        if not h[here[is_sure]].sum() - slack <= tree.cover[node] <= h[here].sum() + slack:
            return False
        if not tree.is_leaf(node):
            values, threshold = features[here, tree.feature[node]], tree.threshold[node]
            is_open = np.abs(values - threshold) < (units[node] / 2 + _ulp(threshold)) * bool(
                units[node]
            )
            left = goes_left(tree, node, values)
            for child, side in zip(tree.children[node], (left, ~left), strict=True):
                rows[child] = here[side | is_open], (is_sure & ~is_open)[side | is_open]
    return True


@np.errstate(all="ignore")
def labels_lost_digits(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """See whether the first tree's leaves are off by just what rounded labels would do to them."""
    inputs, leaves = failed.inputs, stats.tree.leaves
    n_wrong = sum(finding.check == "leaf" for finding in failed.first_findings)
    if stats.index or inputs.data.shard or n_wrong < 2 or not covers_agree(stats)[leaves].all():
        return None
    # Only there is a label's error the gradient's.
    if inputs.model.objective != "reg:squarederror" or inputs.has_vector_leaves:
        return None
    labels, h = inputs.data.labels[:, 0], stats.grown_from.terms[:, H]
    units = h * _last_places(np.unique(labels), labels)
    sums = (np.bincount(stats.partition.leaves, units**n, len(stats.tree.left)) for n in (1, 2))
    scale = inputs.step / (stats.covers.value + stats.rules.reg_lambda)
    most, deviations = (scale * next(sums) / 2)[leaves], (scale * np.sqrt(next(sums) / 12))[leaves]
    values, errors = stats.tree.value[leaves], (stats.tree.value - stats.values.value)[leaves]
    is_within = (np.abs(errors) <= most + stats.values.bound[leaves]).all()
    # Errors far below the expected ones have another cause, and coarse labels would excuse any.
    is_telling = np.median(np.abs(errors) / deviations) > 1 / 10
    if not (is_within and is_telling and np.median(deviations / np.abs(values)) < 1 / 100):
        return None
    message = (
        "The labels have lost digits since training, as in an export: the first tree's leaves are "
        "off by just as much as their last digit leaves open."
    )
    return Cause("digits", message, _NEXT_STEP)
