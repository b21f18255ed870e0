"""Row sampling under `sampling_method="gradient_based"`, which needs all rows' sizes first."""

import numpy as np

from veriboost.kernels.growing.gradient_based import GradientCoins, measure_rows, toss_coins
from veriboost.kernels.growing.rows import RowSample
from veriboost.kernels.random import distributions_of
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.dialects import Dialect

_LEAST_THRESHOLD = np.float32(1e-6)
_LARGEST = np.finfo(np.float32).max


class GradientSampler:
    """The jobs that decide on each row, before `take_rows` copies the gradients by its `coins`."""

    def __init__(self, sample: RowSample, dialect: Dialect) -> None:
        sizes, factors = np.empty((2, len(sample.kept)), np.float32)
        self.coins = GradientCoins(
            sizes, factors, distributions_of(dialect), dialect.skips_certain_rows
        )
        self._sample = sample
        self._measure, self._toss = (job(sample, self.coins) for job in (measure_rows, toss_coins))

    def toss(self, pool: ThreadPool) -> None:
        choice, sizes, n_tasks = self._sample.choice, self.coins.sizes, len(self._sample.ranges)
        pool.run(self._measure, n_tasks)
        n_wanted = int(np.float32(len(sizes)) * np.float32(choice["subsample"][0]))
        with np.errstate(all="ignore"):
            choice["threshold"] = max(_threshold(np.sort(sizes), n_wanted), _LEAST_THRESHOLD)
        pool.run(self._toss, n_tasks)


def _threshold(sizes: np.ndarray, n_wanted: int) -> np.float32:
    """Find the u at which the chances min(size / u, 1) add up to `n_wanted`. `sizes` rise.

    The sums are float32, so only xgboost's own bisection is sure to end at the same u.
    Reference: `extensions.gradient_sampling.certain_size`.
    """
    totals, low, high = sizes.cumsum(), 0, len(sizes) - 1
    while low <= high:
        middle = (low + high) // 2
        n_uncertain = np.float32(n_wanted) - np.float32(len(sizes) - 1 - middle)
        threshold = totals[middle] / n_uncertain if n_uncertain > 0 else np.float32(np.inf)
        if threshold <= sizes[middle] and n_uncertain > 0:
            high = middle - 1
        elif threshold <= (sizes[middle + 1] if middle + 1 < len(sizes) else _LARGEST):
            return threshold
        else:
            low = middle + 1
    return totals[-1] / np.float32(n_wanted) if n_wanted else _LARGEST
