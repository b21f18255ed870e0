"""The rows' margins in the course of a training, added up in float32 as xgboost does."""

import numpy as np

from ...models import Tree
from ..inputs import AuditInputs
from ..objectives import objective_of
from ..rounded import TINY, UNIT, Rounded, bound, given, size
from .row_kernels import leaf_values
from .rows import route


def starting_margins(inputs: AuditInputs, bounded: bool) -> Rounded:
    """Return each row's margins before the first tree."""
    if inputs.data.base_margin is not None:
        return given(inputs.data.base_margin, bounded)
    stored, rows = inputs.model.intercept[None], (len(inputs.data), 1)
    error = UNIT * size(stored) * inputs.dialect.foreign if bounded else None
    with np.errstate(all="ignore"):
        intercept = Rounded(stored.astype(np.float32), error)
        start = objective_of(inputs).link.to_margin(intercept, inputs.dialect)
    return Rounded(np.tile(start.value, rows), np.tile(bound(start), rows) if bounded else None)


class Margins:
    """The sum of the trees so far. If their weights can change, it is made anew when they do."""

    def __init__(self, inputs: AuditInputs, bounded: bool) -> None:
        self._inputs, self._bounded = inputs, bounded
        self._sum, self._scales = starting_margins(inputs, bounded), np.empty(0, np.float32)
        self._trees: list[Tree] = []
        self._leaves: dict[int, np.ndarray] = {}  # of each row, by tree, while they may be needed

    def append(self, tree: Tree, leaves: np.ndarray | None = None) -> None:
        """Take in the next tree. Without `leaves`, the rows go by their values."""
        if leaves is None:
            leaves = route(self._inputs.model, tree, self._inputs.data.features, tree.threshold)
        if self._inputs.has_dropout:
            leaves = leaves.astype(np.min_scalar_type(len(tree.left)))
        self._leaves[len(self._trees)] = leaves
        self._trees.append(tree)

    def under(self, scales: np.ndarray) -> Rounded:
        """Return the margins with these weights for the trees. A later call may overwrite them."""
        done = len(self._scales)
        if not np.array_equal(scales[:done], self._scales):
            self._sum, done = starting_margins(self._inputs, self._bounded), 0
        for index in range(done, len(scales)):
            leaves = self._leaves[index] if self._inputs.has_dropout else self._leaves.pop(index)
            for component in self._trees[index].components if scales[index] else ():
                self._add(component, scales[index], leaves)
        self._scales = scales
        return self._sum

    @np.errstate(all="ignore")
    def _add(self, tree: Tree, scale: np.float32, leaves: np.ndarray) -> None:
        margins = self._sum
        steps = leaf_values(tree.value.astype(np.float32) * scale, leaves)
        margins.value[:, tree.output] += steps
        if margins.error is not None and self._inputs.dialect.foreign:
            # Every xgboost makes these same additions. Another library may have rounded the leaf
            # only to store it, and both it and we round the sum.
            rounded = size(steps) + 2 * size(margins.value[:, tree.output])
            margins.error[:, tree.output] += UNIT * rounded + TINY
