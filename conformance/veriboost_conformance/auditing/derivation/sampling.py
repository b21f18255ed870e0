"""Replay xgboost's draws from the seed: dropped trees, and samples of rows and of columns."""

import math
from typing import NamedTuple

import numpy as np

from ..compiling import compiled
from ..inputs import AuditInputs, Data
from ..objectives.ranking import samples_pairs
from ..rounded import Rounded, log
from .dropout import Scales, draw_scales
from .projection import draw_basis
from .twister import WORD, MersenneTwister


@compiled()
def _coin_flips(count: int, rate: float, start: int) -> np.ndarray:
    """Return which rows are kept, by a linear generator that can start at any row.

    Reference: `releases.draws.SamplerV34.rows`.
    """
    kept = np.empty(count, np.bool_)
    state = np.uint64(start)
    for row in range(count):
        state = state * np.uint64(16807) & np.uint64(2**63 - 1)
        kept[row] = state / 2.0**63 < rate
    return kept


@compiled()
def _shifting_coin_flips(count: int, rate: float, seed: int, threads: int) -> np.ndarray:
    """Return which rows Windows keeps. It discards one draw in 1,024, until a thread starts anew.

    Reference: `platforms.windows.Windows.row_coins`.
    """
    kept, factor, mask = np.empty(count, np.bool_), np.uint64(16807), np.uint64(2**63 - 1)
    highest_kept = np.uint64(1023 * math.ceil(rate * 2.0**53))
    unshifted, share = np.uint64(seed), count // threads
    for thread in range(threads):
        state = unshifted
        for row in range(thread * share, count if thread == threads - 1 else (thread + 1) * share):
            state, unshifted = state * factor & mask, unshifted * factor & mask
            while state > np.uint64(1023 * 2**53):
                state = state * factor & mask
            kept[row] = state <= highest_kept
    return kept


def coin_flips_by_thread(data: Data, rate: float, seed: int, threads: int) -> np.ndarray:
    """Return which of these rows Windows keeps, on this many threads."""
    kept = _shifting_coin_flips(data.n_rows_in_all, rate, seed, threads)
    return np.concatenate([kept[row : row + count] for count, row in data.runs])


def sample_size(count: int, rate: float) -> int:
    return max(1, int(np.float32(rate) * np.float32(count)))


def saved_generator(inputs: AuditInputs) -> tuple[int, ...]:
    """Return the state in which the earlier model left its generator, if training went on from it.

    Only a live booster of 3.4 or later has one, and another seed replaces it.
    """
    config = (inputs.earlier.config if inputs.earlier else None) or {}
    settings = config.get("learner", {}).get("generic_param", {})
    words = str(settings.get("rng_state", "")).split()
    is_whole = len(words) == 625 and all(map(str.isdecimal, words))
    is_kept = settings.get("seed") == str(inputs.params["seed"])
    return tuple(map(int, words)) if is_whole and is_kept else ()


class RoundDraws(NamedTuple):
    """What a round draws before its first tree."""

    scales: Scales
    pair_seed: int  # for a ranking that samples its pairs
    basis: np.ndarray | None  # of a projection


