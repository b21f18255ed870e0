"""Starting a tree from a sample of the rows, and adding its leaves to their margins."""

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.kernels.growing import rows
from veriboost.kernels.growing.state import Growth
from veriboost.kernels.tasks import MIN_TASK_ROWS, count_row_tasks
from veriboost.native.team import Team
from veriboost.settings.params import TreeParams

_ROWS_IN_CACHE = 2**17


class Planter:
    def __init__(
        self,
        tree: Growth,
        gradients: np.ndarray,
        margins: np.ndarray,
        params: TreeParams,
        randomness: Randomness,
        team: Team,
    ) -> None:
        n_rows = len(tree.rows)
        self._tree, self._randomness, self._team = tree, randomness, team
        self._subsample = float(np.float32(params.subsample))
        self._totals = np.zeros((count_row_tasks(n_rows), 2))
        self._choices = np.zeros(1, rows.ROW_CHOICE)
        self.kept = np.ones(n_rows, np.uint8)
        self._take = rows.take_rows(tree, gradients, self._choices, self._totals)
        self._root = rows.plant_root(tree, self._choices, self._totals)
        self._drop = None
        if params.tree_method == "exact":
            self._drop = rows.drop_rows(
                tree, randomness.master, self._subsample, self._choices, self._totals, self.kept
            )
        ranges = max(team.size, n_rows * margins.shape[1] // _ROWS_IN_CACHE)
        self._n_ranges = max(1, min(n_rows // MIN_TASK_ROWS, ranges))
        self._add = rows.add_leaves(tree, self._n_ranges, self._choices, margins)

    def plant(self, output: int) -> None:
        """Sample the rows, and make the root from their gradients for this output."""
        rate = 1.0 if self._drop else self._subsample
        state = (self._randomness.draw() or 1) if rate < 1 else 0
        self._choices[0] = (output, rate, state, len(self.kept))
        self._team.run(self._take, len(self._totals))
        if self._drop:
            self._drop.run()
        self._root.run()

    def replant(self) -> None:
        """Start another tree from the same rows, and the same samples of columns by level."""
        n_levels = self._tree.progress[0]["n_levels"]
        self._team.run(self._take, len(self._totals))
        self._root.run()
        self._tree.progress["n_levels"] = n_levels

    def add_leaves(self) -> None:
        self._team.run(self._add, self._n_ranges)
