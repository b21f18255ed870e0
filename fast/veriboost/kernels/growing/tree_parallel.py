"""Growing one whole tree in each task, with jobs that each thread has for itself."""

import numpy as np

from veriboost.kernels.growing.state import GrowingTree
from veriboost.native.job_slot import FAILED
from veriboost.native.kernel import kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import copy, run_task

THE_OUTPUT = -1  # stands for the task that has the output's number


class Round(Record):
    """For each output: what was drawn for its tree, and then that tree."""

    choices: np.ndarray  # ROW_CHOICE
    feature_sets: np.ndarray
    n_nodes: np.ndarray
    nodes: np.ndarray
    split_categories: np.ndarray


@kernel
def run_program(output: int, thread: int, job_slot: np.ndarray, programs: np.ndarray) -> None:
    """Run this thread's lines in turn. Each is a job's entry, its arguments, and one task."""
    lines = programs[thread]
    for i in range(len(lines)):
        task = output if lines[i, 2] == THE_OUTPUT else lines[i, 2]
        if run_task(lines[i, 0], lines[i, 1], task, 0):
            job_slot[FAILED] = 1


@kernel
def take_draws(
    output: int, _thread: int, round_: Round, tree: GrowingTree, choices: np.ndarray
) -> None:
    choices[0] = round_.choices[output]
    copy(round_.feature_sets[output], tree.feature_sets[0])


@kernel
def keep_tree(output: int, _thread: int, round_: Round, tree: GrowingTree) -> None:
    n_nodes = round_.n_nodes[output] = tree.progress[0].n_nodes
    copy(tree.nodes[:n_nodes], round_.nodes[output])
    for node in range(n_nodes):
        if tree.nodes[node].categorical:
            copy(tree.split_categories[node], round_.split_categories[output][node])
