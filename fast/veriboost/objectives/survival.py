"""Objectives for times, some of which are only known to lie in a range."""

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.kernels.losses import survival as losses
from veriboost.kernels.losses.pointwise import Loss
from veriboost.kernels.losses.problem import Problem
from veriboost.objectives.base import runner, weights_of
from veriboost.objectives.further import LogLinked, Pointwise, Step
from veriboost.settings.errors import XGBoostError


class Cox(LogLinked):
    """A positive label is the time of an event; any other is minus the time of leaving."""

    default_metric = "cox-nloglik"
    is_rowwise = False
    accepts_score_of_0 = True

    def check(self, data: Dataset) -> None:
        self.require_one_label(data)

    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        labels = problem.labels[:, 0]
        # The bits of positive floats order as they do; with rows beside them, ties stay in order.
        keys = abs(labels).view(np.int32).astype(np.int64) << 32 | np.arange(len(labels))
        rows = np.sort(keys).astype(np.uint32)
        timeline = losses.Timeline(rows, labels[rows], np.empty(len(rows)), np.empty_like(labels))
        find_hazards = runner(losses.find_hazards(problem, timeline), problem.n_tasks, n_threads)
        return [find_hazards, losses.cox_gradients(problem, timeline).run]

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return np.ones(1, np.float32)
        return super().estimate_base_score(data, randomness)


class FailureTime(LogLinked, Pointwise):
    default_metric = "aft-nloglik"

    def n_outputs(self, data: Dataset) -> int:
        return 1

    def check(self, data: Dataset) -> None:
        lower, upper = self._bounds(data)
        is_valid = (lower <= upper) & (lower < np.inf) & (upper > 0)
        if not is_valid.all():
            row = is_valid.argmin()
            raise XGBoostError(
                f"{self.params.name} needs bounds with a positive, finite time between them, "
                f"but row {row} has {lower[row]:g} to {upper[row]:g}."
            )

    def _bounds(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        if data.label_lower_bound is None or data.label_upper_bound is None:
            raise XGBoostError(f"{self.params.name} needs label_lower_bound and label_upper_bound.")
        return data.label_lower_bound, data.label_upper_bound

    def labels_and_weights(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        return self._bounds(data)[0][:, None], weights_of(data)

    def loss(self, data: Dataset) -> Loss:
        noise, scale = self.params.aft_loss_distribution, self.params.aft_loss_distribution_scale
        return losses.failure_time(noise, scale, *self._bounds(data))

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        return np.full(1, 0.5, np.float32)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins
