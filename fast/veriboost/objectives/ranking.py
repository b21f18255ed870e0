"""Learning to rank: objectives and metrics for the order of the rows within each query."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from veriboost.data.dataset import Dataset
from veriboost.kernels.random import distributions_of
from veriboost.kernels.sorting import SORT_COUNTERS, entry_payload
from veriboost.native.kernel import inlined
from veriboost.objectives.base.gradients import ObjectiveState
from veriboost.objectives.base.metric import Argument, Metric, Request, Scorer
from veriboost.objectives.base.objective import Draws, Objective, Setup, Step
from veriboost.objectives.base.ordering import Measure, measurer
from veriboost.objectives.base.rows import add_in_order, is_whole_below, labels_of, query_starts_of
from veriboost.objectives.lambdamart import swaps
from veriboost.objectives.lambdamart.pairs import RandomPairs, TopPairs, ranking_gradients
from veriboost.objectives.lambdamart.position_bias import NoBias, PositionBias, estimate_bias
from veriboost.objectives.lambdamart.queries import LANES, Queries
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import PAIRS_NOT_SET, Block

_TOP_BY_DEFAULT = 32
_LARGEST_GRADE = 31  # under ndcg_exp_gain
_MOST_POSITIONS = 2**24
_ROWS_PER_TASK = 256
_MOST_TASKS = 256


class PairwiseRanking(Objective):
    """`rank:pairwise`, in which every pair counts alike. Subclasses weigh it by their metric."""

    metric_family = "ndcg"
    block = Block(
        "lambdarank_param",
        (
            "lambdarank_pair_method",
            "lambdarank_num_pair_per_sample",
            "lambdarank_normalization",
            "lambdarank_score_normalization",
            "lambdarank_unbiased",
            "lambdarank_bias_norm",
            "ndcg_exp_gain",
        ),
    )
    blocks_for_old_releases: Mapping[str, Any] = {
        "lambda_rank_param": {"fix_list_weight": "0", "num_pairsample": "1"}
    }
    state_keys = ("ti+", "tj-")
    is_rowwise = False
    weighs_queries = True

    def saved(self, state: ObjectiveState) -> dict[str, Any]:
        entry = super().saved(state)
        entry[self.block.key]["lambdarank_bias_norm"] = f"{self.params.lambdarank_bias_norm:.17g}"
        for key in self.state_keys if self.params.lambdarank_unbiased else ():
            with np.errstate(over="ignore"):
                entry[key] = np.array(state.get(key, ()), np.float32)
        return entry

    def first_state(self, data: Dataset) -> ObjectiveState:
        """The biases of the positions that are tracked, under `lambdarank_unbiased`."""
        if not self.params.lambdarank_unbiased:
            return {}
        longest = np.diff(query_starts_of(data)).max()
        n_positions = min(longest, _TOP_BY_DEFAULT) if self.draws_pairs else self.pair_count
        if n_positions > _MOST_POSITIONS:
            raise XGBoostError(
                "lambdarank_unbiased stores a bias for each of lambdarank_num_pair_per_sample "
                f"positions, so that must be at most {_MOST_POSITIONS}."
            )
        return {key: np.ones(n_positions) for key in self.state_keys}

    @property
    def default_metric(self) -> str:  # type: ignore[override]
        return self.metric_family if self.draws_pairs else f"{self.metric_family}@{self.pair_count}"

    @property
    def draws_pairs(self) -> bool:
        return self.params.lambdarank_pair_method == "mean"

    @property
    def pair_count(self) -> int:
        default = 1 if self.draws_pairs else _TOP_BY_DEFAULT
        count = self.params.lambdarank_num_pair_per_sample
        return default if count == PAIRS_NOT_SET else count

    def make_swaps(self, sizes: np.ndarray) -> swaps.Swaps:
        return swaps.PairwiseSwaps()

    def check(self, data: Dataset) -> None:
        self.require_one_label(data)
        n_queries = len(query_starts_of(data)) - 1
        if data.weights is not None and len(data.weights) != n_queries:
            raise XGBoostError(
                f"{self.params.name} needs one weight for each query, but there are "
                f"{len(data.weights)} weights for {n_queries}; set qid or group."
            )

    def steps(self, setup: Setup) -> list[Step]:
        problem, data, draws, n_threads, _ = setup
        params, starts = self.params, query_starts_of(data)
        n_queries, queries = len(starts) - 1, _make_queries(starts, n_threads)
        pairing = (RandomPairs if self.draws_pairs else TopPairs)(
            swaps=self.make_swaps(np.diff(starts)),
            count=self.pair_count,
            favours_near_ties=params.lambdarank_score_normalization,
            normalises=params.lambdarank_normalization,
            seed=np.zeros(1, np.int64),
            distributions=distributions_of(self.dialect),
            library=self.library,
            bias=self._position_bias(setup),
        )

        def reseed() -> None:
            by_round = self.dialect.seeds_pairs_by_round
            pairing.seed[0] = (draws.round + 1) * n_queries if by_round else draws.draw()

        scale = 1 if data.weights is None else n_queries / add_in_order(data.weights)
        job = ranking_gradients(problem, queries, pairing, np.float32(scale))
        steps = [setup.step(job, len(queries.task_starts) - 1)]
        if isinstance(pairing.bias, PositionBias):
            steps.append(setup.step(estimate_bias(pairing.bias, queries), 1))
        return [reseed, *steps] if self.draws_pairs else steps

    def _position_bias(self, setup: Setup) -> PositionBias | NoBias:
        if not self.params.lambdarank_unbiased:
            return NoBias()
        of_better, of_worse = (setup.state[key] for key in self.state_keys)
        costs, totals = np.zeros((setup.data.n_rows, 2)), np.empty((len(of_better), 2))
        exponent = 1 / (1 + self.params.lambdarank_bias_norm)
        return PositionBias(of_better, of_worse, costs, totals, exponent)

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        """Pairs pull equally both ways, so until 3.5 this is nothing but rounding error."""
        if self.dialect.fits_intercepts_to_losses:
            return np.zeros(1, np.float32)
        return super().estimate_base_score(data, draws)


class NDCGRanking(PairwiseRanking):
    """`rank:ndcg`, for graded relevance."""

    def check(self, data: Dataset) -> None:
        super().check(data)
        if self.params.ndcg_exp_gain:
            is_grade = is_whole_below(labels_of(data), _LARGEST_GRADE + 1)
            rule = f"that are whole numbers from 0 to {_LARGEST_GRADE}, or ndcg_exp_gain off"
            self.require_labels(data, is_grade, rule)

    def make_swaps(self, sizes: np.ndarray) -> swaps.Swaps:
        longest = int(sizes.max())
        return swaps.NdcgSwaps(
            is_exponential=self.params.ndcg_exp_gain,
            top=longest if self.draws_pairs else self.pair_count,
            discounts=np.array([1 / math.log2(rank + 2) for rank in range(longest + LANES)]),
            inverse_ideals=np.full(len(sizes), np.nan),
        )


class MAPRanking(PairwiseRanking):
    """`rank:map`, for rows that are relevant or not."""

    metric_family = "map"

    def check(self, data: Dataset) -> None:
        super().check(data)
        labels = labels_of(data)
        self.require_labels(data, (labels == 0) | (labels == 1), "of 0 or 1")

    def make_swaps(self, sizes: np.ndarray) -> swaps.Swaps:
        return swaps.PrecisionSwaps()


def _make_queries(starts: np.ndarray, n_threads: int) -> Queries:
    n_tasks = min(starts[-1] // _ROWS_PER_TASK + 1, _MOST_TASKS)
    room = np.diff(starts).max() + LANES
    return Queries(
        starts=starts,
        task_starts=np.unique(starts.searchsorted(np.arange(n_tasks + 1) * starts[-1] // n_tasks)),
        rows=np.zeros((n_threads, room), np.int64),
        singles=np.zeros((n_threads, 7, room), np.float32),
        doubles=np.zeros((n_threads, 3, room)),
        sorting=np.zeros((n_threads, 2 * room + SORT_COUNTERS), np.int64),
    )


class DiscountedGain(Measure):
    """The sum of the top rows' discounted gains. Reference: `objectives.ranking.dcg`."""

    gains: np.ndarray  # of each row
    discounts: np.ndarray  # of each rank that counts

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        total = 0.0
        for rank in range(min(len(ranked), len(self.discounts))):
            total += self.gains[entry_payload(ranked[rank])] * self.discounts[rank]
        return total


