"""The generator behind all of a training's draws, and the ways in which C++ draws from it."""

import math

import numpy as np

from ...dialects import Dialect
from ...platforms import GNU, LLVM, MICROSOFT

WORD = 2**32


class MersenneTwister:
    """The 32-bit Mersenne Twister, drawn from as a build's C++ library does."""

    def __init__(self, seed: int, dialect: Dialect) -> None:
        self._state = np.random.RandomState(seed % WORD)
        self._library, self._divides = dialect.platform.cpp_library, dialect.divides_draws

    def restore(self, state: tuple[int, ...]) -> None:
        """Go on from 624 words and the place of the next one, as a booster's config has them."""
        self._state.set_state(("MT19937", np.array(state[:-1], np.uint32), state[-1], 0, 0.0))

    def words(self, count: int) -> np.ndarray:
        return self._state.randint(0, WORD, count, dtype=np.uint32)

    def word(self) -> int:
        return int(self._state.randint(0, WORD, dtype=np.uint32))

    def fractions(self, count: int) -> np.ndarray:
        """Draw float64 numbers from 0 up to 1."""
        words = self.words(2 * count).astype(np.float64)
        return (words[::2] + words[1::2] * WORD) / WORD**2

    def normals(self, count: int) -> np.ndarray:
        """Draw by Marsaglia's polar method. GNU's library hands out the second of a pair first."""
        drawn: list[float] = []
        while len(drawn) < count:
            x, y = (2 * self.fractions(2) - 1).tolist()
            if 0 < (square := x * x + y * y) <= 1:
                scale = math.sqrt(-2 * math.log(square) / square)
                drawn += [y * scale, x * scale] if self._library == GNU else [x * scale, y * scale]
        return np.array(drawn[:count])

    def index(self, count: int) -> int:
        """Draw as `std::uniform_int_distribution` does, which is not how Microsoft shuffles."""
        if count == 1 and self._library == LLVM:
            return 0
        return self._by_product(count) if self._library == MICROSOFT else self.below(count)

    def by_weight(self, weights: np.ndarray) -> int:
        """Draw an index, with a chance in proportion to its weight."""
        if len(weights) == 1 and self._library == GNU:
            return 0
        shares = weights.astype(np.float64) / weights.cumsum(dtype=np.float64)[-1]
        return int(shares.cumsum()[:-1].searchsorted(self.fractions(1)[0]))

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
        return self._by_product(limit)

    def _by_product(self, limit: int) -> int:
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
