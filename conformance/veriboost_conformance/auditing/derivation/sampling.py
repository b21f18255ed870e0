"""Replay xgboost's row and column samples from the seed."""

import math

import numpy as np

from ...dialects import Dialect
from ...platforms import LLVM, MICROSOFT
from ..compiling import compiled
from ..inputs import AuditInputs, Data
from ..rounded import Rounded, log

WORD = 2**32


class MersenneTwister:
    """The 32-bit Mersenne Twister, drawn from as a build's C++ library does."""

    def __init__(self, seed: int, dialect: Dialect) -> None:
        self._state = np.random.RandomState(seed % WORD)
        self._library, self._divides = dialect.platform.cpp_library, dialect.divides_draws

    def words(self, count: int) -> np.ndarray:
        return self._state.randint(0, WORD, count, dtype=np.uint32)

    def word(self) -> int:
        return int(self._state.randint(0, WORD, dtype=np.uint32))

    def below(self, limit: int) -> int:
        """Draw a whole number from 0 up to `limit`."""
        if self._library == LLVM:
            while (low_bits := self.word() % 2 ** (limit - 1).bit_length()) >= limit:
                pass
            return low_bits
        if self._library == MICROSOFT:
            while (word := self.word()) >= WORD - WORD % limit:
                pass
            return word % limit
        if self._divides:
            while (quotient := self.word() // ((WORD - 1) // limit)) >= limit:
                pass
            return quotient
        while (product := self.word() * limit) % WORD < WORD % limit:
            pass
        return product // WORD

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        """Shuffle as `std::shuffle` does."""
        result = items.tolist()
        for i, j in self._swaps(len(items)):
            result[i], result[j] = result[j], result[i]
        return np.array(result)

    def _swaps(self, count: int) -> list[tuple[int, int]]:
        """LLVM's looks ahead and the others back. GNU's takes two from a draw for a short list."""
        if self._library == LLVM:
            return [(i, i + self.below(count - i)) for i in range(count - 1)]
        is_single = self._library == MICROSOFT or count * count >= WORD
        paired_from = count if is_single else 2 - count % 2
        partners = [self.below(i + 1) for i in range(1, paired_from)]
        for i in range(paired_from, count, 2):
            partners += divmod(self.below((i + 1) * (i + 2)), i + 2)
        return list(enumerate(partners, start=1))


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


class Sampler:
    """The source of a training's samples, which must be asked for in the order of its draws."""

    def __init__(self, inputs: AuditInputs) -> None:
        self.inputs = inputs
        self.master = self._generator(inputs.params["seed"])
        self.row_seed = 0  # of the latest sample, if it `samples_rows_by_range`
        self._lasting: MersenneTwister | None = None
        self._tree_columns = np.arange(inputs.model.n_features)
        self._level_columns: dict[int, np.ndarray] = {}

    def start_round(self, index: int) -> None:
        if index in (self.inputs.params["resumed_at"] or ()):  # a file holds no generator
            self.master, self._lasting = self._generator(self.inputs.params["seed"]), None
        if self.inputs.params["seed_per_iteration"]:
            self.master = self._generator(127 * self.inputs.params["seed"] + index)

    def pair_seed(self, round_index: int) -> int:
        """Draw the seed of a round's random pairs, for a ranking."""
        inputs, dialect = self.inputs, self.inputs.dialect
        if dialect.seeds_pairs_by_round:
            return (round_index + 1) * (len(inputs.data.query_starts) - 1)
        estimated = not (inputs.model.intercept_was_given or dialect.fits_intercepts_to_losses)
        if round_index == 0 and estimated and not inputs.params["seed_per_iteration"]:
            self.master.word()  # spent on the pairs for the intercept
        return self.master.word()

    def start_tree(self, hessians: np.ndarray) -> np.ndarray:
        """Draw the tree's rows and columns. Return which rows are kept."""
        inputs, method = self.inputs, self.inputs.method
        # exact leaves out rows of negative hessian, and spends no draw on them.
        kept = hessians >= 0 if method == "exact" else np.ones(len(hessians), bool)
        if not (inputs.knows_samples and (inputs.samples_rows or inputs.samples_columns)):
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
            words = self.master.words(2 * count).astype(np.float64)
            return (words[::2] + words[1::2] * WORD) / WORD**2 < rate
        seed = self.row_seed = max(self.master.word(), 1)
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
