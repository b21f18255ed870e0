"""The Mersenne Twister and the choices that each platform's C++ library makes from its draws.

A generator is 625 uint32: its state, then the position of the next word.
"""

import numpy as np

from veriboost.kernels.sorting import swap
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.settings.dialects import Dialect

_WORDS = 624
GENERATOR_SIZE = _WORDS + 1
_WORD = 2**32 - 1
_PAIRED_SHUFFLE_LIMIT = 65_535  # above it, the product of two ranges overflows one draw
LARGEST_UNIFORM = np.float32(1 - 2**-24)
_MINSTD_MULTIPLIER, MINSTD_MODULUS = 48271, 2**31 - 1  # of the generator of ranking's pairs


@compiled
def seed_generator(generator: np.ndarray, seed: int) -> None:
    """Start a generator from a seed, as `std::mt19937` does.

    Writes `generator`. Reference: `arithmetic.generators.MersenneTwister`.
    """
    word = seed & _WORD
    for i in range(_WORDS):
        generator[i] = word
        word = (1812433253 * (word ^ (word >> 30)) + i + 1) & _WORD
    generator[_WORDS] = 0


@inlined
def draw(generator: np.ndarray) -> int:
    """Return the next 32 bits.

    C++ twists all 624 words at once. Twisting each when its turn comes reads the same inputs, and
    spares a generator that draws only a few. Writes `generator`.
    Reference: `arithmetic.generators.MersenneTwister.draw`.
    """
    i = generator[_WORDS]
    following = i + 1 if i + 1 < _WORDS else 0
    mixed = (generator[i] & 2**31) | (generator[following] & (2**31 - 1))
    word = generator[i + 397 if i < 227 else i - 227] ^ (mixed >> 1) ^ (-(mixed & 1) & 0x9908B0DF)
    generator[i], generator[_WORDS] = word, following
    word ^= word >> 11
    word ^= (word << 7) & 0x9D2C5680
    word ^= (word << 15) & 0xEFC60000
    return word ^ (word >> 18)


@inlined
def _below_by_product(generator: np.ndarray, limit: int) -> int:
    """Return an integer below `limit`, by Lemire's method. Writes `generator`."""
    while True:
        product = draw(generator) * limit
        if product & _WORD >= 2**32 % limit:
            return (product >> 32) & _WORD


class Distributions(Record):
    """How one C++ library turns draws into choices. Each redraws rather than be biased."""

    def below(self, generator: np.ndarray, limit: int) -> int:
        """Return an integer below `limit`, as `std::uniform_int_distribution` does."""
        raise NotImplementedError

    @inlined
    def uniform(self, generator: np.ndarray) -> float:
        """Return a float64 from 0 to below 1, which takes two draws. Writes `generator`."""
        return min((draw(generator) + draw(generator) * 2.0**32) / 2.0**64, 1 - 2.0**-53)

    @inlined
    def row_uniform(self, state: int) -> np.float32:
        """Return a float32 from 0 to below 1, for a state of the generator that samples rows."""
        return min(np.float32(state - 1) / np.float32(2.0**63), LARGEST_UNIFORM)

    @inlined
    def normal_order(self, x: float, y: float) -> tuple[float, float]:
        """Return the two numbers of the polar method, in the order in which they are used."""
        return x, y

    def shuffle(self, generator: np.ndarray, items: np.ndarray) -> None:
        """Shuffle as `std::shuffle` does. Writes `items` and `generator`."""
        raise NotImplementedError

    def draw_partner(self, state: int, limit: int) -> tuple[int, int]:
        """Return the next state of C++'s `minstd_rand`, and an integer below `limit`."""
        raise NotImplementedError


