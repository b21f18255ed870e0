"""Boosting rounds on one data set: the margins, and the gradients that each round starts from."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from veriboost.boosting.quantizer import GradientQuantizer
from veriboost.boosting.randomness import Randomness
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.growers.rules import make_rules
from veriboost.model.ensemble import Model
from veriboost.model.tree import AnyTree
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.objectives import Objective
from veriboost.objectives.base.gradients import GradientFiller, ObjectiveState
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import ONE_THREAD_CELLS


class Start(NamedTuple):
    """All that a trainer goes on from."""

    data: Dataset
    params: TreeParams
    model: Model
    margins: np.ndarray  # (rows, outputs)
    randomness: Randomness
    objective_state: ObjectiveState
    n_threads: int


class Trainer:
    """The state of training on one data set. A subclass turns each round's gradients into trees.

    It is of no more use after a round that did not end.
    """

    def __init__(self, start: Start) -> None:
        self._data, self._params, self.randomness = start.data, start.params, start.randomness
        self._dialect, self._n_parallel = start.model.dialect, start.model.num_parallel_tree
        self._margins = start.margins.T.copy()  # each output's lie side by side
        self._objective_state = start.objective_state
        self._objective: Objective | None = None
        n_outputs = len(self._margins)
        self._n_threads = _count_useful_threads(
            n_outputs * count_cells(self._data), start.n_threads
        )
        # A projection of the outputs' gradients goes before them.
        n_projected = self._params.count_projected(n_outputs)
        self._all_gradients = aligned_empty((n_projected + n_outputs, self._data.n_rows, 2), "f4")
        self._gradients = self._all_gradients[n_projected:]
        self._quantizer = (
            GradientQuantizer(self._data, self._gradients) if self._params.order_free else None
        )

    @property
    def cuts(self) -> Cuts | None:
        """The cuts that all its trees share, if they do."""
        return None

    def margins(self) -> np.ndarray:
        """Return a copy of the margins, of shape (rows, outputs)."""
        return self._margins.T.copy()

    def set_margins(self, margins: np.ndarray) -> None:
        self._margins[:] = margins.T

    def objective_state(self) -> ObjectiveState:
        """Return a copy of what the objective has estimated so far."""
        return {name: values.copy() for name, values in self._objective_state.items()}

    def set_params(self, params: TreeParams) -> bool:
        """Go on with other parameters, or return False if they need a new trainer."""
        is_schedule = vars(self._params) | {"eta": params.eta} == vars(params)
        self._params = params
        return is_schedule

    def boost(self, objective: Objective, most_rounds: int = 1) -> list[list[AnyTree]]:
        """Make one round of trees from the objective's gradients, or more if that is quicker."""
        self._filler_for(objective)()
        return self._finish_round(objective.has_constant_hessian)

    def boost_gradients(
        self, grad: np.ndarray, hess: np.ndarray, *, constant_hessian: bool = False
    ) -> list[list[AnyTree]]:
        """Make one round of trees from gradients that the caller has worked out."""
        self._gradients[:, :, 0], self._gradients[:, :, 1] = grad.T, hess.T
        return self._finish_round(constant_hessian)

    def _filler_for(self, objective: Objective) -> GradientFiller:
        if objective is not self._objective:
            self._objective_state = self.objective_state() or objective.first_state(self._data)
            arrays = self._margins, self._gradients
            self._filler = objective.gradient_filler(
                self._data, *arrays, self.randomness, self._n_threads, self._objective_state
            )
            self._objective = objective
        return self._filler

    def _finish_round(self, constant_hessian: bool) -> list[list[AnyTree]]:
        if self._quantizer:
            self._quantizer.round_gradients(get_pool(self._n_threads))
        return [self._make_trees(constant_hessian)]

    def _make_trees(self, constant_hessian: bool) -> list[AnyTree]:
        """Make a round's trees from the gradients as they stand, and add them to the margins."""
        raise NotImplementedError

    def _eta(self) -> float:
        return float(np.float32(self._params.eta) / np.float32(self._n_parallel))

    def _rules(self) -> np.ndarray:
        params = replace(self._params, eta=self._eta())
        return make_rules(params, self._dialect, len(self._margins))


def count_cells(data: Dataset) -> int:
    features = data.features
    return len(features.values) if isinstance(features, SparseRows) else math.prod(features.shape)


def _count_useful_threads(n_cells: int, n_threads: int) -> int:
    """Return how many threads a round of so many cells pays for.

    Each thread adds a cost c to the barriers, so work W takes W/T + cT, which is least at √(W/c).
    """
    if not ONE_THREAD_CELLS.exceeded_by(n_cells):
        return 1
    return min(n_threads, 1 + math.isqrt(n_cells // (ONE_THREAD_CELLS.limit + 1)))
