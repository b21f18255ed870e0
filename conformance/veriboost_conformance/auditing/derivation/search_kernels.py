"""The kernels that search a whole tree on one feature, for the rivals of each node's split."""

import numpy as np

from ..compiling import compiled
from . import split_kernels as splits
from .row_kernels import KEY
from .search_order import category_turn, numeric_turn
from .split_kernels import ABOVE, BELOW, MISSING_LEFT, Feature, Rules, limits_at, sums_at

SAME_SUMS, OTHER_SET = splits.FEATURE + 1, splits.FEATURE + 2  # the last columns of `Earlier`

kernel = compiled(error_model="numpy")


@kernel
def _merge_children(histograms: tuple, node: int, left: int, right: int) -> None:
    """Add two neighbouring histograms into their parent's, which takes their place.

    Writes `histograms`.
    """
    groups, starts, ends = histograms
    first = groups[starts[left] : ends[left]].copy()
    second = groups[starts[right] : ends[right]]  # always read before it is written over
    i, j, out = 0, 0, starts[left]
    while i < len(first) or j < len(second):
        from_first = i < len(first) and (j == len(second) or first[i, KEY] <= second[j, KEY])
        from_second = j < len(second) and (i == len(first) or second[j, KEY] <= first[i, KEY])
        groups[out, KEY] = first[i, KEY] if from_first else second[j, KEY]
        for part in range(KEY):
            share = first[i, part] if from_first else 0.0
            groups[out, part] = share + second[j, part] if from_second else share
        i, j, out = i + from_first, j + from_second, out + 1
    starts[node], ends[node] = starts[left], out


@kernel
def _keep_best(best: np.ndarray, table: np.ndarray, feature: int, is_stored: bool) -> None:
    """Keep a node's best rival: the legal one whose gain has the highest lower bound.

    Writes `best`.
    """
    for row in range(len(table)):
        if table[row, splits.STATUS] < splits.DOUBTFUL:
            continue
        most = table[row, splits.GAIN] + table[row, splits.ERROR]
        if is_stored:
            best[splits.CEILING] = max(best[splits.CEILING], most)
        least = table[row, splits.GAIN] - table[row, splits.ERROR]
        if (
            table[row, splits.STATUS] == splits.LEGAL
            and least > best[splits.GAIN] - best[splits.ERROR]
        ):
            most = best[splits.GAIN] + best[splits.ERROR]
            for column in range(splits.FEATURE):
                best[column] = table[row, column]
            best[splits.FEATURE] = feature
        best[splits.RUNNER_UP] = max(best[splits.RUNNER_UP], most)


@kernel
def _keep_earlier(
    kept: np.ndarray, table: np.ndarray, feature: Feature, stored: np.ndarray, rules: Rules
) -> None:
    """Keep the strongest legal candidate that xgboost meets before the stored split.

    `stored` has that split's feature, its turn, and G and H of each side. Writes `kept`.
    """
    one_hot = feature.n_codes < rules.max_cat_to_onehot
    for row in range(len(table) if feature.column <= stored[0] else 0):
        below, above, goes_left = table[row, BELOW], table[row, ABOVE], table[row, MISSING_LEFT] > 0
        if feature.n_codes:
            turn = category_turn(below, above, goes_left, one_hot)
        elif feature.scans_upward:
            turn = numeric_turn(below, above, goes_left, feature.is_binned)
        else:  # a downward scan parts the present rows from the missing ones last
            turn = numeric_turn(-np.inf if above == np.inf else below, above, True, False)
        is_earlier = feature.column < stored[0] or turn < (stored[1], stored[2])
        if not is_earlier or table[row, splits.STATUS] != splits.LEGAL or kept[SAME_SUMS]:
            continue
        left = table[row, splits.G_LEFT], table[row, splits.H_LEFT]
        is_same = left == (stored[3], stored[4]) or left == (stored[5], stored[6])
        if is_same or table[row, splits.GAIN] > kept[splits.GAIN]:
            for column in range(splits.FEATURE):
                kept[column] = table[row, column]
            kept[splits.FEATURE], kept[SAME_SUMS] = feature.column, is_same


@kernel
def _is_other_set(groups: np.ndarray, codes: np.ndarray, n_codes: int, rules: Rules) -> bool:
    """Say whether these rising codes are surely no set that the search sends right."""
    if not 0 < len(codes) < n_codes + (n_codes == 1) or codes[-1] >= n_codes:
        return True
    if n_codes < rules.max_cat_to_onehot:
        return len(codes) > 1
    order, _, sure = splits.category_order(groups, n_codes, rules)
    is_stored = np.zeros(n_codes, np.bool_)
    for code in codes:
        is_stored[code] = True
    for place in range(len(codes)):
        if not is_stored[order[place]]:
            return sure[len(codes) - 1]
    return False


