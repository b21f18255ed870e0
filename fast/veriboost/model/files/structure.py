"""The shape of a document's trees, proved sound because other kernels check no index themselves."""

import numpy as np

from veriboost.kernels import model_files
from veriboost.model.batches import boundaries
from veriboost.model.files.tree_fields import TreeFields
from veriboost.model.tree import NO_NODE
from veriboost.settings.values import INT32_MAX

_PROBLEMS = {
    model_files.OUTSIDE: "has a child outside the tree's {size} nodes",
    model_files.CIRCULAR: "has itself or an earlier node as a child",
    model_files.APART: "has a right child that is not left + 1",
    model_files.UNKNOWN_FEATURE: "splits on a feature beyond the model's {n_features}",
    model_files.TWO_PARENTS: "has two parents",
    model_files.NO_PARENT: "has no parent and is not marked as deleted",
}
_NO_INDEX = -2  # stands for a number that does not fit 32 bits


def read_structure(
    trees: TreeFields, sizes: np.ndarray, nodes: np.ndarray, n_features: int
) -> None:
    """Fill in the nodes' children, parents and features."""
    left, right, feature = (
        _indices(trees.integers(key, sizes))
        for key in ("left_children", "right_children", "split_indices")
    )
    parents = _indices(trees.integers("parents", sizes).clip(0, INT32_MAX))
    nodes["left"], nodes["feature"], nodes["parent"] = left, feature, NO_NODE
    fault = np.array([model_files.SOUND, 0])
    model_files.link_nodes(nodes, boundaries(sizes), right, parents, n_features, fault).run()
    if (problem := _PROBLEMS.get(fault[0])) is not None:
        wrong = np.arange(len(nodes)) == fault[1]
        trees.refuse_nodes(sizes, wrong, problem.replace("{n_features}", str(n_features)))


def _indices(numbers: np.ndarray) -> np.ndarray:
    indices = numbers.astype(np.int32, copy=False)
    return indices if indices is numbers else np.where(indices == numbers, indices, _NO_INDEX)
