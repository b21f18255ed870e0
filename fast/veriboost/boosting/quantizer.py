"""Order-free gradients: each output's g and h are rounded to the grid of their largest."""

import numpy as np

from veriboost.data.batches import communicator_of, count_all_rows
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import grid_step
from veriboost.kernels import quantizing
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.errors import DivergedError


class GradientQuantizer:
    """The jobs that round a round's gradients in place, so that all their sums are exact."""

    def __init__(self, data: Dataset, gradients: np.ndarray) -> None:
        self._communicator, self._n_terms = communicator_of(data), count_all_rows(data)
        n_outputs = len(gradients)
        self._largest = np.empty((n_outputs * count_row_tasks(data.n_rows), 2), np.int32)
        self._steps = np.empty((n_outputs, 2))
        self._find = quantizing.find_largest(gradients, self._largest)
        self._round = quantizing.round_to_grid(gradients, self._steps)

    def round_gradients(self, pool: ThreadPool) -> None:
        pool.run(self._find, len(self._largest))
        own = self._largest.reshape(len(self._steps), -1, 2).max(axis=1)
        largest = self._communicator.allreduce(own, np.maximum).view(np.float32)
        if not np.isfinite(largest).all():
            raise DivergedError(
                "A gradient is not finite, so no sum can be exact; rescale the labels or weights."
            )
        self._steps[:] = grid_step(largest, self._n_terms)
        pool.run(self._round, len(self._largest))
