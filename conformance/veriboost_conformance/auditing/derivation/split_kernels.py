"""The kernels for weights, gains and one node's candidate splits, in float64 with error bounds.

They see sums only, never rows. docs/audit-bounds.md derives the bounds.
"""

from typing import NamedTuple

import numpy as np

from ..compiling import compiled
from ..rounded import PARSING, TINY, UNIT
from .row_kernels import G_ERROR, H_ERROR, KEY, MISSING, G, H

# The columns of a table of splits, as in `Rivals`. A candidate has those before FEATURE.
GAIN, ERROR, STATUS, BELOW, ABOVE, MISSING_LEFT, G_LEFT, H_LEFT = range(8)
FEATURE, RUNNER_UP, CEILING, WEIGHTLESS, STORED_BELOW, STORED_ABOVE = range(8, 14)
# A split's status. It is DOUBTFUL if rounding decides whether it is legal.
TOO_LIGHT, AGAINST_CONSTRAINT, DOUBTFUL, LEGAL = range(4)

kernel = compiled(error_model="numpy")
# For the steps at each node, which allocate nothing and so need not count references to arrays.
inlined = compiled(error_model="numpy", forceinline=True, _nrt=False)

Sums = tuple[float, float, float, float]  # G, H and their errors
Limits = tuple[float, float, float]  # the least and greatest weight, and their error


class Rivals(NamedTuple):
    """The best legal split of each node: the columns of the table that `search_feature` fills."""

    gain: np.ndarray
    error: np.ndarray
    status: np.ndarray
    # The keys on either side of a numeric gap. On a categorical feature they delimit the codes
    # that go right, as places in `category_order`.
    below: np.ndarray
    above: np.ndarray
    missing_left: np.ndarray
    g_left: np.ndarray
    h_left: np.ndarray
    feature: np.ndarray
    runner_up: np.ndarray  # the most that any other split could gain, if that was asked for
    ceiling: np.ndarray  # the most that a split on the stored split's feature could gain
    weightless: np.ndarray  # the most that one with a child of no hessian could gain at a leaf
    stored_below: np.ndarray  # the keys on either side of the stored threshold
    stored_above: np.ndarray


def no_rivals(n_nodes: int) -> np.ndarray:
    """Return the table of `Rivals` before any feature is searched."""
    best = np.zeros((n_nodes, len(Rivals._fields)))
    best[:, [GAIN, RUNNER_UP, CEILING, WEIGHTLESS]] = -np.inf
    best[:, [STORED_BELOW, STORED_ABOVE]] = np.nan
    return best


class Feature(NamedTuple):
    """What the split search needs to know of one feature."""

    column: int
    n_codes: int  # a categorical feature's number of bins, or 0
    direction: int  # its monotone constraint
    missing_alone_left: bool  # whether the missing values may be all that goes left
    missing_alone_right: bool
    is_binned: bool  # whether its keys are cuts, rather than values
    scans_upward: bool


class Rules(NamedTuple):
    """One tree's parameters. The slacks bound what float64 summation adds to any G and H."""

    reg_lambda: float
    reg_alpha: float
    score_alpha: float  # 0 where the dialect leaves the L1 term out of the score
    min_child_weight: float
    max_step: float
    g_slack: float
    h_slack: float
    max_cat_to_onehot: float
    max_cat_threshold: float
    zeroes_light_nodes: float
    sorts_categories_by_ratio: float
    least_hessian: float = 0.0  # below which a node has no weight and no score
    has_linear_scores: float = 0.0  # -w·G, which is the true score only if w is not clipped
    pools: float = 0.0  # weights that go against a constraint are made equal, and bar no split


@kernel
def sums_at(table: np.ndarray, row: int) -> Sums:
    """Return one row of a table of sums."""
    return table[row, G], table[row, H], table[row, G_ERROR], table[row, H_ERROR]


@kernel
def limits_at(table: np.ndarray, row: int) -> Limits:
    """Return one row of a table of limits."""
    return table[row, 0], table[row, 1], table[row, 2]


@kernel
def _plus(a: Sums, b: Sums, sign: float) -> Sums:
    """Return a + sign * b."""
    return a[0] + sign * b[0], a[1] + sign * b[1], a[2] + sign * b[2], a[3] + sign * b[3]


@kernel
def _weight_and_score(sums: Sums, limits: Limits, rules: Rules) -> Sums:
    """Return a node's weight w, its error, its score S and the error of that.

    The error of w leaves out its own rounding.
    """
    found = _newton_step(sums, limits, rules)
    if rules.has_linear_scores:
        shrunk = max(abs(sums[G]) - rules.reg_alpha, 0.0)
        error = found[3] + (found[1] * shrunk if shrunk else 0.0)  # that of w may be infinite
        found = found[0], found[1], abs(found[0]) * shrunk, error
    if rules.least_hessian:
        excess, h_error = sums[H] - rules.least_hessian, abs(sums[H_ERROR]) + rules.h_slack
        if excess < -h_error:
            return 0.0, 0.0, 0.0, 0.0
        if excess < h_error:
            return found[0], found[1] + abs(found[0]), found[2], found[3] + abs(found[2])
    return found


@kernel
def _newton_step(sums: Sums, limits: Limits, rules: Rules) -> Sums:
    """Return what `_weight_and_score` does, however light the node is.

    Reference: `method.objective.leaf_weight` and `method.objective.leaf_score`.
    """
    g, h = sums[G], sums[H]
    g_error, h_error = abs(sums[G_ERROR]) + rules.g_slack, abs(sums[H_ERROR]) + rules.h_slack
    curvature = h + rules.reg_lambda
    free = -np.sign(g) * max(abs(g) - rules.reg_alpha, 0.0) / curvature if h > 0 else 0.0
    if h > h_error:
        spread = (g_error + abs(free) * h_error) / (curvature - h_error)
    elif h + h_error > 0 and abs(g) + g_error > 0:  # H may or may not be positive
        spread = 2 * (abs(g) + g_error) / rules.reg_lambda
    else:
        spread = 0.0
    low, high, limit_error = limits
    w = min(max(free, low), high)
    w_error = max(min(max(free + spread, low), high) - w, w - min(max(free - spread, low), high))
    if low + limit_error < free - spread and free + spread < high - limit_error:
        limit_error = 0.0
    w_error += limit_error
    if h + h_error <= 0 or np.isinf(w_error):
        return w, w_error, 0.0, np.inf if np.isinf(w_error) else 0.0
    score = -(2 * g * w + curvature * w * w + 2 * rules.score_alpha * abs(w)) if h > 0 else 0.0
    reach = abs(w) + w_error
    terms = (2 * abs(g) + abs(curvature) * reach + 2 * rules.reg_alpha) * reach
    error = (2 * g_error + h_error * reach) * reach + UNIT * (4 * terms + 2 * abs(score))
    error += PARSING * (rules.reg_lambda * reach * reach + (terms if w != free else 0.0))
    error += 4 * (rules.reg_alpha - rules.score_alpha) * w_error
    error += (2 * abs(g + curvature * w) + 2 * rules.reg_alpha + curvature * w_error) * limit_error
    if h <= h_error:
        return w, w_error, score, error + terms
    return w, w_error, score, error + TINY * (2 + abs(g) + curvature + 1 / curvature)


@kernel
def _children(left: Sums, right: Sums, direction: int, limits: Limits, rules: Rules) -> tuple:
    """Return `_weight_and_score` of both sides of a split, and its status under a constraint."""
    a, b = _weight_and_score(left, limits, rules), _weight_and_score(right, limits, rules)
    if not direction:
        return a, b, LEGAL
    rise = direction * (b[0] - a[0])
    doubt = a[1] + b[1] + 2 * UNIT * (abs(a[0]) + abs(b[0])) + TINY
    if not rules.pools or rise >= doubt:
        return a, b, AGAINST_CONSTRAINT if rise < -doubt else DOUBTFUL if rise < doubt else LEGAL
    # Both pay their penalties on one weight, which is that of their mean.
    mean = _plus((0.0, 0.0, 0.0, 0.0), _plus(left, right, 1.0), 0.5)
    w, error = _weight_and_score(mean, limits, rules)[:2]
    pooled = w, w, error + (UNIT + PARSING) * abs(w) + (0.0 if rise < -doubt else 2 * doubt)
    return _weight_and_score(left, pooled, rules), _weight_and_score(right, pooled, rules), LEGAL


