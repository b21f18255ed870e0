"""The changes that a Booster goes through, each from one snapshot to the next."""

from collections.abc import Callable
from typing import Any

import numpy as np

from veriboost.api.booster import checks, parameters, rounds
from veriboost.api.booster.predictor import Predictor
from veriboost.api.booster.snapshot import Snapshot, TrainingState
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.boosting.randomness import Randomness
from veriboost.model.ensemble import Model
from veriboost.objectives import make_objective


class Learner:
    """The holder of a booster's latest snapshot. To read two things of it, take `now` once."""

    def __init__(
        self,
        model: Model,
        params: dict[str, Any] | None = None,
        randomness: Randomness | None = None,
    ) -> None:
        self.now = Snapshot(model, params or {}, randomness)

    @property
    def model(self) -> Model:
        return self.now.model

    def change(self, step: Callable[[Snapshot], Snapshot]) -> None:
        """Put the step's result in place, or take it again if another thread's came first."""
        while True:
            before = self.now
            after = step(before)
            if self.now is before:
                self.now = after
                return

    def drop_caches(self) -> None:
        """Drop everything derived from the model and from data."""
        self.change(parameters.without_data)

    def load(self, model: Model) -> None:
        """Take another model. As in xgboost, the generator and the general parameters stay."""
        objective = make_objective(model.objective, model.dialect)
        objective.base_margin(model.intercepts())  # refuse now what cannot predict
        self.change(lambda now: parameters.with_model(now, model))

    def set_params(self, new: dict[str, Any]) -> None:
        """Apply parsed parameters, or change nothing if any is wrong."""
        self.change(lambda now: parameters.configured(now, new))

    def set_randomness(self, randomness: Randomness | None) -> None:
        self.change(lambda now: now.with_changes(randomness=randomness))

    def retune(self, params: dict[str, Any]) -> None:
        """Replace the parameters in mid-training. They may differ only in how trees grow."""
        if (training := self.now.training) and params != self.now.params:
            self.change(lambda now: parameters.retuned(now, training, params))

    def start(self, matrix: DMatrix) -> None:
        """Do all that comes before the first round, which includes estimating the intercept."""
        self.change(lambda now: rounds.ready(now, matrix, own_objective=True)[0])

    def adopt_shape(self, matrix: DMatrix) -> None:
        """Take the columns and the number of outputs from data, if the model has none yet."""
        self.change(lambda now: rounds.with_shape(now, matrix))

    def update(self, matrix: DMatrix, iteration: int) -> None:
        """Add one round, from the objective's gradients."""
        self.change(lambda now: rounds.boosted(*rounds.ready(now, matrix, True), iteration))

    def add_rounds(self, matrix: DMatrix, n_rounds: int) -> None:
        """Do `update` for iterations 0 to `n_rounds` - 1, with no snapshot after most of them."""
        first = self.model.n_rounds

        def step(now: Snapshot) -> Snapshot:
            done = now.model.n_rounds - first
            ready = rounds.ready(now, matrix, own_objective=True)
            return rounds.boosted(*ready, done, most_rounds=n_rounds - done)

        while self.model.n_rounds < first + n_rounds:
            self.change(step)

    def drop_trees(self) -> Predictor:
        """Draw the trees that DART leaves out of the coming round, and predict without them."""
        self.change(Snapshot.with_trees_dropped)
        now = self.now
        return now.predictor.without(now.unsaved.dropped)

    def coming_margins(self, matrix: DMatrix) -> np.ndarray:
        """The margins that `update_with` would give its function, which may not change them."""
        ready, training = rounds.ready(self.now, matrix, own_objective=False)
        return ready.with_trees_dropped().training_margins(training)

    def update_with(
        self, matrix: DMatrix, iteration: int, gradients: Callable[[np.ndarray], Any], drops: bool
    ) -> None:
        """Add one round, from the gradients that a function gives for the margins.

        DART `drops` trees from those margins, or else keeps to what `drop_trees` chose.
        """

        def prepared(now: Snapshot) -> tuple[Snapshot, TrainingState]:
            now, training = rounds.ready(now, matrix, own_objective=False)
            return now.with_trees_dropped() if drops else now, training

        before = self.now
        ready, training = prepared(before)
        margins = ready.training_margins(training)
        pair = checks.read_gradients(gradients(margins), margins.shape, iteration)

        def step(now: Snapshot) -> Snapshot:
            # The function may have changed the booster, or called one of the matrix's setters.
            is_same = now is before and training.source is matrix._data
            return rounds.boosted(
                *((ready, training) if is_same else prepared(now)), iteration, pair
            )

        self.change(step)
