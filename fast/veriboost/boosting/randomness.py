"""A booster's random generators."""

from typing import Self

import numpy as np

from veriboost.kernels.random import GENERATOR_SIZE, draw_word, seed_job


class Randomness:
    """The master generator, and the one that shuffles columns."""

    def __init__(self, seed: int) -> None:
        # The last word says whether the lasting column generator has been seeded.
        self.state = np.zeros(2 * GENERATOR_SIZE + 1, np.uint32)
        self.round = 0  # as the caller of `update` counts; 3.2 seeds ranking's pairs with it
        self.reseed(seed)

    @classmethod
    def restore(cls, state: np.ndarray) -> Self:
        randomness = cls(0)
        randomness.state[:] = state
        return randomness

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

    def drop_column_generator(self) -> None:
        self.state[-1] = 0

    def renew_column_generator(self) -> None:
        seed_job(self.column_generator, self.draw()).run()
        self.state[-1] = 1
