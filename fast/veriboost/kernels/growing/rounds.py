"""Several boosting rounds in one call, with their trees kept until Python collects them."""

import numpy as np

from veriboost.kernels.growing.rows import ROW_CHOICE, RowSample
from veriboost.kernels.growing.state import NODE, GrowingTree
from veriboost.native.kernel import kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import copy
from veriboost.native.programs import Call


class Rounds(Record):
    """The trees of up to `capacity` rounds, by round and output, and the samples of the latest."""

    def __init__(self, capacity: int, n_outputs: int, like: GrowingTree) -> None:
        shape = capacity, n_outputs
        self.count = np.zeros(1, np.int64)  # of the rounds that have ended
        self.n_nodes = np.empty(shape, np.int64)
        self.nodes = np.empty((*shape, len(like.nodes)), NODE)
        self.split_categories = np.empty((*shape, *like.split_categories.shape), np.int64)
        self.choices = np.empty(n_outputs, ROW_CHOICE)
        self.feature_sets = np.empty((n_outputs, like.feature_sets.shape[1]), np.int64)


@kernel
def run_rounds(
    n_rounds: int,
    _thread: int,
    count: np.ndarray,
    gradients: Call,
    diverged: np.ndarray,
    trees: Call,
) -> None:
    """Find the gradients and grow the trees, until the rounds end or a gradient is not finite.

    Writes `count`, and all that the two jobs write.
    """
    count[0] = 0
    while count[0] < n_rounds:
        gradients.run(0, 0)
        if diverged[0]:
            return
        trees.run(0, 0)
        count[0] += 1


@kernel
def keep_draws(output: int, _thread: int, rounds: Rounds, sample: RowSample) -> None:
    """Put aside the samples that were just drawn for an output. Writes `rounds`."""
    rounds.choices[output] = sample.choice[0]
    copy(sample.tree.feature_sets[0], rounds.feature_sets[output])


@kernel
def take_draws(output: int, _thread: int, rounds: Rounds, sample: RowSample) -> None:
    """Fetch an output's samples. Writes `sample.choice` and `sample.tree.feature_sets`."""
    sample.choice[0] = rounds.choices[output]
    copy(rounds.feature_sets[output], sample.tree.feature_sets[0])


@kernel
def keep_tree(output: int, _thread: int, rounds: Rounds, tree: GrowingTree) -> None:
    """Copy a finished tree out, so that its arrays can serve the next. Writes `rounds`."""
    place = rounds.count[0], output
    n_nodes = rounds.n_nodes[place] = tree.progress[0].n_nodes
    copy(tree.nodes[:n_nodes], rounds.nodes[place])
    for node in range(n_nodes):
        if tree.nodes[node].categorical:
            copy(tree.split_categories[node], rounds.split_categories[place][node])
