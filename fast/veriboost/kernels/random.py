"""The Mersenne Twister and the draws that libstdc++ makes from it.

A generator is 625 uint32: its state, then the position of the next word.
"""

import numpy as np

from veriboost.native.kernel import compiled, inlined, kernel

_WORDS = 624
GENERATOR_SIZE = _WORDS + 1
_WORD = 2**32 - 1
_PAIRED_SHUFFLE_LIMIT = 65_535  # above it, the product of two ranges overflows one draw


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


@compiled
def _draw_below(generator: np.ndarray, limit: int, by_division: bool) -> int:
    """Return an integer below `limit`, drawing again wherever a draw would bias it.

    Writes `generator`. Reference: `arithmetic.generators.MersenneTwister.below`,
    `arithmetic.generators.DividingTwister.below`.
    """
    while True:
        word = draw(generator)
        if by_division:
            if word // (_WORD // limit) < limit:
                return word // (_WORD // limit)
        elif (word * limit) & _WORD >= 2**32 % limit:
            return ((word * limit) >> 32) & _WORD


@inlined
def _swap(items: np.ndarray, i: int, j: int) -> None:
    """Exchange two items. Writes `items`."""
    items[i], items[j] = items[j], items[i]


@compiled
def shuffle_items(generator: np.ndarray, items: np.ndarray, by_division: bool) -> None:
    """Shuffle as `std::shuffle` does, which gets two swaps from one draw where it can.

    Writes `items` and `generator`. Reference: `arithmetic.generators.MersenneTwister.shuffled`.
    """
    i = 1
    while i < len(items):
        if len(items) > _PAIRED_SHUFFLE_LIMIT or (len(items) - i) % 2 == 1:
            _swap(items, i, _draw_below(generator, i + 1, by_division))
            i += 1
        else:
            first, second = divmod(_draw_below(generator, (i + 1) * (i + 2), by_division), i + 2)
            _swap(items, i, first)
            _swap(items, i + 1, second)
            i += 2


@kernel
def draw_word(_task: int, _thread: int, generator: np.ndarray, word: np.ndarray) -> None:
    """Make one `draw` for Python. Writes `word` and `generator`."""
    word[0] = draw(generator)


@kernel
def seed_job(_task: int, _thread: int, generator: np.ndarray, seed: int) -> None:
    """Run `seed_generator` for Python. Writes `generator`."""
    seed_generator(generator, seed)