class PrecisionSum(Measure):
    """The precision down to each relevant row, added up.

    Reference: `objectives.ranking.MeanAveragePrecision`.
    """

    labels: np.ndarray
    n_top: int

    @inlined
    def of(self, ranked: np.ndarray, output: int) -> float:
        total = hits = 0.0
        for rank in range(min(len(ranked), self.n_top)):
            label = self.labels[entry_payload(ranked[rank])]
            hits += label
            total += label * hits / (rank + 1)
        return total


class _ScoredQueries:
    """The queries of an evaluation set, with their weights and the number of ranks that count."""

    def __init__(self, request: Request) -> None:
        self.labels = request.sole_label().astype(np.float64)
        self.starts, self._n_threads = query_starts_of(request.data), request.n_threads
        sizes, weights = np.diff(self.starts), request.data.weights
        if weights is not None and len(weights) != len(sizes):
            raise XGBoostError(f"The metric {request.name} needs one weight for each query.")
        self.weights = np.ones(len(sizes)) if weights is None else weights.astype(np.float64)
        self.n_top = int(min(request.argument or request.dialect.default_top_ranks, sizes.max()))
        self.top_sizes = np.minimum(sizes, self.n_top)

    def measurer(self, measure: Measure) -> Callable[[np.ndarray], np.ndarray]:
        return measurer(measure, self.starts, 1, self._n_threads)

    def mean(self, weighted: np.ndarray) -> float:
        return min(float(weighted.sum() / self.weights.sum()), 1.0)