class Sampler:
    """The source of a training's samples, which must be asked for in the order of its draws."""

    def __init__(self, inputs: AuditInputs) -> None:
        self.inputs = inputs
        self.master = self._generator(inputs.params["seed"])
        self.row_seed = 0  # of the latest sample, if it `samples_rows_by_range`
        self._lasting: MersenneTwister | None = None
        self._tree_columns = np.arange(inputs.model.n_features)
        self._level_columns: dict[int, np.ndarray] = {}
        self._scales = (inputs.earlier or inputs.model).scales[: inputs.first_tree]
        if state := saved_generator(inputs):
            self.master.restore(state)

    def start_round(self, index: int) -> RoundDraws:
        inputs, params = self.inputs, self.inputs.params
        if index in (params["resumed_at"] or ()):  # a file holds no generator
            self.master, self._lasting = self._generator(params["seed"]), None
        if params["seed_per_iteration"]:
            count = self._iteration(index) if inputs.dialect.reseeds_by_iteration else index
            self.master = self._generator(127 * params["seed"] + count)
        first, end = inputs.model.round_starts[index : index + 2]
        scales = draw_scales(inputs, self._scales, end - first, self.master)
        self._scales = scales.after
        pair_seed, basis = self._pair_seed(index) if samples_pairs(inputs) else 0, None
        if inputs.projects:
            generator = self._generator(self.master.word())
            basis = draw_basis(generator, inputs.n_split_outputs, inputs.model.n_outputs)
        return RoundDraws(scales, pair_seed, basis)

    def _iteration(self, index: int) -> int:
        """Return a round's number within the call of `train` that made it."""
        starts = self.inputs.first_round, *(self.inputs.params["resumed_at"] or ())
        return index - max(start for start in starts if start <= index)

    def _pair_seed(self, round_index: int) -> int:
        inputs, dialect = self.inputs, self.inputs.dialect
        if dialect.seeds_pairs_by_round:
            return (self._iteration(round_index) + 1) * (len(inputs.data.query_starts) - 1)
        is_given = inputs.model.intercept_was_given or inputs.earlier
        estimated = not (is_given or dialect.fits_intercepts_to_losses)
        if round_index == 0 and estimated and not inputs.params["seed_per_iteration"]:
            self.master.word()  # spent on the pairs for the intercept
        return self.master.word()

    def start_tree(self, hessians: np.ndarray) -> np.ndarray:
        """Draw the tree's rows and columns. Return which rows are kept.

        Gradient-based sampling keeps them all so far: it goes on from `row_seed`.
        """
        inputs, method = self.inputs, self.inputs.method
        # exact leaves out rows of negative hessian, and spends no draw on them.
        is_exact = method == "exact" and not inputs.updates
        kept = hessians >= 0 if is_exact else np.ones(len(hessians), bool)
        draws = inputs.samples_rows or inputs.samples_columns or inputs.has_dropout
        if not (draws and inputs.knows_samples) or inputs.updates:
            return kept
        seeds_late = method == "exact" and not inputs.dialect.exact_seeds_columns_first
        if not seeds_late:
            self._seed_columns()
        if method == "approx":
            self._draw_tree_columns()
        if inputs.samples_rows:
            kept[kept] = self._draw_rows(int(kept.sum()))
        if seeds_late:
            self._seed_columns()
        if method != "approx":
            self._draw_tree_columns()
        return kept

    def node_columns(self, depth: int) -> np.ndarray:
        """Draw the columns of the next node that training evaluated."""
        if depth not in self._level_columns:
            self._level_columns[depth] = self._subset(self._tree_columns, "colsample_bylevel")
        return self._subset(self._level_columns[depth], "colsample_bynode")

    def _generator(self, seed: int) -> MersenneTwister:
        return MersenneTwister(seed, self.inputs.dialect)

    def _seed_columns(self) -> None:
        """Up to 3.2 columns have a generator of their own, which exact renews for each tree."""
        dialect, method = self.inputs.dialect, self.inputs.method
        if dialect.lasting_column_generator and (self._lasting is None or method == "exact"):
            self._lasting = self._generator(self.master.word())
            if method == "hist" and dialect.hist_discards_columns:
                self._draw_tree_columns()

    def _draw_rows(self, count: int) -> np.ndarray:
        data, dialect = self.inputs.data, self.inputs.dialect
        rate = self.inputs.params.real("subsample")
        if not self.inputs.samples_rows_by_range:
            return self.master.fractions(count) < rate
        seed = self.row_seed = max(self.master.word(), 1)
        if self.inputs.samples_by_gradient:
            return np.ones(count, bool)
        if dialect.samples_rows_by_thread:
            return coin_flips_by_thread(data, rate, seed, dialect.threads)
        starts = [(n, seed * pow(16807, row, 2**63) % 2**63) for n, row in data.runs]
        return np.concatenate([_coin_flips(n, rate, start) for n, start in starts])

    def _draw_tree_columns(self) -> None:
        everything = np.arange(self.inputs.model.n_features)
        self._tree_columns, self._level_columns = self._subset(everything, "colsample_bytree"), {}

    def _subset(self, columns: np.ndarray, rate_name: str) -> np.ndarray:
        """Draw a share of some columns."""
        rate, weights = self.inputs.params[rate_name], self.inputs.params["feature_weights"]
        if rate == 1 or not self.inputs.knows_samples:
            return columns
        generator = self._lasting or self._generator(self.master.word())
        if weights is None:
            ranked = generator.shuffled(columns)
        else:
            words = (self.master if self._lasting else generator).words(len(columns))
            uniform = np.minimum(words.astype(np.float32) / WORD, np.float32(1 - 2**-24))
            logs = log(Rounded(uniform), self.inputs.dialect.platform).value
            keys = logs / np.maximum(np.array(weights, "f4")[columns], 1e-6)
            ranked = columns[np.argsort(-keys, kind="stable")]
        return np.sort(ranked[: sample_size(len(columns), rate)])
