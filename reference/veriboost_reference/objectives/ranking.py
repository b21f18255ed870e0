"""Learning to rank, by LambdaMART (Burges, 2010). Only the order within each query matters.

A ranking metric is flat or jumps as margins change, so it has no gradient. Instead, each pair of
rows with different labels has the log loss of putting the better one first, weighted by Δ: how far
the metric would move if the two changed places.

Throughout, a query's rows are in the model's order, best first. So an index is a rank, from 0.
"""

import math
from collections.abc import Iterator, Sequence

from ..arithmetic.generators import MinimalStandard
from ..extensions.position_bias import PositionBias, pair_loss
from ..extensions.queries import best_first, queries
from ..extensions.sampling import ExtendedSampler
from ..method.data import Dataset, add_up
from ..method.losses import Derivatives
from ..method.objective import Sums
from ..parameters import Parameters
from .base import BINARY, Blocks, Requirement, ScalarObjective, Table
from .metric import Metric

Pair = tuple[int, int]

LEAST_CURVATURE = 1e-16
LEAST_DISTANCE = 0.01
MOST_POSITIONS = 32  # whose bias is estimated, unless the pair method names the top rows
GRADE = Requirement(
    "a whole number from 0 to 31 (or ndcg_exp_gain off)",
    lambda label, params: label in range(32) or not params.ndcg_exp_gain,
)


def top_pairs(count: int, top: int) -> list[Pair]:
    """Pair each of the top rows with every row below it.

    >>> top_pairs(count=4, top=1)
    [(0, 1), (0, 2), (0, 3)]
    """
    return [(i, j) for i in range(min(top, count)) for j in range(i + 1, count)]


def random_pairs(
    labels: Sequence[float], repeats: int, generator: MinimalStandard
) -> Iterator[Pair]:
    """Give each row some partners, drawn from the rows of other labels.

    >>> list(random_pairs([0, 1], repeats=2, generator=MinimalStandard(0)))
    [(1, 0), (1, 0), (0, 1), (0, 1)]
    """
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


class PairwiseRanking(ScalarObjective):
    """`rank:pairwise`: every pair counts alike. The other two change only `metric_change`."""

    metric = "ndcg"
    labels = "ranking"
    row_by_row = False

    def __init__(
        self, params: Parameters | None = None, sampler: ExtendedSampler | None = None
    ) -> None:
        super().__init__(params, sampler)
        self.bias = PositionBias()
        self.pair_losses: list[tuple[int, int, float]] = []  # each after its pair's positions

    @property
    def pairs_top_rows(self) -> bool:
        """Whether the pair method is "topk", and not "mean"."""
        return self.params.lambdarank_pair_method == "topk"

    @property
    def num_pair(self) -> int:
        """How many top rows are paired under "topk"; how many partners a row draws under "mean"."""
        return self.params.lambdarank_num_pair_per_sample or (32 if self.pairs_top_rows else 1)

    def metric_change(self, labels: Sequence[float], i: int, j: int) -> float:
        """Return Δ for the rows at two ranks."""
        return 1

    def pull(
        self, labels: Sequence[float], margins: Sequence[float], pair: Pair, shown: Pair
    ) -> Sums:
        """Return g and h for the better row of a pair, which is given first.

        `shown` has the positions of the two rows, which only `lambdarank_unbiased` heeds.
        Score normalisation makes the pairs that are nearest to changing places count most.
        """
        rounded, (better, worse) = self.dialect.rounded, pair
        lead = rounded(margins[better] - margins[worse])
        change = self.metric_change(labels, better, worse)
        if self.params.lambdarank_score_normalization and margins[0] != margins[-1]:
            change /= abs(lead) + LEAST_DISTANCE
        probability = self.dialect.sigmoid(lead)
        if self.bias.tracks(*shown):
            self.pair_losses.append((*shown, pair_loss(probability, change)))
        pull, divisor = pair_derivatives(probability, change), self.bias.divisor(*shown)
        return Sums(rounded(pull.gradient / divisor), rounded(pull.hessian / divisor))

    def pairs(self, labels: Sequence[float], seed: int) -> list[Pair]:
        """Return a query's pairs of different labels, each with its better row first."""
        if self.pairs_top_rows:
            drawn = top_pairs(len(labels), self.num_pair)
        else:
            generator = self.params.dialect.platform.pair_generator(seed)
            drawn = list(random_pairs(labels, self.num_pair, generator))
        unequal = [(i, j) for i, j in drawn if labels[i] != labels[j]]
        return [(i, j) if labels[i] > labels[j] else (j, i) for i, j in unequal]

    def query_scale(self, total_pull: float) -> float:
        """Return a factor that keeps a query of many pairs from drowning out the others.

        Under "topk" it takes the query's total pull P down to log₂(1 + P):

        >>> 15 * PairwiseRanking().query_scale(15)
        4.0
        """
        if not self.params.lambdarank_normalization:
            return 1
        if not self.pairs_top_rows:
            return 1 / self.num_pair
        return math.log2(1 + total_pull) / total_pull if total_pull > 0 else 1

    def query_derivatives(
        self, labels: Sequence[float], margins: Sequence[float], positions: Sequence[int], seed: int
    ) -> list[Derivatives]:
        """Add up each row's pairs. A pair lifts its better row as much as it lowers its worse."""
        sums, total_pull = [Sums(self.number(0), self.number(0))] * len(labels), 0.0
        for better, worse in self.pairs(labels, seed):
            shown = positions[better], positions[worse]
            pull = self.pull(labels, margins, (better, worse), shown)
            sums[better] += pull
            sums[worse] += Sums(-pull.gradient, pull.hessian)
            total_pull -= 2 * pull.gradient
        scale = self.query_scale(total_pull)
        return [(row.gradient * scale, row.hessian * scale) for row in sums]

    def all_derivatives(self, margins: Sequence[float], data: Dataset) -> list[Derivatives]:
        """Return every row's g and h, times its query's weight over the mean of those weights."""
        groups = queries(data)
        first_seed = 0 if self.pairs_top_rows else self.sampler.pair_seed(len(groups))
        scale = len(groups) / add_up(data.weights[rows[0]] for rows in groups)
        by_row = {}
        for seed, rows in enumerate(groups, start=first_seed):
            ranked = best_first(rows, margins)
            labels, scores = [data.labels[i] for i in ranked], [margins[i] for i in ranked]
            positions = [i - rows[0] for i in ranked]
            derivatives = self.query_derivatives(labels, scores, positions, seed)
            for i, (g, h) in zip(ranked, derivatives, strict=True):
                by_row[i] = g * data.weights[i] * scale, h * data.weights[i] * scale
        return [by_row[i] for i in range(len(margins))]

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        """With `lambdarank_unbiased`, also fit the position bias. It starts as no bias at all."""
        if not self.params.lambdarank_unbiased:
            return super().gradients(margins, data)
        if not self.bias.clicked:
            longest = max(map(len, queries(data)))
            count = self.num_pair if self.pairs_top_rows else min(longest, MOST_POSITIONS)
            self.bias = PositionBias([1.0] * count, [1.0] * count)
        self.pair_losses = []
        gradients = super().gradients(margins, data)
        self.bias = self.bias.fitted_to(self.pair_losses, self.params.lambdarank_bias_norm)
        return gradients

    def estimate(self, data: Dataset) -> float:
        """Return 0, since a constant changes no order.

        Before 3.5 xgboost took a Newton step. Pairs pull equally both ways, so that step is
        nothing but rounding error.
        """
        return 0 if self.dialect.fits_intercepts_to_losses else self.newton_estimate(data)

    def default_metric(self) -> str:
        return f"{self.metric}@{self.num_pair}" if self.pairs_top_rows else self.metric

    def saved(self) -> Blocks:
        return self.block(
            "lambdarank_param",
            "lambdarank_bias_norm",
            "lambdarank_normalization",
            "lambdarank_num_pair_per_sample",
            "lambdarank_pair_method",
            "lambdarank_score_normalization",
            "lambdarank_unbiased",
            "ndcg_exp_gain",
        )

    def learned(self) -> dict[str, Sequence[float]]:
        ratios = {"ti+": self.bias.clicked, "tj-": self.bias.passed}
        return ratios if self.params.lambdarank_unbiased else {}