def _ndcg(request: Request) -> Scorer:
    queries = _ScoredQueries(request)
    gains = labels = queries.labels
    if request.params.ndcg_exp_gain:
        wrong = ~is_whole_below(labels, _LARGEST_GRADE + 1)
        request.refuse_labels(wrong, "a whole number from 0 to 31, unless ndcg_exp_gain is off")
        gains = np.exp2(labels) - 1
    gain_of = queries.measurer(DiscountedGain(gains, 1 / np.log2(np.arange(queries.n_top) + 2)))
    ideal = gain_of(request.labels(1))
    scale = np.divide(queries.weights, ideal, out=np.zeros_like(ideal), where=ideal > 0)
    free = (ideal <= 0) * float(not request.minus)  # the score of a query with nothing relevant
    if request.dialect.weighs_empty_queries:
        free *= queries.weights
    return lambda predictions: queries.mean(gain_of(predictions) * scale + free)


def _mean_average_precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    precisions = queries.measurer(PrecisionSum(queries.labels, queries.n_top))
    attainable = np.minimum(np.add.reduceat(queries.labels, queries.starts[:-1]), queries.top_sizes)
    free = (attainable == 0) * float(not request.minus)
    divisors = np.maximum(attainable, 1)
    return lambda scores: queries.mean((precisions(scores) / divisors + free) * queries.weights)


def _precision(request: Request) -> Scorer:
    queries = _binary_queries(request)
    hits = queries.measurer(DiscountedGain(queries.labels, np.ones(queries.n_top)))
    scale = queries.weights / queries.top_sizes
    return lambda predictions: queries.mean(hits(predictions) * scale)


def _binary_queries(request: Request) -> _ScoredQueries:
    queries = _ScoredQueries(request)
    request.refuse_labels((queries.labels != 0) & (queries.labels != 1), "0 or 1")
    return queries


_TOP_RANKS = Argument("a whole number of ranks", lambda k: k >= 1 and k.is_integer())
_NDCG_BLOCK = Block(PairwiseRanking.block.key, ("ndcg_exp_gain",))

OBJECTIVES = {"rank:pairwise": PairwiseRanking, "rank:ndcg": NDCGRanking, "rank:map": MAPRanking}
METRICS = {
    "ndcg": Metric(_ndcg, block=_NDCG_BLOCK, argument=_TOP_RANKS, takes_minus=True),
    "map": Metric(_mean_average_precision, argument=_TOP_RANKS, takes_minus=True),
    "pre": Metric(_precision, argument=_TOP_RANKS, takes_minus=True),
}
