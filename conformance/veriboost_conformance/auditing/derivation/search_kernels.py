"""The kernels that search a whole tree on one feature, for the rivals of each node's split."""

import numpy as np

from ..compiling import compiled
from . import split_kernels as splits
from .row_kernels import KEY
from .search_order import category_turn, numeric_turn
from .split_kernels import ABOVE, BELOW, MISSING_LEFT, Feature, Rules, inlined, limits_at, sums_at

SAME_SUMS, OTHER_SET = splits.FEATURE + 1, splits.FEATURE + 2  # the last columns of `Earlier`

kernel = compiled(error_model="numpy")


@inlined
def _merge_children(histograms: tuple, output: int, family: tuple, spare: np.ndarray) -> None:
    """Add two neighbouring histograms of one output into their parent's, which takes their place.

    Writes `histograms` and `spare`.
    """
    (by_output, starts, ends), (node, left, right) = histograms, family
    groups, first = by_output[output], spare[: ends[left] - starts[left]]
    for group in range(len(first)):
        for part in range(KEY + 1):
            first[group, part] = groups[starts[left] + group, part]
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


@inlined
def _keep_best(best: np.ndarray, table: np.ndarray, feature: int, is_stored: bool) -> int:
    """Keep a node's best rival: the legal one whose gain has the highest lower bound.

    Return its row if it is one of these, or else -1. Writes `best`.
    """
    taken = -1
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
            best[splits.FEATURE], taken = feature, row
        best[splits.RUNNER_UP] = max(best[splits.RUNNER_UP], most)
    return taken


@inlined
def _keep_left_sums(kept: np.ndarray, tables: np.ndarray, row: int) -> None:
    """Copy each output's G and H on the left of a candidate, if there is one. Writes `kept`."""
    for output in range(len(tables) if row >= 0 else 0):
        kept[output, 0] = tables[output, row, splits.G_LEFT]
        kept[output, 1] = tables[output, row, splits.H_LEFT]


@inlined
def _has_sums(tables: np.ndarray, row: int, sums: np.ndarray) -> bool:
    """Say whether a candidate has these G and H on its left, for every output."""
    for output in range(len(tables)):
        left = tables[output, row, splits.G_LEFT], tables[output, row, splits.H_LEFT]
        if left != (sums[output, 0], sums[output, 1]):
            return False
    return True


@inlined
def _keep_earlier(
    kept: np.ndarray, listed: tuple, feature: Feature, split: tuple, rules: Rules
) -> int:
    """Keep the strongest legal candidate that xgboost meets before the stored split.

    `listed` has the tables and their length. `split` has the stored split's feature, turn and
    constraint, and then the sums of each side. Return the candidate's row, or -1. Writes `kept`.
    """
    (tables, count), (stored, left, right) = listed, split
    table, taken, one_hot = tables[0], -1, feature.n_codes < rules.max_cat_to_onehot
    # Where weights are pooled, the same sums gain the same only under the same constraint.
    alike = not rules.pools or feature.direction == stored[3]
    mirrored = not rules.pools or feature.direction == -stored[3]
    for row in range(count if feature.column <= stored[0] else 0):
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
        g = table[row, splits.G_LEFT]
        is_same = alike and g == left[0, 0] and _has_sums(tables, row, left)
        is_same = is_same or (mirrored and g == right[0, 0] and _has_sums(tables, row, right))
        if is_same or table[row, splits.GAIN] > kept[splits.GAIN]:
            for column in range(splits.FEATURE):
                kept[column] = table[row, column]
            kept[splits.FEATURE], kept[SAME_SUMS], taken = feature.column, is_same, row
    return taken


