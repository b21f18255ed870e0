"""What the objectives beyond the core share. Unlike those, they can diverge."""

from abc import abstractmethod
from collections.abc import Callable

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.kernels.losses.links import apply_exp
from veriboost.kernels.losses.pointwise import Loss, pointwise_gradients
from veriboost.kernels.losses.problem import Problem
from veriboost.native.layout import aligned_empty
from veriboost.objectives.base import (
    Objective,
    count_tasks,
    labels_of,
    logf,
    runner,
    weights_of,
)
from veriboost.settings.errors import DivergedError, XGBoostError, warn

Step = Callable[[], None]

_BLOCK = 512  # rows whose exponentials are taken at once
_LEAST_SCORE = np.float32(1e-6)


class Further(Objective):
    @abstractmethod
    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        """Return what to run in each round to fill the problem's gradients."""

    def labels_and_weights(self, data: Dataset) -> tuple[np.ndarray, np.ndarray]:
        return labels_of(data), weights_of(data)

    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        randomness: Randomness,
        n_threads: int,
    ) -> Step:
        labels, weights = self.labels_and_weights(data)
        has_diverged = np.zeros(1, np.uint8)
        problem = Problem(count_tasks(margins), margins, labels, weights, gradients, has_diverged)
        steps = self.steps(problem, data, randomness, n_threads)

        def fill() -> None:
            has_diverged[0] = False
            for step in steps:
                step()
            if has_diverged[0]:
                output, row, _ = np.argwhere(~np.isfinite(gradients))[0]
                raise DivergedError(
                    f"{self.params.name} has diverged: the gradient of row {row} is not finite at "
                    f"margin {margins[row, output]:g}; try a smaller eta or max_delta_step."
                )

        return fill

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        """Return xgboost's estimate where it knows no better: one Newton step from margin 0."""
        return self.predict(self.newton_step(data, randomness)[None], 1)[0]


class Pointwise(Further):
    """An objective that is one formula, applied to each row and output."""

    @abstractmethod
    def loss(self, data: Dataset) -> Loss: ...

    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        return [pointwise_step(problem, self.loss(data), n_threads)]


def pointwise_step(problem: Problem, loss: Loss, n_threads: int) -> Step:
    exponents = np.array(loss.exponents(), np.float32).reshape(-1, 2)
    scratch = aligned_empty((n_threads, 2, _BLOCK), np.float32)
    job = pointwise_gradients(problem, loss, exponents, scratch)
    return runner(job, problem.n_tasks, n_threads)


class LogLinked(Further):
    """An objective that predicts exp(margin)."""

    output_kernel = apply_exp
    accepts_score_of_0 = False

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        least = base_score.min()
        if not (least > 0 or (least == 0 and self.accepts_score_of_0)):
            raise XGBoostError(f"{self.params.name} needs base_score above 0, not {least:g}.")
        if self.accepts_score_of_0 and self.dialect.floors_log_scores:
            return logf(np.maximum(base_score, _LEAST_SCORE))
        if least == 0:
            warn(
                f"Under {self.params.name} a base_score of 0, the mean of labels that are all 0, "
                "predicts 0 whatever the trees add; set base_score."
            )
        return logf(base_score)