@kernel
def weighed_status(h: float, h_error: float, status: int, rules: Rules) -> int:
    """Return a split's status, once one of its sides is held to min_child_weight."""
    if h + h_error < rules.min_child_weight:
        return TOO_LIGHT
    if h - h_error < rules.min_child_weight or h <= h_error:
        return min(status, DOUBTFUL)
    return status


@kernel
def _evaluate(
    left: Sums, right: Sums, parent: Sums, direction: int, limits: Limits, rules: Rules
) -> tuple[float, float, int]:
    """Return a split's gain, its error and its status. `parent` is from `_weight_and_score`.

    Reference: `method.objective.split_gain`.
    """
    a, b, status = _children(left, right, direction, limits, rules)
    for side in (left, right):
        status = weighed_status(side[H], abs(side[H_ERROR]) + rules.h_slack, status, rules)
    return a[2] + b[2] - parent[2], a[3] + b[3] + parent[3], status


@kernel
def evaluate_splits(
    lefts: np.ndarray, nodes: np.ndarray, sums: np.ndarray, limits: np.ndarray, rules: Rules
) -> np.ndarray:
    """Return GAIN, ERROR and STATUS of unconstrained splits, given their nodes and left sums."""
    table = np.empty((len(lefts), STATUS + 1))
    for row, node in enumerate(nodes):
        own, total = limits_at(limits, node), sums_at(sums, node)
        left, parent = sums_at(lefts, row), _weight_and_score(total, own, rules)
        gain, error, status = _evaluate(left, _plus(total, left, -1.0), parent, 0, own, rules)
        table[row, GAIN], table[row, ERROR], table[row, STATUS] = gain, error, status
    return table


