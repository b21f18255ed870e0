"""Gradient-based sampling: a row's chance grows with the size of its gradients.

A row that is kept has its gradients divided by its chance, so that every sum stays unbiased.
"""

import numpy as np

from veriboost.kernels.growing.rows import Coins, RowSample, advance, next_state
from veriboost.kernels.random import Distributions
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import view, where

_HESSIAN_SHARE = np.float32(0.1)
_ZERO, _ONE = np.float32(0), np.float32(1)


class GradientCoins(Coins):
    """Coins that favour large gradients, by the threshold of the sample's `choice`.

    Reference: `extensions.gradient_sampling.reweighted`.
    """

    sizes: np.ndarray  # float32 by row
    factors: np.ndarray  # float32 by row: 1 over the chance, or 0 for a row left out
    distributions: Distributions
    skips_certain_rows: bool

    @inlined
    def take(self, sample: RowSample, task: int, source: np.ndarray, target: np.ndarray) -> None:
        for row in range(sample.ranges[task, 0], sample.ranges[task, 1]):
            factor = self.factors[row]
            target[2 * row] = where(factor > 0, source[2 * row] * factor, _ZERO)
            target[2 * row + 1] = where(factor > 0, source[2 * row + 1] * factor, _ZERO)


@kernel
def measure_rows(task: int, thread: int, sample: RowSample, coins: GradientCoins) -> None:
    """Find √(g² + 0.1h²) for one range of rows, over all targets. Writes `coins.sizes`.

    Reference: `extensions.gradient_sampling.row_size`.
    """
    start, stop = sample.ranges[task, 0], sample.ranges[task, 1]
    sizes = coins.sizes[start:stop]
    for target in range(sample.tree.leaves.n_targets):
        pairs = view(sample.gradients[sample.choice[0].output + target][start:stop], np.float32)
        for i in range(len(sizes)):
            g, h = pairs[2 * i], pairs[2 * i + 1]
            sizes[i] = (sizes[i] if target else _ZERO) + (g * g + _HESSIAN_SHARE * (h * h))
    for i in range(len(sizes)):
        sizes[i] = np.sqrt(sizes[i])


@kernel
def toss_coins(task: int, thread: int, sample: RowSample, coins: GradientCoins) -> None:
    """Decide on one range of rows. Writes `coins.factors`.

    Reference: `extensions.gradient_sampling.keep_chances`.
    """
    choice, pairs = sample.choice[0], sample.gradients[sample.choice[0].output]
    state = advance(choice.state, sample.ranges[task, 2])
    for row in range(sample.ranges[task, 0], sample.ranges[task, 1]):
        chance, following = coins.sizes[row] / choice.threshold, next_state(state)
        is_kept = (chance > 0) & (coins.distributions.row_uniform(following) <= chance)
        factor = where(chance >= 1, _ONE, where(is_kept, _ONE / chance, _ZERO))
        if coins.skips_certain_rows and (chance >= 1 or pairs[row, 0] == pairs[row, 1] == 0):
            factor, following = _ONE, state
        coins.factors[row], state = factor, following
