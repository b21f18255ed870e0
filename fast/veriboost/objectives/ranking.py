"""Objectives for the order of the rows within each query."""

import math

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.kernels.losses import swaps
from veriboost.kernels.losses.problem import Problem
from veriboost.kernels.losses.queries import LANES, Queries
from veriboost.kernels.losses.ranking import RandomPairs, TopPairs, ranking_gradients
from veriboost.kernels.sorting import SORT_COUNTERS
from veriboost.objectives.base import add_in_order, labels_of, runner
from veriboost.objectives.further import Further, Step
from veriboost.settings.errors import XGBoostError

_TOP_BY_DEFAULT = 32
_LARGEST_GRADE = 31
_ROWS_PER_TASK = 256
_MOST_TASKS = 256


class Pairwise(Further):
    """Every pair counts alike. Subclasses weigh it by the change in their metric."""

    metric_family = "ndcg"
    is_rowwise = False

    @property
    def default_metric(self) -> str:  # type: ignore[override]
        return self.metric_family if self.draws_pairs else f"{self.metric_family}@{self.pair_count}"

    @property
    def draws_pairs(self) -> bool:
        return self.params.lambdarank_pair_method == "mean"

    @property
    def pair_count(self) -> int:
        default = 1 if self.draws_pairs else _TOP_BY_DEFAULT
        return self.params.lambdarank_num_pair_per_sample or default

    def make_swaps(self, sizes: np.ndarray) -> swaps.Swaps:
        return swaps.PairwiseSwaps()

    def check(self, data: Dataset) -> None:
        self.require_one_label(data)
        n_queries = len(_query_starts(data)) - 1
        if data.weights is not None and len(data.weights) != n_queries:
            raise XGBoostError(
                f"{self.params.name} needs one weight for each query, but there are "
                f"{len(data.weights)} weights for {n_queries}; set qid or group."
            )

    def labels_and_weights(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        return labels_of(data), np.empty(0, np.float32) if data.weights is None else data.weights

    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        params, starts = self.params, _query_starts(data)
        n_queries, queries = len(starts) - 1, _make_queries(starts, n_threads)
        pairing = (RandomPairs if self.draws_pairs else TopPairs)(
            swaps=self.make_swaps(np.diff(starts)),
            count=self.pair_count,
            favours_near_ties=params.lambdarank_score_normalization,
            normalises=params.lambdarank_normalization,
            seed=np.zeros(1, np.int64),
        )

        def reseed() -> None:
            by_round = self.dialect.seeds_pairs_by_round
            pairing.seed[0] = (randomness.round + 1) * n_queries if by_round else randomness.draw()

        scale = 1 if data.weights is None else n_queries / add_in_order(data.weights)
        job = ranking_gradients(problem, queries, pairing, np.float32(scale))
        pull = runner(job, len(queries.task_starts) - 1, n_threads)
        return [reseed, pull] if self.draws_pairs else [pull]

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        """Pairs pull equally both ways, so until 3.5 this is nothing but rounding error."""
        if self.dialect.fits_intercepts_to_losses:
            return np.zeros(1, np.float32)
        return super().estimate_base_score(data, randomness)


class Ndcg(Pairwise):
    def check(self, data: Dataset) -> None:
        super().check(data)
        if self.params.ndcg_exp_gain:
            labels = labels_of(data)
            is_grade = (labels >= 0) & (labels <= _LARGEST_GRADE) & (labels == np.floor(labels))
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


class MeanAveragePrecision(Pairwise):
    metric_family = "map"

    def check(self, data: Dataset) -> None:
        super().check(data)
        labels = labels_of(data)
        self.require_labels(data, (labels == 0) | (labels == 1), "of 0 or 1")

    def make_swaps(self, sizes: np.ndarray) -> swaps.Swaps:
        return swaps.PrecisionSwaps()


def _query_starts(data: Dataset) -> np.ndarray:
    return np.array([0, data.n_rows]) if data.query_starts is None else data.query_starts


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
