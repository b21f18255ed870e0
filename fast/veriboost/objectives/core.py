"""Squared error, log loss and softmax."""

import math
from collections.abc import Callable

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.batches import communicator_of
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import exact_sums
from veriboost.kernels import gradients as kernels
from veriboost.native.kernel import Kernel
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.objectives.base import (
    LEAST_TOTAL,
    Objective,
    count_tasks,
    labels_of,
    logf,
    reweights,
    runner,
    transform,
    weights_of,
)
from veriboost.settings.errors import DivergedError, XGBoostError

_LEAST_SHARE = np.float32(1e-6)


class SquaredError(Objective):
    default_metric = "rmse"
    has_constant_hessian = True

    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        randomness: Randomness,
        n_threads: int,
    ) -> Callable[[], None]:
        n_tasks = count_tasks(margins)
        job = kernels.squared_error_gradients(
            n_tasks, margins, labels_of(data), weights_of(data), self.regression_scale, gradients
        )
        return runner(job, n_tasks, n_threads)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if reweights(self.regression_scale):
            return self.newton_step(data, randomness)
        return self.label_mean(data)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins


class Logistic(Objective):
    default_metric = "logloss"
    output_kernel: Kernel | None = kernels.apply_sigmoid

    def check(self, data: Dataset) -> None:
        labels = labels_of(data)
        self.require_labels(data, (labels >= 0) & (labels <= 1), "from 0 to 1")

    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        randomness: Randomness,
        n_threads: int,
    ) -> Callable[[], None]:
        n_tasks, scale = count_tasks(margins), np.float32(self.params.scale_pos_weight)
        scratch = aligned_empty((n_threads, kernels.BLOCK), np.float32)
        job = kernels.logistic_gradients(
            n_tasks, margins, labels_of(data), weights_of(data), scale, scratch, gradients
        )
        return runner(job, n_tasks, n_threads)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        scale = np.float32(self.params.scale_pos_weight)
        if not reweights(scale):
            return self.label_mean(data)
        if not self.dialect.reweights_only_logistic:
            return self.predict(self.newton_step(data, randomness)[None], 1)[0]
        labels = labels_of(data)
        weights = np.where(labels == 1, scale, np.float32(1))
        if data.weights is not None:
            weights *= data.weights[:, None]
        total = np.maximum(self.total(weights, data), LEAST_TOTAL)
        return (self.total(labels * weights, data) / total).astype(np.float32)

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        for score in base_score:
            if not 0 <= score <= 1:
                raise XGBoostError(
                    f"{self.params.name} needs base_score from 0 to 1, not {score:g}."
                )
        return -logf(1 / np.clip(base_score, _LEAST_SHARE, 1 - _LEAST_SHARE) - 1)


class LogisticRegression(Logistic):
    default_metric = "rmse"


class LogitRaw(Logistic):
    """Log loss that predicts its margins. Until 3.5, a probability serves as the first margin."""

    output_kernel = None

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        score = super().estimate_base_score(data, randomness)
        return super().base_margin(score) if self.dialect.fits_intercepts_to_losses else score

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        return base_score


class Softprob(Objective):
    default_metric = "mlogloss"
    output_kernel: Kernel | None = kernels.apply_softmax

    def n_outputs(self, data: Dataset) -> int:
        if self.params.num_class < 1:
            raise XGBoostError(f"{self.params.name} needs num_class, which was not set.")
        return self.params.num_class

    def check(self, data: Dataset) -> None:
        labels, n_classes = labels_of(data), self.n_outputs(data)
        self.require_one_label(data)
        is_class = (labels >= 0) & (labels < n_classes) & (labels == np.floor(labels))
        rule = f"that are whole numbers from 0 to {n_classes - 1}"
        self.require_labels(data, is_class, rule)

    def gradient_filler(
        self,
        data: Dataset,
        margins: np.ndarray,
        gradients: np.ndarray,
        randomness: Randomness,
        n_threads: int,
    ) -> Callable[[], None]:
        n_tasks, is_error = count_tasks(margins), self.dialect.softmax_hessian_is_error
        scratch = aligned_empty((n_threads, kernels.SOFTMAX_ROWS * margins.shape[1]), np.float32)
        labels, weights, has_diverged = labels_of(data), weights_of(data), np.zeros(1, np.uint8)
        job = kernels.softmax_gradients(
            n_tasks, margins, labels, weights, is_error, scratch, gradients, has_diverged
        )

        def fill() -> None:
            has_diverged[0] = False
            get_pool(n_threads).run(job, n_tasks)
            if has_diverged[0]:
                row = np.isnan(gradients[0, :, 0]).argmax()
                raise DivergedError(
                    f"{self.params.name} has diverged: row {row} has no probabilities, as its "
                    f"largest margin is {margins[row].max():g}; try a smaller eta, or a "
                    "base_margin nearer 0."
                )

        return fill

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        """Return the centred log shares of the classes."""
        shares = self._class_weights(data) * (1 / self.total_weight(data))
        shares = shares.astype(np.float32) + _LEAST_SHARE
        if self.dialect.float64_class_logs:
            logs = np.array([math.log(share) for share in shares], np.float32)
        else:
            logs = logf(shares)
        return logs - np.cumsum(logs / np.float32(len(logs)))[-1]

    def _class_weights(self, data: Dataset) -> np.ndarray:
        n_classes, classes = self.n_outputs(data), labels_of(data)[:, 0].astype(np.intp)
        weights = np.ones(data.n_rows, np.float32) if data.weights is None else data.weights
        if self.adds_exactly:
            stops = np.bincount(classes, minlength=n_classes).cumsum()
            return exact_sums(
                np.split(weights[classes.argsort()], stops[:-1]), communicator_of(data)
            )
        totals = np.zeros(n_classes, np.float32)  # xgboost adds these in float32
        np.add.at(totals, classes, weights)
        return totals.astype(float)


class Softmax(Softprob):
    output_kernel = None

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins.argmax(axis=1, keepdims=True).astype(np.float32)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return transform(kernels.apply_softmax, margins.copy(), n_threads)