@kernel
def search_feature(
    histograms: tuple,
    fair_edges: np.ndarray | None,
    found: tuple,
    feature: Feature,
    stored: tuple,
    nodes: tuple,
    rules: Rules,
) -> None:
    """Let one feature compete for the best split of every node that was searched on it.

    It goes up the tree, adding two children's histograms to get their parent's. With `fair_edges`,
    those have a group for each value, and only what any fair cuts would offer competes.
    Writes `histograms`, and in `found` the tables of `Rivals` and `Earlier`.
    Reference: `method.splits.best_split`.
    """
    (best, earlier), (groups, starts, ends) = found, histograms
    children, post_order, (thresholds, turns, set_bounds, codes) = stored
    searched, sums, limits, needs_runner_up = nodes
    table = np.empty((2 * max(len(groups), feature.n_codes), splits.FEATURE))
    for node in post_order:
        left, right = children[node]
        if left >= 0:
            _merge_children(histograms, node, left, right)
        if not searched[node]:
            continue
        own = groups[starts[node] : ends[node]]
        total, bounds = sums_at(sums, node), limits_at(limits, node)
        lists_all = needs_runner_up or fair_edges is not None
        bar = -np.inf if lists_all else best[node, splits.GAIN] - best[node, splits.ERROR]
        count = splits.list_candidates(table, own, feature, (total, bounds), rules, bar)
        if fair_edges is not None:
            _keep_fair_cuts(best[node], table[:count], fair_edges, feature.column)
            continue
        is_stored = left >= 0 and turns[node, 0] == feature.column
        _keep_best(best[node], table[:count], feature.column, is_stored)
        if left >= 0:
            _keep_earlier(earlier[node], table[:count], feature, turns[node], rules)
        elif rules.min_child_weight == 0:
            gain = splits.weightless_child_gain(table[:count], total, bounds, rules)
            best[node, splits.WEIGHTLESS] = max(best[node, splits.WEIGHTLESS], gain)
        if is_stored and feature.n_codes and set_bounds[node, 0] >= 0:
            members = codes[set_bounds[node, 0] : set_bounds[node, 1]]
            earlier[node, OTHER_SET] = _is_other_set(own, members, feature.n_codes, rules)
        elif is_stored:
            place = np.sum(own[:, KEY] < thresholds[node])
            best[node, splits.STORED_BELOW] = own[place - 1, KEY] if place else -np.inf
            best[node, splits.STORED_ABOVE] = own[place, KEY] if place < len(own) else np.inf


@kernel
def _weakest_split(table: np.ndarray, low: float, high: float) -> int:
    """Return the row of the least that a cut from `low` to `high` gains, or -1 if one gains none.

    `table` has every gap in order, with a row for each default direction.
    """
    weakest, row = -1, int(np.searchsorted(table[:, ABOVE], low))
    if not len(table) or table[0, BELOW] >= low:
        return -1
    while row < len(table) and table[row, BELOW] < high:
        stronger, gap = -1, table[row, BELOW]
        while row < len(table) and table[row, BELOW] == gap:
            if table[row, splits.STATUS] == splits.LEGAL and _is_above(table, row, stronger):
                stronger = row
            row += 1
        if stronger < 0:
            return -1
        if weakest < 0 or _is_above(table, weakest, stronger):
            weakest = stronger
    return weakest if table[row - 1, ABOVE] >= high else -1


@kernel
def _is_above(table: np.ndarray, row: int, other: int) -> bool:
    """Say whether one candidate's least gain exceeds another's, or there is no other."""
    least = table[row, splits.GAIN] - table[row, splits.ERROR]
    return other < 0 or least > table[other, splits.GAIN] - table[other, splits.ERROR]


@kernel
def _keep_fair_cuts(best: np.ndarray, table: np.ndarray, edges: np.ndarray, feature: int) -> None:
    """Keep the best rival that a node's candidates offer wherever a feature's unknown cuts lie.

    Between any two neighbouring `edges` there is a cut, so the weakest split there is a rival.
    Writes `best`.
    """
    for edge in range(len(edges) - 1):
        row = _weakest_split(table, edges[edge], edges[edge + 1])
        if row >= 0:
            rival = table[row : row + 1].copy()
            rival[0, BELOW] = rival[0, ABOVE]  # which is then taken for a cut
            _keep_best(best, rival, feature, False)
