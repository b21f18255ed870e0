"""Objectives for counts, amounts, outliers and margins of safety. Their formulas are kernels."""

import math

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.kernels.losses import pointwise as losses
from veriboost.kernels.losses.links import apply_log1p
from veriboost.objectives.base import applied, labels_of, reweights
from veriboost.objectives.further import LogLinked, Pointwise
from veriboost.settings.errors import XGBoostError


class _NonNegative(LogLinked, Pointwise):
    accepts_score_of_0 = True

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) >= 0, "of 0 or more")

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        return self.label_mean(data)


class Poisson(_NonNegative):
    default_metric = "poisson-nloglik"

    def loss(self, data: Dataset) -> losses.Loss:
        if self.dialect.bounds_newton_steps:
            return losses.BlendedPoisson()
        return losses.Poisson(np.float32(self.params.max_delta_step))


class Tweedie(_NonNegative):
    @property
    def default_metric(self) -> str:  # type: ignore[override]
        return f"tweedie-nloglik@{self.params.tweedie_variance_power:g}"

    def loss(self, data: Dataset) -> losses.Loss:
        power = np.float32(self.params.tweedie_variance_power)
        return losses.Tweedie(power, self.dialect.bounds_newton_steps)


class Gamma(LogLinked, Pointwise):
    default_metric = "gamma-deviance"

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) > 0, "above 0")

    def loss(self, data: Dataset) -> losses.Loss:
        return losses.Gamma(self.regression_scale, self.dialect.bounds_newton_steps)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if not reweights(self.regression_scale):
            return self.label_mean(data)
        score = super().estimate_base_score(data, randomness)
        if not score.all():
            raise XGBoostError(
                "With scale_pos_weight, reg:gamma's intercept underflows on labels this small; "
                "leave out scale_pos_weight, which is for classification."
            )
        return score


class SquaredLog(Pointwise):
    default_metric = "rmsle"

    def check(self, data: Dataset) -> None:
        self.require_labels(data, labels_of(data) > -1, "above -1")

    def loss(self, data: Dataset) -> losses.Loss:
        log_labels = applied(apply_log1p, labels_of(data))
        return losses.SquaredLog(log_labels, self.dialect.float32_squared_log)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if not self.dialect.fits_intercepts_to_losses:
            return super().estimate_base_score(data, randomness)
        means = self.mean(applied(apply_log1p, labels_of(data)), data)
        return np.array([math.expm1(mean) for mean in means], np.float32)


class PseudoHuber(Pointwise):
    default_metric = "mphe"

    def loss(self, data: Dataset) -> losses.Loss:
        kind = losses.BoundedPseudoHuber if self.dialect.bounds_newton_steps else losses.PseudoHuber
        return kind(np.float32(self.params.huber_slope))


class Hinge(Pointwise):
    default_metric = "error"

    def check(self, data: Dataset) -> None:
        labels = labels_of(data)
        if self.dialect.fits_intercepts_to_losses:
            self.require_labels(data, (labels == 0) | (labels == 1), "of 0 or 1")

    def loss(self, data: Dataset) -> losses.Loss:
        return losses.Hinge()

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return np.sign(self.label_mean(data) - 0.5)
        return super().estimate_base_score(data, randomness)

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return (margins > 0).astype(np.float32)
