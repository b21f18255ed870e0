"""A booster's random generators."""

from typing import Self

import numpy as np

from veriboost.kernels.random import GENERATOR_SIZE, draw_word, seed_job
from veriboost.settings.errors import XGBoostError

_WORDS = GENERATOR_SIZE - 1
_TOP_BIT = 2**31


class Randomness:
    """The master generator, and the one that shuffles columns."""

    def __init__(self, seed: int) -> None:
        # The last word says whether the lasting column generator has been seeded.
        self.state = np.zeros(2 * GENERATOR_SIZE + 1, np.uint32)
        self.round = 0  # as the caller of `update` counts; 3.2 seeds ranking's pairs with it
        self.reseed(seed)

    @classmethod
    def restore(cls, state: np.ndarray) -> Self:
        randomness = object.__new__(cls)
        randomness.state, randomness.round = state, 0
        return randomness

    @classmethod
    def from_text(cls, text: str) -> Self:
        """Read the master as C++ prints a Mersenne Twister.

        libstdc++ gives the words and a position. Other libraries give the last 624 words alone,
        and may do so in hexadecimal.
        """
        parts = text.split()
        base = 10 if "".join(parts).isdecimal() else 16
        try:
            words = [int(part, base) for part in parts]
        except ValueError:
            words = []
        position = words.pop() if len(words) == GENERATOR_SIZE else _WORDS
        if not (len(words) == _WORDS >= position >= 0 and 0 <= min(words) < max(words) < 2**32):
            raise XGBoostError("rng_state is not the state of a Mersenne Twister.")
        _untwist(words, position)
        state = np.zeros(2 * GENERATOR_SIZE + 1, np.uint32)
        state[:GENERATOR_SIZE] = *words, position % _WORDS
        return cls.restore(state)

    def to_text(self) -> str:
        """Return the master as libstdc++ prints it, which twists all 624 words at once."""
        ahead, position = self.copy(), int(self.master[_WORDS]) or _WORDS
        if position < _WORDS:
            draw_word(ahead.master, np.empty(1, np.int64)).run(_WORDS - position - 1)
        return " ".join(map(str, [*ahead.master[:_WORDS].tolist(), position]))

    def copy(self) -> Self:
        return self.restore(self.state.copy())

    @property
    def master(self) -> np.ndarray:
        return self.state[:GENERATOR_SIZE]

    @property
    def column_generator(self) -> np.ndarray:
        return self.state[GENERATOR_SIZE:-1]

    @property
    def has_column_generator(self) -> bool:
        return bool(self.state[-1])

    def reseed(self, seed: int) -> None:
        seed_job(self.master, seed % 2**32).run()

    def draw(self) -> int:
        """Return the master's next 32 bits."""
        word = np.empty(1, np.int64)
        draw_word(self.master, word).run()
        return int(word[0])

    def draws_until(self, later: Self) -> int:
        """Draw until the master is where that of `later` is, and return how often."""
        job, n_draws = draw_word(self.master, np.empty(1, np.int64)), 0
        step = int(later.master[_WORDS]) - int(self.master[_WORDS])
        while not np.array_equal(self.master, later.master):
            step = step % _WORDS or _WORDS  # only then are both at the same word
            job.run(step - 1)
            n_draws, step = n_draws + step, 0
        return n_draws

    def without_column_generator(self) -> Self:
        twin = self.copy()
        twin.state[-1] = 0
        return twin

    def renew_column_generator(self) -> None:
        seed_job(self.column_generator, self.draw()).run()
        self.state[-1] = 1


def _untwist(words: list[int], position: int) -> None:
    """Undo the twist of the words from `position` on, which `draw` does only in their turn."""

    def mixed(i: int) -> int:
        """Word i's top bit and the next word's other bits, as they were before the twist."""
        shifted = words[i] ^ words[(i + 397) % _WORDS]
        return (shifted ^ 0x9908B0DF) << 1 | 1 if shifted & _TOP_BIT else shifted << 1

    for i in reversed(range(position, _WORDS)):
        words[i] = mixed(i) & _TOP_BIT | mixed(i - 1) & (_TOP_BIT - 1)
