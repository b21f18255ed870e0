"""Learning to rank, by LambdaMART (Burges, 2010). Only the order within each query matters.

A ranking metric is flat or jumps as margins change, so it has no gradient. Instead, each pair of
rows with different labels has the log loss of putting the better one first, weighted by Δ: how far
the metric would move if the two changed places.

Throughout, a query's rows are in the model's order, best first. So an index is a rank, from 0.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from ..library.generator import MinimalStandard
from ..method.data import Dataset, add_up
from ..method.objective import Sums
from ..parameters import Parameters

Pair = tuple[int, int]
Change = Callable[[Sequence[float], int, int, Parameters], float]  # Δ, from labels and two ranks

LEAST_CURVATURE = 1e-16
LEAST_DISTANCE = 0.01


def queries(data: Dataset) -> list[list[int]]:
    """Return the rows of each query. Without `qid`, all rows form one."""
    qid = data.qid or [0] * len(data.rows)
    return [list(rows) for _, rows in groupby(range(len(qid)), key=lambda i: qid[i])]


def best_first(rows: Iterable[int], scores: Sequence[float]) -> list[int]:
    """Sort rows by falling score. Tied rows keep their order.

    >>> best_first([0, 1, 2], scores=[0.5, 0.9, 0.5])
    [1, 0, 2]
    """
    return sorted(rows, key=lambda i: -scores[i])


def relevance(label: float, exponential: bool) -> float:
    """Return what a row is worth: 2^y − 1, or just y.

    >>> relevance(3, exponential=True)
    7
    """
    return 2 ** int(label) - 1 if exponential else label


def discount(rank: int) -> float:
    """Return 1 / log₂(rank + 2), the share of its worth that a row keeps at a rank.

    >>> discount(0), discount(2)
    (1.0, 0.5)
    """
    return 1 / math.log2(rank + 2)


def dcg(labels: Sequence[float], exponential: bool) -> float:
    """Return the discounted cumulative gain, Σ relevance · discount.

    >>> dcg([1, 0, 3], exponential=True)  # 1 + 7/2
    4.5
    """
    return add_up(discount(i) * relevance(label, exponential) for i, label in enumerate(labels))


def ndcg_change(labels: Sequence[float], i: int, j: int, params: Parameters) -> float:
    """Return the change in DCG, over the DCG of the best order. Only the latter is cut short.

    The one relevant row moves from a discount of ½ to one of 1:

    >>> from veriboost_reference.dialects import PAPER
    >>> ndcg_change([0, 0, 1], 0, 2, Parameters(PAPER))
    0.5
    """
    exponential = params.ndcg_exp_gain
    top = params.num_pair if params.lambdarank_pair_method == "topk" else len(labels)
    ideal = dcg(sorted(labels, reverse=True)[:top], exponential)
    first, second = relevance(labels[i], exponential), relevance(labels[j], exponential)
    before = first * discount(i) + second * discount(j)
    after = second * discount(i) + first * discount(j)
    return abs((before - after) * (1 / ideal)) if ideal else 0


def average_precision_change(labels: Sequence[float], i: int, j: int) -> float:
    """Return the change in the mean, over the relevant rows, of the precision at their ranks.

    The row that moves has another precision, and each relevant row between the two ranks has one
    more or one fewer above it. Here the precisions go from 1/2 and 2/3 to 1 and 1:

    >>> round(average_precision_change([0, 1, 1], 0, 2), 4)
    0.4167
    """
    i, j = sorted((i, j))
    inverse_ranks = [label / (rank + 1) for rank, label in enumerate(labels)]
    between = add_up(inverse_ranks[:j]) - add_up(inverse_ranks[: i + 1])
    above, below = (add_up(labels[:i]) + 1) / (i + 1), add_up(labels[: j + 1]) / (j + 1)
    return abs(above - below + between) / add_up(labels)


def top_pairs(count: int, top: int) -> list[Pair]:
    """Pair each of the top rows with every row below it.

    >>> top_pairs(count=4, top=1)
    [(0, 1), (0, 2), (0, 3)]
    """
    return [(i, j) for i in range(min(top, count)) for j in range(i + 1, count)]


def random_pairs(labels: Sequence[float], repeats: int, seed: int) -> Iterator[Pair]:
    """Give each row some partners, drawn from the rows of other labels.

    >>> list(random_pairs([0, 1], repeats=2, seed=0))
    [(1, 0), (1, 0), (0, 1), (0, 1)]
    """
    generator = MinimalStandard(seed)
    by_label = best_first(range(len(labels)), labels)
    for label in sorted(set(labels), reverse=True):
        own = [i for i in by_label if labels[i] == label]
        others = [i for i in by_label if labels[i] != label]
        for i in own * repeats if others else []:
            yield i, others[generator.below(len(others))]


def pair_derivatives(probability: float, change: float) -> Sums:
    """Return Δ times the log loss's g and 2h, for the better row of a pair.

    p = sigmoid(better margin − worse margin) is the model's belief that they are in order.

    >>> pair_derivatives(probability=0.5, change=2)
    Sums(gradient=-1.0, hessian=1.0)
    """
    curvature = max(probability * (1 - probability), LEAST_CURVATURE)
    return Sums((probability - 1) * change, curvature * change * 2)


def pulls(
    labels: Sequence[float],
    margins: Sequence[float],
    pairs: Iterable[Pair],
    metric_change: Change,
    params: Parameters,
) -> Iterator[tuple[int, int, Sums]]:
    """Yield each pair's better row, its worse row, and the g and h of the better.

    Score normalisation makes the pairs that are nearest to changing places count most.
    """
    rounded = params.dialect.rounded
    for i, j in pairs:
        if labels[i] != labels[j]:
            better, worse = (i, j) if labels[i] > labels[j] else (j, i)
            lead = rounded(margins[better] - margins[worse])
            change = metric_change(labels, better, worse, params)
            if params.lambdarank_score_normalization and margins[0] != margins[-1]:
                change /= abs(lead) + LEAST_DISTANCE
            pull = pair_derivatives(params.dialect.sigmoid(lead), change)
            yield better, worse, Sums(rounded(pull.gradient), rounded(pull.hessian))


def query_scale(total_pull: float, params: Parameters) -> float:
    """Return a factor that keeps a query of many pairs from drowning out the others.

    Under "topk" it takes the query's total pull P down to log₂(1 + P):

    >>> from veriboost_reference.dialects import PAPER
    >>> 15 * query_scale(15, Parameters(PAPER))
    4.0
    """
    if not params.lambdarank_normalization:
        return 1
    if params.lambdarank_pair_method == "mean":
        return 1 / params.num_pair
    return math.log2(1 + total_pull) / total_pull if total_pull > 0 else 1


def query_derivatives(
    labels: Sequence[float], margins: Sequence[float], change: Change, seed: int, params: Parameters
) -> list[Sums]:
    """Add up each row's pairs. A pair lifts its better row as much as it lowers its worse."""
    if params.lambdarank_pair_method == "topk":
        pairs = top_pairs(len(labels), params.num_pair)
    else:
        pairs = list(random_pairs(labels, params.num_pair, seed))
    zero = params.dialect.number(0)
    sums, total_pull = [Sums(zero, zero)] * len(labels), 0.0
    for better, worse, pull in pulls(labels, margins, pairs, change, params):
        sums[better] += pull
        sums[worse] += Sums(-pull.gradient, pull.hessian)
        total_pull -= 2 * pull.gradient
    scale = query_scale(total_pull, params)
    return [Sums(row.gradient * scale, row.hessian * scale) for row in sums]


def ranking_derivatives(
    scores: Sequence[float], data: Dataset, change: Change, params: Parameters
) -> list[tuple[float, float]]:
    """Return every row's g and h, times its query's weight over the mean of those weights."""
    groups = queries(data)
    seed = params.pair_seed() if params.lambdarank_pair_method == "mean" else 0
    scale = len(groups) / add_up(data.weights[rows[0]] for rows in groups)
    derivatives = {}
    for number, rows in enumerate(groups):
        ranked = best_first(rows, scores)
        labels, margins = [data.labels[i] for i in ranked], [scores[i] for i in ranked]
        sums = query_derivatives(labels, margins, change, seed + number, params)
        for i, row in zip(ranked, sums, strict=True):
            weight = data.weights[i]
            derivatives[i] = row.gradient * weight * scale, row.hessian * weight * scale
    return [derivatives[i] for i in range(len(scores))]