@kernel
def stored_nodes(
    sums: np.ndarray, children: np.ndarray, nodes: np.ndarray, directions: np.ndarray, rules: Rules
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Walk down the tree as it is stored.

    Return each node's limits, its weight with the error, and its split's GAIN, ERROR and STATUS.
    Reference: `method.growing.split_leaf`.
    """
    limits, weights = np.zeros((len(sums), 3)), np.zeros((len(sums), 2))
    splits = np.zeros((len(sums), STATUS + 1))
    limits[0] = -rules.max_step, rules.max_step, 0.0
    for node in nodes:
        own = limits_at(limits, node)
        parent = _weight_and_score(sums_at(sums, node), own, rules)
        weights[node] = parent[0], parent[1]
        left, right = children[node]
        if left < 0:
            continue
        sides = sums_at(sums, left), sums_at(sums, right)
        gain, error, status = _evaluate(sides[0], sides[1], parent, directions[node], own, rules)
        splits[node] = gain, error, float(status)
        limits[left] = limits[right] = own
        if directions[node]:
            a, b, _ = _children(sides[0], sides[1], directions[node], own, rules)
            lower, upper = (left, right) if directions[node] > 0 else (right, left)
            limits[lower, 1] = limits[upper, 0] = (a[0] + b[0]) / 2
            middle_error = (a[1] + b[1]) / 2 + (2 * UNIT + PARSING) * (abs(a[0]) + abs(b[0])) + TINY
            limits[left, 2] = limits[right, 2] = max(own[2], middle_error)
    return limits, weights, splits


@kernel
def _category_key(sums: Sums, rules: Rules) -> tuple[np.float32, float]:
    """Return the weight by which a category is sorted, and its error."""
    if rules.sorts_categories_by_ratio:
        slacks = rules.g_slack, rules.h_slack
        plain = Rules(0.0, 0.0, 0.0, 0.0, np.inf, *slacks, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        key, error = _newton_step(sums, (-np.inf, np.inf, 0.0), plain)[:2]
    else:
        key, error = _newton_step(sums, (-rules.max_step, rules.max_step, 0.0), rules)[:2]
    if rules.zeroes_light_nodes:
        margin, h_error = sums[H] - rules.min_child_weight, sums[H_ERROR] + rules.h_slack
        if margin < -h_error:
            key = error = 0.0
        elif margin < h_error:
            error += abs(key)
    return np.float32(key), error + 2 * UNIT * abs(key) if error else 0.0


@kernel
def category_order(
    groups: np.ndarray, span: tuple, totals: np.ndarray, n_codes: int, rules: Rules
) -> tuple:
    """Return a node's category codes in the order of the search, and after which it is certain.

    The third result has the sums by output and code. `groups` and `totals` are by output too, and
    `span` delimits the node's groups. With several outputs, the codes are sorted by how far their
    weights point the same way as the node's.
    """
    sure, sums = np.ones(n_codes, np.bool_), np.zeros((len(groups), n_codes, KEY))
    for output in range(len(groups) if n_codes else 0):
        for group in range(span[0], span[1]):
            for part in range(KEY if groups[output, group, KEY] != MISSING else 0):
                sums[output, int(groups[output, group, KEY]), part] = groups[output, group, part]
    if n_codes < max(rules.max_cat_to_onehot, 1):
        return np.arange(n_codes), sure, sums
    keys, errors = np.zeros(n_codes), np.zeros(n_codes)
    for output in range(len(groups)):
        own, (factor, spread) = groups[output], (np.float32(1), 0.0)
        if len(groups) > 1:
            factor, spread = _category_key(sums_at(totals, output), rules)
        for group in range(span[0], span[1]):
            if own[group, KEY] != MISSING:
                code, (key, error) = int(own[group, KEY]), _category_key(sums_at(own, group), rules)
                keys[code] += factor * key
                if error or spread:
                    rounding = 2 * UNIT * abs(factor * key) * (len(groups) > 1)
                    errors[code] += abs(factor) * error + spread * (abs(key) + error) + rounding
    order = np.argsort(keys, kind="mergesort")
    highest, lowest_after = -np.inf, np.full(n_codes + 1, np.inf)
    for place in range(n_codes - 1, -1, -1):
        lowest_after[place] = min(
            lowest_after[place + 1], keys[order[place]] - errors[order[place]]
        )
    for place in range(n_codes):
        highest = max(highest, keys[order[place]] + errors[order[place]])
        sure[place] = highest <= lowest_after[place + 1]
    return order, sure, sums


@kernel
def _falls_short(left: Sums, total: Sums, scores: float, reg_lambda: float) -> bool:
    """Say quickly that the children cannot reach these scores. None exceeds G²/(H + λ)."""
    g, rest = left[G], total[G] - left[G]
    a, b = left[H] + reg_lambda, total[H] - left[H] + reg_lambda
    return a > 0 and b > 0 and g * g * b + rest * rest * a < scores * a * b


@kernel
def _judge(left: Sums, context: tuple, rules: Rules) -> tuple[float, float, int]:
    """Return `_evaluate` of the candidate with these sums on the left."""
    total, parent, direction, limits = context
    return _evaluate(left, _plus(total, left, -1.0), parent, direction, limits, rules)


@inlined
def _write(table: np.ndarray, row: int, left: Sums, place: tuple, judged: tuple) -> int:
    """Enter one candidate, and return the next free row. Writes `table`."""
    table[row, GAIN], table[row, ERROR], table[row, STATUS] = judged
    table[row, BELOW], table[row, ABOVE], table[row, MISSING_LEFT] = place
    table[row, G_LEFT], table[row, H_LEFT] = left[G], left[H]
    return row + 1


@kernel
def _record(
    table: np.ndarray, row: int, left: Sums, place: tuple, context: tuple, rules: Rules
) -> int:
    """Evaluate one candidate, and return the next free row. Writes `table`."""
    return _write(table, row, left, place, _judge(left, context, rules))


@inlined
def list_candidates(
    table: np.ndarray, groups: np.ndarray, feature: Feature, node: tuple, rules: Rules, bar: float
) -> int:
    """List the splits of one node on one feature, and return how many there are.

    `node` has its sums, its limits and its `category_order`.
    A numeric split may be left out if it gains less than `bar`.
    With any bar, so may a one-hot split that repeats the sums of the one met just before it.
    Writes `table`, which needs two rows for each group or code.
    Reference: `method.splits.candidates`.
    """
    (total, limits, (order, sure, sums)), n_codes = node, feature.n_codes
    parent = _weight_and_score(total, limits, rules)
    context, scores = (total, parent, feature.direction, limits), bar + parent[2]
    has_missing = len(groups) > 0 and groups[-1, KEY] == MISSING
    below = (0.0, 0.0, 0.0, 0.0)
    missing = sums_at(groups, len(groups) - 1) if has_missing else below
    count = 0
    if n_codes == 0:
        if feature.missing_alone_left and has_missing and len(groups) > 1:
            count = _record(table, count, missing, (-np.inf, groups[0, KEY], 1.0), context, rules)
        for group in range(len(groups) - 1):
            below = _plus(below, sums_at(groups, group), 1.0)
            low, high = groups[group, KEY], groups[group + 1, KEY]
            if high == MISSING and not feature.missing_alone_right:
                break
            if not _falls_short(below, total, scores, rules.reg_lambda):
                count = _record(table, count, below, (low, high, 0.0), context, rules)
            left = _plus(below, missing, 1.0)
            either_way = has_missing and high != MISSING
            if either_way and not _falls_short(left, total, scores, rules.reg_lambda):
                count = _record(table, count, left, (low, high, 1.0), context, rules)
        return count
    one_hot = n_codes < rules.max_cat_to_onehot
    # Many neighbours have the same sums, as the node has no rows of some codes or none missing.
    latest, judged = total, _judge(total, context, rules)
    for place in range(n_codes if one_hot else n_codes - 1):
        own = sums_at(sums, order[place])
        below = own if one_hot else _plus(below, own, 1.0)
        for missing_left in (1.0, 0.0):
            # One pass moves codes to the right and the other to the left, each up to a limit.
            moved = place + 1 if missing_left else n_codes - place - 1
            if one_hot or moved < rules.max_cat_threshold:
                left = _plus(_plus(total, below, -1.0), missing, missing_left - 1)
                span = float(place if one_hot else 0), place + 1.0, missing_left
                if left != latest:
                    latest, judged = left, _judge(left, context, rules)
                elif one_hot and count and bar > -np.inf:
                    continue
                count = _write(table, count, left, span, judged)
                if not sure[place]:
                    table[count - 1, STATUS], table[count - 1, ERROR] = DOUBTFUL, np.inf
    return count


@inlined
def list_joint_candidates(
    tables: np.ndarray, groups: np.ndarray, feature: Feature, node: tuple, rules: Rules, bar: float
) -> int:
    """Do `list_candidates` for each output, and leave the gains of them all in the first table.

    `node` has the span of its groups, and then its sums and limits by output. Writes `tables`.
    """
    (start, end), totals, limits, (order, sure, sums) = node
    count, bar = 0, bar if len(tables) == 1 else -np.inf  # so that all the lists are alike
    for output in range(len(tables)):
        own = sums_at(totals, output), limits_at(limits, output), (order, sure, sums[output])
        count = list_candidates(tables[output], groups[output][start:end], feature, own, rules, bar)
    if len(tables) > 1:
        join_outputs(tables, count, totals, rules)
    return count


@kernel
def join_outputs(tables: np.ndarray, count: int, totals: np.ndarray, rules: Rules) -> None:
    """Add up the gains of a node's splits, and judge each by its sides' mean H. Writes `tables`."""
    n_outputs = len(tables)
    h_error = totals[:, H_ERROR].mean() + rules.h_slack
    for row in range(count):
        gain = error = left = right = 0.0
        for output in range(n_outputs):
            gain, error = gain + tables[output, row, GAIN], error + tables[output, row, ERROR]
            left += tables[output, row, H_LEFT]
            right += totals[output, H] - tables[output, row, H_LEFT]
        status = weighed_status(
            left / n_outputs, h_error, LEGAL if error < np.inf else DOUBTFUL, rules
        )
        status = weighed_status(right / n_outputs, h_error, status, rules)
        tables[0, row, GAIN], tables[0, row, ERROR], tables[0, row, STATUS] = gain, error, status


@kernel
def weightless_child_gain(table: np.ndarray, total: Sums, limits: Limits, rules: Rules) -> float:
    """Return the most that a candidate gains if one child's H comes out as 0, and so its score."""
    most, h_error = -np.inf, abs(total[H_ERROR]) + rules.h_slack
    parent = _weight_and_score(total, limits, rules)
    for row in range(len(table)):
        g, h = table[row, G_LEFT], table[row, H_LEFT]
        if table[row, STATUS] != DOUBTFUL or min(h, total[H] - h) > h_error:
            continue
        if h <= h_error:
            g, h = total[G] - g, total[H] - h
        other = _weight_and_score((g, h, total[G_ERROR], total[H_ERROR]), limits, rules)
        most = max(most, other[2] + other[3] - parent[2] + parent[3])
    return most