class RankingMetric(Metric):
    """The weighted mean over the queries of a `query_score`, as in "ndcg", "map@5" or "ndcg@5-".

    The number is how many top rows count. A query with no relevant row scores 1, or with "-" 0.
    """

    suffix = "@k"
    maximize = True
    label_requirement = BINARY

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        super().__init__(params)
        top = argument.removesuffix("-")
        self.top = int(top.removeprefix("@")) if top else self.dialect.default_top_ranks
        self.empty_score = 0 if argument.endswith("-") else 1
        if self.top < 1:
            raise ValueError(self.top)

    def suits_outputs(self) -> bool:
        return self.params.num_output == 1

    def query_score(self, labels: Sequence[float]) -> float:
        """Judge one query by its labels in the model's order. NaN says that none is relevant."""
        raise NotImplementedError

    def empty_term(self, weight: float) -> float:
        """Return what a query with no relevant row adds to the total."""
        return self.empty_score * weight

    def score_output(self, predictions: Sequence[float], data: Dataset) -> float:
        terms, weights = [], []
        for rows in queries(data):
            weight = data.weights[rows[0]]
            if any(data.weights[i] != weight for i in rows):
                raise ValueError("A ranking metric needs equal weights within each query.")
            score = self.query_score([data.labels[i] for i in best_first(rows, predictions)])
            terms.append(self.empty_term(weight) if math.isnan(score) else score * weight)
            weights.append(weight)
        return min(add_up(terms) / add_up(weights), 1)


# Normalised discounted cumulative gain, for labels that are grades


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


class NDCG(RankingMetric):
    """`ndcg`: the DCG of the top rows, as a share of the best possible.

    >>> NDCG().query_score([0, 0, 2])
    0.5
    """

    label_requirement = GRADE

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        super().__init__(params, argument)
        if self.params.metric_by_default and not argument:  # the pairs span the whole query too
            self.top = 2**31

    def query_score(self, labels: Sequence[float]) -> float:
        exponential = self.params.ndcg_exp_gain
        ideal = dcg(sorted(labels, reverse=True)[: self.top], exponential)
        return dcg(labels[: self.top], exponential) / ideal if ideal > 0 else math.nan

    def empty_term(self, weight: float) -> float:
        """Before 3.5 its weight was left out, and xgboost raised if the mean then exceeded 1."""
        return super().empty_term(weight if self.dialect.weighs_empty_queries else 1)


class NDCGRanking(PairwiseRanking):
    """`rank:ndcg`: Δ is the change in NDCG."""

    label_requirement = GRADE

    def metric_change(self, labels: Sequence[float], i: int, j: int) -> float:
        """Return the change in DCG, over the DCG of the best order. Only the latter is cut short.

        The one relevant row moves from a discount of ½ to one of 1:

        >>> NDCGRanking().metric_change([0, 0, 1], 0, 2)
        0.5
        """
        exponential = self.params.ndcg_exp_gain
        top = self.num_pair if self.pairs_top_rows else len(labels)
        ideal = dcg(sorted(labels, reverse=True)[:top], exponential)
        first, second = relevance(labels[i], exponential), relevance(labels[j], exponential)
        before = first * discount(i) + second * discount(j)
        after = second * discount(i) + first * discount(j)
        return abs((before - after) * (1 / ideal)) if ideal else 0


# Precision, for labels that say only whether a row is relevant


def precision(labels: Sequence[float], top: int) -> float:
    """Return the share of the top rows that are relevant.

    >>> precision([1, 0, 1], top=2)
    0.5
    """
    return add_up(labels[:top]) / len(labels[:top])


class Precision(RankingMetric):
    """`pre`: the share of the top rows that are relevant."""

    def query_score(self, labels: Sequence[float]) -> float:
        return precision(labels, self.top)


class MeanAveragePrecision(RankingMetric):
    """`map`: Σ precision at each relevant top row, over as many of those as there could be.

    >>> MeanAveragePrecision().query_score([0, 1, 0, 1])
    0.5
    """

    def query_score(self, labels: Sequence[float]) -> float:
        relevant = [rank for rank, label in enumerate(labels[: self.top]) if label]
        precisions = [precision(labels, rank + 1) for rank in relevant]
        return add_up(precisions) / min(self.top, add_up(labels)) if any(labels) else math.nan


class MAPRanking(PairwiseRanking):
    """`rank:map`: Δ is the change in average precision."""

    metric = "map"
    label_requirement = BINARY

    def metric_change(self, labels: Sequence[float], i: int, j: int) -> float:
        """Return the change in the mean, over the relevant rows, of the precision at their ranks.

        The row that moves has another precision, and each relevant row between the two ranks has
        one more or one fewer above it. Here the precisions go from 1/2 and 2/3 to 1 and 1:

        >>> round(MAPRanking().metric_change([0, 1, 1], 0, 2), 4)
        0.4167
        """
        i, j = sorted((i, j))
        inverse_ranks = [label / (rank + 1) for rank, label in enumerate(labels)]
        between = add_up(inverse_ranks[:j]) - add_up(inverse_ranks[: i + 1])
        above, below = (add_up(labels[:i]) + 1) / (i + 1), add_up(labels[: j + 1]) / (j + 1)
        return abs(above - below + between) / add_up(labels)