@kernel
def _is_other_set(codes: np.ndarray, order: np.ndarray, sure: np.ndarray, rules: Rules) -> bool:
    """Say whether these rising codes are surely no set that the search sends right."""
    n_codes = len(order)
    if not 0 < len(codes) < n_codes + (n_codes == 1) or codes[-1] >= n_codes:
        return True
    if n_codes < rules.max_cat_to_onehot:
        return len(codes) > 1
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
    The groups are by output, and so are each node's sums and limits.
    Writes `histograms`, and in `found` the tables of `Rivals` and `Earlier` and their left sums.
    Reference: `method.splits.best_split`.
    """
    (groups, starts, ends), (children, post_order, (_, turns, set_bounds, codes)) = (
        histograms,
        stored,
    )
    earlier, (searched, sums, _, _) = found[1], nodes
    tables = np.empty((len(groups), 2 * max(groups.shape[1], feature.n_codes), splits.FEATURE))
    spare, no_sums = np.empty_like(groups[0]), np.empty((len(groups), 0, KEY))
    ordering = np.empty(0, np.int64), np.empty(0, np.bool_), no_sums  # of a numeric feature
    for node in post_order:
        left, right = children[node, 0], children[node, 1]
        for output in range(len(groups) if left >= 0 else 0):
            _merge_children(histograms, output, (node, left, right), spare)
        if not searched[node]:
            continue
        span = starts[node], ends[node]
        if feature.n_codes:
            ordering = splits.category_order(groups, span, sums[node], feature.n_codes, rules)
        if fair_edges is not None:
            about = span, sums[node], nodes[2][node], ordering
            count = splits.list_joint_candidates(tables, groups, feature, about, rules, -np.inf)
            taken = _keep_fair_cuts(found[0][node], tables[0][:count], fair_edges, feature.column)
            _keep_left_sums(found[2][node], tables, taken)
            continue
        _search_node(node, (groups, span, tables, ordering), found, feature, stored, nodes, rules)
        if feature.n_codes and set_bounds[node, 0] >= 0 and turns[node, 0] == feature.column:
            members = codes[set_bounds[node, 0] : set_bounds[node, 1]]
            earlier[node, OTHER_SET] = _is_other_set(members, ordering[0], ordering[1], rules)


@inlined
def _search_node(
    node: int, own: tuple, found: tuple, feature: Feature, stored: tuple, nodes: tuple, rules: Rules
) -> None:
    """Do the work of `search_feature` at one node."""
    (groups, span, tables, ordering), (best, earlier, best_sums, earlier_sums) = own, found
    (children, _, (thresholds, turns, _, _)), (_, sums, limits, needs_runner_up) = stored, nodes
    left, right = children[node, 0], children[node, 1]
    bar = -np.inf if needs_runner_up else best[node, splits.GAIN] - best[node, splits.ERROR]
    about = span, sums[node], limits[node], ordering
    count = splits.list_joint_candidates(tables, groups, feature, about, rules, bar)
    table, is_stored = tables[0][:count], left >= 0 and turns[node, 0] == feature.column
    _keep_left_sums(
        best_sums[node], tables, _keep_best(best[node], table, feature.column, is_stored)
    )
    if left >= 0:
        split = turns[node], sums[left], sums[right]
        taken = _keep_earlier(earlier[node], (tables, count), feature, split, rules)
        _keep_left_sums(earlier_sums[node], tables, taken)
    elif rules.min_child_weight == 0 and len(groups) == 1:
        total, bounds = sums_at(sums[node], 0), limits_at(limits[node], 0)
        gain = splits.weightless_child_gain(table, total, bounds, rules)
        best[node, splits.WEIGHTLESS] = max(best[node, splits.WEIGHTLESS], gain)
    if is_stored and not feature.n_codes:
        place, end = span
        while place < end and groups[0, place, KEY] < thresholds[node]:
            place += 1
        best[node, splits.STORED_BELOW] = groups[0, place - 1, KEY] if place > span[0] else -np.inf
        best[node, splits.STORED_ABOVE] = groups[0, place, KEY] if place < end else np.inf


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
def _keep_fair_cuts(best: np.ndarray, table: np.ndarray, edges: np.ndarray, feature: int) -> int:
    """Keep the best rival that a node's candidates offer wherever a feature's unknown cuts lie.

    Between any two neighbouring `edges` there is a cut, so the weakest split there is a rival.
    Return its row, or -1. Writes `best`.
    """
    taken = -1
    for edge in range(len(edges) - 1):
        row = _weakest_split(table, edges[edge], edges[edge + 1])
        if row >= 0:
            rival = table[row : row + 1].copy()
            rival[0, BELOW] = rival[0, ABOVE]  # which is then taken for a cut
            taken = row if _keep_best(best, rival, feature, False) >= 0 else taken
    return taken
