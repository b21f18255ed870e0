"""Absolute, quantile and expectile error: medians and their relatives."""

from abc import abstractmethod
from itertools import pairwise

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.data.dataset import Dataset
from veriboost.kernels.losses import quantiles as losses
from veriboost.kernels.losses.links import apply_expm1
from veriboost.kernels.losses.pointwise import Loss
from veriboost.kernels.losses.problem import Problem
from veriboost.objectives.base import (
    LEAST_TOTAL,
    add_in_order,
    applied,
    labels_of,
    logf,
    runner,
)
from veriboost.objectives.further import Further, Step, pointwise_step
from veriboost.settings.errors import XGBoostError

_CACHE_LINE = 16  # float32 values


class _Asymmetric(Further):
    """Any dialect predicts with these, but 3.2 trains them by another algorithm or not at all."""

    alpha_name = ""  # the parameter that lists the outputs, if one does

    @property
    def alphas(self) -> np.ndarray:
        return np.array(getattr(self.params, self.alpha_name), np.float32)

    def n_outputs(self, data: Dataset) -> int:
        return len(self.alphas) if self.alpha_name else super().n_outputs(data)

    def check(self, data: Dataset) -> None:
        name = self.params.name
        if not self.dialect.smooths_quantiles:
            raise XGBoostError(
                f"Training {name} is not supported in the {self.dialect.name} dialect; "
                "use 3.4 or later."
            )
        labels_of(data)
        if self.alpha_name:
            self.require_one_label(data)
            if not len(self.alphas):
                raise XGBoostError(f"{name} needs {self.alpha_name}, which was not set.")
            for below, above in pairwise(self.alphas):
                if below > above:
                    raise XGBoostError(
                        f"{self.alpha_name} must rise, but {above:g} follows {below:g}."
                    )

    def label_quantiles(self, data: Dataset, alphas: np.ndarray) -> np.ndarray:
        """Return the quantiles of each column of labels, one column after another."""
        columns, weights = labels_of(data).T, data.weights
        if self.dialect.fits_intercepts_to_losses:
            found = [_least_loss_quantiles(column, weights, alphas) for column in columns]
        elif weights is None:
            found = [_interpolated_quantiles(column, alphas) for column in columns]
        else:
            found = [_weighted_quantiles(column, weights, alphas) for column in columns]
        return np.concatenate(found, dtype=np.float32)


def _interpolated_quantiles(values: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Return the values at ranks α(n + 1), counting from 1, or at the nearest end."""
    ordered, count = np.sort(values), len(values)
    ranks, fractions = np.divmod(np.clip(alphas.astype(float) * (count + 1), 1, count), 1)
    below = ordered[ranks.astype(int) - 1]
    above = ordered[np.minimum(ranks.astype(int), count - 1)]
    return below + fractions * (above - below)


def _weighted_quantiles(values: np.ndarray, weights: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """Return the first values whose running weight, in float32, reaches each share of the total."""
    order = np.argsort(values, kind="stable")
    ranks = weights[order].cumsum()
    return values[order[ranks.searchsorted(ranks[-1] * alphas)]]


def _least_loss_quantiles(
    values: np.ndarray, weights: np.ndarray | None, alphas: np.ndarray
) -> np.ndarray:
    """Do the same in float64, among the rows that have weight."""
    if weights is None:
        return np.sort(values)[
            np.arange(1, len(values) + 1).searchsorted(alphas * np.float64(len(values)))
        ]
    weighty = weights > 0
    return _weighted_quantiles(values[weighty], weights[weighty].astype(float), alphas)


class _Cornered(_Asymmetric):
    """A loss whose corner is rounded off, over the square of the mean of √|residual|."""

    is_rowwise = False

    @abstractmethod
    def loss(self, widths: np.ndarray) -> Loss: ...

    def check(self, data: Dataset) -> None:
        super().check(data)
        if (total := _total_weight(data)) < LEAST_TOTAL:
            raise XGBoostError(
                f"{self.params.name} needs weights that add up to 1e-06 or more, not {total:g}."
            )

    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        block_rows = self.dialect.mean_block_rows or data.n_rows
        totals = np.empty((-(-data.n_rows // block_rows), self.n_outputs(data)))
        widths, total_weight = np.empty(totals.shape[1], np.float32), _total_weight(data)

        def set_widths() -> None:
            widths[:] = np.square(add_in_order(totals) / total_weight)

        add = runner(losses.add_root_errors(problem, block_rows, totals), totals.size, n_threads)
        return [add, set_widths, pointwise_step(problem, self.loss(widths), n_threads)]


def _total_weight(data: Dataset) -> float:
    return data.n_rows if data.weights is None else float(add_in_order(data.weights))


class Absolute(_Cornered):
    default_metric = "mae"

    def loss(self, widths: np.ndarray) -> Loss:
        return losses.Absolute(widths)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        if self.dialect.fits_intercepts_to_losses:
            return self.label_quantiles(data, np.array([0.5], np.float32))
        mean = self.label_mean(data)
        return mean + self.newton_step(data, randomness, mean)


class Quantile(_Cornered):
    default_metric = "quantile"
    alpha_name = "quantile_alpha"

    def loss(self, widths: np.ndarray) -> Loss:
        return losses.Quantile(widths, self.alphas)

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        return self.label_quantiles(data, self.alphas)

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        """Each quantile is fitted by itself, so they can cross. From 3.4 they are put in order."""
        if self.dialect.smooths_quantiles and margins.shape[1] > 1:
            margins.sort(axis=1)
        return margins


class Expectile(_Asymmetric):
    default_metric = "expectile"
    alpha_name = "expectile_alpha"
    output_kernel = losses.apply_expectiles

    def steps(
        self, problem: Problem, data: Dataset, randomness: Randomness, n_threads: int
    ) -> list[Step]:
        scratch = np.empty((n_threads, len(self.alphas) + _CACHE_LINE), np.float32)
        job = losses.expectile_gradients(problem, self.alphas, scratch)
        return [runner(job, problem.n_tasks, n_threads)]

    def estimate_base_score(self, data: Dataset, randomness: Randomness) -> np.ndarray:
        """Take one Newton step from the mean for each α, and let none fall below the one before."""
        mean = self.label_mean(data)
        residuals = mean - labels_of(data)
        weights = 1 if data.weights is None else data.weights[:, None]
        prices = np.where(residuals < 0, self.alphas, 1 - self.alphas)
        steps = self.unpenalised_step(prices * residuals * weights, prices * weights, data)
        return np.maximum.accumulate(mean + steps)

    def base_margin(self, base_score: np.ndarray) -> np.ndarray:
        """Undo `predict`, by the inverse of softplus."""
        gaps = np.maximum(np.diff(base_score) - losses.LEAST_GAP, losses.LEAST_GAP)
        return np.append(base_score[0], gaps + logf(-applied(apply_expm1, -gaps)))
