"""Tree-level parallelism: each task grows one output's whole tree, on its thread's own arrays."""

import numpy as np

from veriboost.kernels.growing.rows import ROW_CHOICE, RowSample
from veriboost.kernels.growing.state import NODE, GrowingTree
from veriboost.native.job_slot import FAILED
from veriboost.native.kernel import kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import copy, run_task

THE_OUTPUT = -1  # stands for the task that has the output's number


class Round(Record):
    """For each output: the samples that were drawn for its tree, and then that tree."""

    def __init__(self, n_outputs: int, like: GrowingTree) -> None:
        self.choices = np.empty(n_outputs, ROW_CHOICE)
        self.feature_sets = np.empty((n_outputs, like.feature_sets.shape[1]), np.int64)
        self.n_nodes = np.empty(n_outputs, np.int64)
        self.nodes = np.empty((n_outputs, len(like.nodes)), NODE)
        self.split_categories = np.empty((n_outputs, *like.split_categories.shape), np.int64)


@kernel
def run_program(output: int, thread: int, job_slot: np.ndarray, programs: np.ndarray) -> None:
    """Run this thread's lines in turn. Each is a job's entry, its arguments, and one task.

    Writes `job_slot` if one fails.
    """
    lines = programs[thread]
    for i in range(len(lines)):
        task = output if lines[i, 2] == THE_OUTPUT else lines[i, 2]
        if run_task(lines[i, 0], lines[i, 1], task, 0):
            job_slot[FAILED] = 1


@kernel
def take_draws(output: int, _thread: int, round_: Round, sample: RowSample) -> None:
    """Fetch an output's samples. Writes `sample.choice` and `sample.tree.feature_sets`."""
    sample.choice[0] = round_.choices[output]
    copy(round_.feature_sets[output], sample.tree.feature_sets[0])


@kernel
def keep_tree(output: int, _thread: int, round_: Round, tree: GrowingTree) -> None:
    """Copy a finished tree out, so that its arrays can serve the next. Writes `round_`."""
    n_nodes = round_.n_nodes[output] = tree.progress[0].n_nodes
    copy(tree.nodes[:n_nodes], round_.nodes[output])
    for node in range(n_nodes):
        if tree.nodes[node].categorical:
            copy(tree.split_categories[node], round_.split_categories[output][node])
