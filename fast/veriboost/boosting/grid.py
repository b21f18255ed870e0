"""Order-free gradients: each output's g and h are rounded to the grid of their largest."""

import numpy as np

from veriboost.data.batches import count_all_rows, peers_of
from veriboost.data.dataset import Dataset
from veriboost.data.exact import grid_step
from veriboost.kernels import grid
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.team import Team
from veriboost.settings.errors import XGBoostError


class Grid:
    def __init__(self, data: Dataset, gradients: np.ndarray) -> None:
        self._peers, self._n_terms = peers_of(data), count_all_rows(data)
        n_outputs = len(gradients)
        self._largest = np.empty((n_outputs * count_row_tasks(data.n_rows), 2), np.int32)
        self._steps = np.empty((n_outputs, 2))
        self._find = grid.find_largest(gradients, self._largest)
        self._round = grid.round_to_grid(gradients, self._steps)

    def round_gradients(self, team: Team) -> None:
        team.run(self._find, len(self._largest))
        own = self._largest.reshape(len(self._steps), -1, 2).max(axis=1)
        largest = self._peers.agree(own, np.maximum).view(np.float32)
        if not np.isfinite(largest).all():
            raise XGBoostError(
                "A gradient is not finite, so no sum can be exact; rescale the labels or weights."
            )
        self._steps[:] = grid_step(largest, self._n_terms)
        team.run(self._round, len(self._largest))