class GnuDistributions(Distributions):
    """Those of libstdc++. Reference: `platforms.linux.Linux`."""

    by_division: bool

    @compiled
    def below(self, generator: np.ndarray, limit: int) -> int:
        while self.by_division:
            quotient = draw(generator) // (_WORD // limit)
            if quotient < limit:
                return quotient
        return _below_by_product(generator, limit)

    @inlined
    def normal_order(self, x: float, y: float) -> tuple[float, float]:
        return y, x

    @compiled
    def shuffle(self, generator: np.ndarray, items: np.ndarray) -> None:
        i = 1
        while i < len(items):
            if len(items) > _PAIRED_SHUFFLE_LIMIT or (len(items) - i) % 2 == 1:
                swap(items, i, self.below(generator, i + 1))
                i += 1
            else:
                first, second = divmod(self.below(generator, (i + 1) * (i + 2)), i + 2)
                swap(items, i, first)
                swap(items, i + 1, second)
                i += 2

    @inlined
    def draw_partner(self, state: int, limit: int) -> tuple[int, int]:
        while True:
            state = state * _MINSTD_MULTIPLIER % MINSTD_MODULUS
            drawn = (state - 1) // ((MINSTD_MODULUS - 2) // limit)
            if drawn < limit:
                return state, drawn


class MicrosoftDistributions(Distributions):
    """Those of Microsoft's library. Reference: `platforms.windows.Windows`."""

    @inlined
    def below(self, generator: np.ndarray, limit: int) -> int:
        return _below_by_product(generator, limit)

    @inlined
    def uniform(self, generator: np.ndarray) -> float:
        return ((draw(generator) >> 11) + (draw(generator) << 21)) / 2.0**53

    @inlined
    def row_uniform(self, state: int) -> np.float32:
        return np.float32(state >> 39) / np.float32(2**24)

    @compiled
    def shuffle(self, generator: np.ndarray, items: np.ndarray) -> None:
        i = 1
        while i < len(items):
            word = draw(generator)
            if word < 2**32 - 2**32 % (i + 1):
                swap(items, i, word % (i + 1))
                i += 1

    @inlined
    def draw_partner(self, state: int, limit: int) -> tuple[int, int]:
        while True:
            state = state * _MINSTD_MULTIPLIER % MINSTD_MODULUS
            if state <= 2**30 and (state - 1) * limit % 2**30 >= 2**30 % limit:
                return state, (state - 1) * limit >> 30


class LlvmDistributions(Distributions):
    """Those of libc++, which take a draw's low bits. Reference: `platforms.macos.MacOS`."""

    @compiled
    def below(self, generator: np.ndarray, limit: int) -> int:
        while limit > 1:
            drawn = draw(generator) % _power_of_two_from(limit)
            if drawn < limit:
                return drawn
        return 0

    @compiled
    def shuffle(self, generator: np.ndarray, items: np.ndarray) -> None:
        for i in range(len(items) - 1):
            swap(items, i, i + self.below(generator, len(items) - i))

    @inlined
    def draw_partner(self, state: int, limit: int) -> tuple[int, int]:
        span = _power_of_two_from(limit)
        while limit > 1:
            state = state * _MINSTD_MULTIPLIER % MINSTD_MODULUS
            if state <= (MINSTD_MODULUS - 1) // span * span and (state - 1) % span < limit:
                return state, (state - 1) % span
        return state, 0


@inlined
def _power_of_two_from(least: int) -> int:
    power = 1
    while power < least:
        power *= 2
    return power


def distributions_of(dialect: Dialect) -> Distributions:
    others = {"microsoft": MicrosoftDistributions, "llvm": LlvmDistributions}
    other = others.get(dialect.platform.cpp_library)
    return other() if other else GnuDistributions(dialect.draws_by_division)


@kernel
def draw_word(n_skipped: int, _thread: int, generator: np.ndarray, word: np.ndarray) -> None:
    """Make one `draw` for Python, after some others. Writes `word` and `generator`."""
    for _ in range(n_skipped + 1):
        word[0] = draw(generator)


@kernel
def draw_uniforms(
    _task: int, _thread: int, distributions: Distributions, generator: np.ndarray, out: np.ndarray
) -> None:
    """Run `Distributions.uniform` for Python. Writes `out` and `generator`."""
    for i in range(len(out)):
        out[i] = distributions.uniform(generator)


@kernel
def draw_below(
    limit: int, _thread: int, distributions: Distributions, generator: np.ndarray, out: np.ndarray
) -> None:
    """Run `Distributions.below` for Python. Writes `out` and `generator`."""
    out[0] = distributions.below(generator, limit)


@kernel
def seed_job(_task: int, _thread: int, generator: np.ndarray, seed: int) -> None:
    """Run `seed_generator` for Python. Writes `generator`."""
    seed_generator(generator, seed)
