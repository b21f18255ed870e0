"""Find the number of threads on which a model's row samples were drawn, where they depend on it."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from ..compiling import compiled
from ..inputs import AuditInputs
from ..rounded import UNIT
from .gradient_sampling import GradientSample
from .replay import Diverged, replay
from .row_kernels import G, H
from .sampling import coin_flips_by_thread
from .statistics import TreeStatistics

MOST_THREADS = 256


def fitting_threads(inputs: AuditInputs) -> int | None:
    """Return the least number whose samples best suit the trees, or None if none suits the first.

    This only proposes: the checks decide. Several numbers can give one tree the same sample.
    """
    viable = np.arange(1, min(inputs.data.n_rows_in_all, MOST_THREADS) + 1)
    found = None
    with suppress(Diverged):
        for stats in replay(inputs, keeps_all_rows=True):
            sample = _sampler_by_threads(stats)
            fits = np.array([_fit(stats, sample(n)) for n in viable.tolist()])
            if fits.max() <= 1 / 2:
                break
            viable = viable[fits == fits.max()]
            found = int(viable[0])
            if len(viable) == 1:
                break
    return found


def _sampler_by_threads(stats: TreeStatistics) -> Callable[[int], np.ndarray]:
    """Return the function that gives each row's share in a tree's sums, on so many threads."""
    inputs, grown_from = stats.inputs, stats.grown_from
    if inputs.samples_by_gradient:
        return partial(GradientSample(inputs, grown_from.split_terms).factors, grown_from.row_seed)
    rate = inputs.params.real("subsample")
    return partial(coin_flips_by_thread, inputs.data, rate, grown_from.row_seed)


@np.errstate(all="ignore")
def _fit(stats: TreeStatistics, kept: np.ndarray) -> float:
    """Return the share of the leaves whose cover these rows give, plus 1 if the root's weight.

    The covers still tell under a wrong penalty, and the root under a wrong split.
    """
    tree, rules, terms = stats.tree, stats.rules, stats.grown_from.terms
    own = _leaf_sums(stats.partition.leaves, terms[:, G], terms[:, H], kept, len(tree.left))
    g, h = stats.inputs.data.allreduce(own)[tree.leaves].T
    weight = (
        -np.sign(g.sum()) * max(abs(g.sum()) - rules.reg_alpha, 0) / (h.sum() + rules.reg_lambda)
    )
    root_fits = tree.weight is not None and abs(tree.weight[0] - weight) < 16 * UNIT * abs(weight)
    return np.mean(abs(tree.cover[tree.leaves] - h) <= 16 * UNIT * h) + root_fits


@compiled()
def _leaf_sums(
    leaves: np.ndarray, g: np.ndarray, h: np.ndarray, kept: np.ndarray, n_nodes: int
) -> np.ndarray:
    sums = np.zeros((n_nodes, 2))
    for row, leaf in enumerate(leaves):
        sums[leaf, 0] += g[row] * kept[row]
        sums[leaf, 1] += h[row] * kept[row]
    return sums
