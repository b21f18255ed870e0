"""Replay xgboost's row and column samples from the seed."""

import numpy as np

from ..compiling import compiled
from ..inputs import AuditInputs
from ..rounded import Rounded, log

WORD = 2**32


class MersenneTwister:
    """The 32-bit Mersenne Twister, drawn from as libstdc++ does."""

    def __init__(self, seed: int, draws_by_division: bool) -> None:
        self._state = np.random.RandomState(seed % WORD)
        self._draws_by_division = draws_by_division

    def words(self, count: int) -> np.ndarray:
        return self._state.randint(0, WORD, count, dtype=np.uint32)

    def word(self) -> int:
        return int(self._state.randint(0, WORD, dtype=np.uint32))

    def below(self, limit: int) -> int:
        """Draw a whole number from 0 up to `limit`."""
        if self._draws_by_division:
            while (quotient := self.word() // ((WORD - 1) // limit)) >= limit:
                pass
            return quotient
        while (product := self.word() * limit) % WORD < WORD % limit:
            pass
        return product // WORD

    def shuffled(self, items: np.ndarray) -> np.ndarray:
        """Shuffle as `std::shuffle` does, which takes two swaps from each draw for a short list."""
        count = len(items)
        paired_from = count if count * count >= WORD else 2 - count % 2
        partners = [self.below(i + 1) for i in range(1, paired_from)]
        for i in range(paired_from, count, 2):
            partners += divmod(self.below((i + 1) * (i + 2)), i + 2)
        result = items.tolist()
        for i, j in enumerate(partners, start=1):
            result[i], result[j] = result[j], result[i]
        return np.array(result)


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


def sample_size(count: int, rate: float) -> int:
    return max(1, int(np.float32(rate) * np.float32(count)))


class Sampler:
    """The source of a training's samples, which must be asked for in the order of its draws."""

    def __init__(self, inputs: AuditInputs) -> None:
        self.inputs = inputs
        self.master = self._generator(inputs.params["seed"])
        self._lasting: MersenneTwister | None = None
        self._tree_columns = np.arange(inputs.model.n_features)
        self._level_columns: dict[int, np.ndarray] = {}

    def start_round(self, index: int) -> None:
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
        return MersenneTwister(seed, self.inputs.dialect.draws_by_division)

    def _seed_columns(self) -> None:
        """Up to 3.2 columns have a generator of their own, which exact renews for each tree."""
        dialect, method = self.inputs.dialect, self.inputs.method
        if dialect.lasting_column_generator and (self._lasting is None or method == "exact"):
            self._lasting = self._generator(self.master.word())
            if method == "hist" and dialect.hist_discards_columns:
                self._draw_tree_columns()

    def _draw_rows(self, count: int) -> np.ndarray:
        rate, method = self.inputs.params.real("subsample"), self.inputs.method
        if method == "hist" or (method == "approx" and not self.inputs.dialect.approx_like_exact):
            shard, seed = self.inputs.data.shard, max(self.master.word(), 1)
            runs = zip(shard.sizes, shard.first_rows, strict=True) if shard else [(count, 0)]
            flips = [_coin_flips(n, rate, seed * pow(16807, row, 2**63) % 2**63) for n, row in runs]
            return np.concatenate(flips)
        words = self.master.words(2 * count).astype(np.float64)
        return (words[::2] + words[1::2] * WORD) / WORD**2 < rate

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
            keys = log(Rounded(uniform)).value / np.maximum(np.array(weights, "f4")[columns], 1e-6)
            ranked = columns[np.argsort(-keys, kind="stable")]
        return np.sort(ranked[: sample_size(len(columns), rate)])
