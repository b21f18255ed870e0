"""Every split of every node of a tree on one feature, under a relative's rules."""

from dataclasses import dataclass

import numpy as np

from ..derivation import TreeStatistics
from ..derivation.row_kernels import H_ERROR, KEY, H
from ..derivation.split_kernels import DOUBTFUL, ERROR, GAIN, LEGAL, STATUS, evaluate_splits
from ..inputs import RelativeParameters
from .bins import Bins

PRINTED = 5e-6  # LightGBM writes gains, inner covers and parameters with six digits
ROWS = KEY  # the place of a bin's number of rows, after its sums
# Statuses beside those of `split_kernels`. A lower one outweighs a higher.
REPEAT, DROPPED, TOO_FEW_ROWS = -3, -2, -1


@dataclass(frozen=True, eq=False)
class Search:
    """Every split on one feature, indexed by node, whether missing values go left, and cut."""

    left: np.ndarray  # the sums and ROWS on the left
    gains: np.ndarray
    errors: np.ndarray
    permission: np.ndarray  # the status as far as the relative's own rules go
    status: np.ndarray  # the same with every rule, or REPEAT if there is no new way to part rows


def search(stats: TreeStatistics, bins: Bins, settings: RelativeParameters) -> Search:
    histograms = _histograms(stats, bins)
    left = _left_sides(histograms, bins)
    rows = stats.counts[:, None, None]
    new = (histograms[:, None, :-1, ROWS] > 0) | (np.arange(len(bins.cuts)) == 0)
    new = new & (left[..., ROWS] > 0) & (left[..., ROWS] < rows)
    verdicts = np.zeros((*new.shape, STATUS + 1))
    nodes = np.nonzero(new)[0]
    verdicts[new] = evaluate_splits(left[new], nodes, stats.sums, stats.limits, stats.rules)
    gains, errors = as_reported(stats, settings, verdicts[..., GAIN], verdicts[..., ERROR])
    permission = _row_rule(stats, histograms, left, bins, settings)
    status = np.where(new, np.minimum(verdicts[..., STATUS], permission), REPEAT)
    if settings.is_lightgbm:
        ceilings = _still_searched(stats, bins, gains, errors, status)[:, None, None]
        permission, status = np.minimum(permission, ceilings), np.minimum(status, ceilings)
    return Search(left, gains, errors, permission, status)


def as_reported(
    stats: TreeStatistics, settings: RelativeParameters, gains: np.ndarray, errors: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return gains and their bounds as the library stores them.

    LightGBM prints them short. scikit-learn's at a root lack the root's own score.
    """
    if settings.is_lightgbm:
        return gains, errors + PRINTED * np.abs(gains)
    g, h = stats.sums[0, :2]
    gains = gains.copy()
    gains[0] += g * g / (h + stats.rules.reg_lambda) if h > 0 else 0.0
    return gains, errors


def _histograms(stats: TreeStatistics, bins: Bins) -> np.ndarray:
    tree, partition, width = stats.tree, stats.partition, len(bins.cuts) + 1
    cells = partition.leaves.astype(np.int64) * width + bins.of_rows
    parts = [
        np.bincount(cells, part, len(tree.left) * width) for part in (*partition.terms.T, None)
    ]
    histograms = np.stack(parts, axis=1).reshape(len(tree.left), width, ROWS + 1)
    for node in tree.splits[::-1]:
        histograms[node] = histograms[tree.left[node]] + histograms[tree.right[node]]
    return histograms


def _left_sides(histograms: np.ndarray, bins: Bins) -> np.ndarray:
    """Add up the bins to each cut. A feature with no missing values has one direction."""
    below = np.cumsum(histograms[:, :-1], axis=1)
    if not bins.has_missing:
        return below[:, None]
    return np.stack([below, below + histograms[:, -1:]], axis=1)


def _row_rule(
    stats: TreeStatistics,
    histograms: np.ndarray,
    left: np.ndarray,
    bins: Bins,
    settings: RelativeParameters,
) -> np.ndarray:
    """Return each split's status under the rule on the fewest rows in a leaf."""
    fewest = most = left[..., ROWS]
    if settings.is_lightgbm:
        fewest, most = _estimated_rows(stats, histograms, bins)
    rows, needed = stats.counts[:, None, None], settings[settings.row_rule]
    surely = np.minimum(fewest, rows - most) >= needed
    perhaps = np.minimum(most, rows - fewest) >= needed
    return np.where(surely, LEGAL, np.where(perhaps, DOUBTFUL, TOO_FEW_ROWS))


def _estimated_rows(
    stats: TreeStatistics, histograms: np.ndarray, bins: Bins
) -> tuple[np.ndarray, np.ndarray]:
    """Bound LightGBM's guess of the rows on one side: its histograms hold no counts.

    A bin is given the node's rows times its share of the node's H, rounded. One side adds up its
    bins, and the other gets the rest. The rule treats the two alike, so either will do.
    """
    slack = stats.rules.h_slack
    total, total_error = stats.sums[:, [H]], stats.sums[:, [H_ERROR]] + slack
    own, own_error = histograms[..., H], histograms[..., H_ERROR] + slack
    rows = stats.counts[:, None]
    with np.errstate(divide="ignore", invalid="ignore"):
        low = np.maximum(own - own_error, 0) / (total + total_error)
        high = np.fmin((own + own_error) / np.maximum(total - total_error, 0), 1)
    fewest, most = (_counted_side(np.floor(rows * share + 0.5), bins) for share in (low, high))
    return fewest, most


def _counted_side(guesses: np.ndarray, bins: Bins) -> np.ndarray:
    """Add up the guesses on the side that LightGBM counts.

    That is the right one, unless missing values go there and the first bin is stored.
    """
    below = np.cumsum(guesses[:, :-1], axis=1)
    above = below[:, -1:] - below
    if not bins.has_missing:
        return above[:, None]
    counts_right = bins.implicit == 0 or len(bins.cuts) == 1
    return np.stack([above + guesses[:, -1:] if counts_right else below, above], axis=1)


def _still_searched(
    stats: TreeStatistics, bins: Bins, gains: np.ndarray, errors: np.ndarray, status: np.ndarray
) -> np.ndarray:
    """Return the best status that a split on this feature can have at each node.

    LightGBM drops a feature below any node at which it had no split worth making.
    """
    tree, gamma = stats.tree, stats.inputs.params.real("gamma")
    surely = ((status == LEGAL) & (gains - errors > gamma)).any(axis=(1, 2))
    perhaps = ((status >= DOUBTFUL) & (gains + errors >= gamma)).any(axis=(1, 2))
    useful = np.where(surely, LEGAL, np.where(perhaps, DOUBTFUL, DROPPED))
    ceilings = np.full(len(tree.left), LEGAL if bins.searched else DROPPED)
    for node in tree.splits:
        ceilings[tree.left[node]] = ceilings[tree.right[node]] = min(ceilings[node], useful[node])
    return ceilings
