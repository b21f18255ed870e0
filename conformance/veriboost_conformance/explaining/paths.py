"""Follow one row through the trees, as prediction does."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..auditing.derivation.rows import route
from ..auditing.inputs import AuditInputs
from ..predicting import first_margins, link_of


@dataclass(frozen=True, eq=False)
class RowPath:
    """The leaves that one row reaches, and its margins along the way."""

    inputs: AuditInputs
    row: int
    scales: np.ndarray | None = None  # for the first trees, in place of the stored weights

    @cached_property
    def leaves(self) -> list[int]:
        model, values = self.inputs.model, self.inputs.data.features[[self.row]]
        return [int(route(model, tree, values, tree.threshold)[0]) for tree in model.trees]

    @cached_property
    def margins(self) -> np.ndarray:
        """By tree and output: the margins before each tree, and last those after them all."""
        model, start = self.inputs.model, first_margins(self.inputs)[self.row]
        steps = np.zeros((len(model.trees) + 1, len(start)), start.dtype)
        steps[0] = start
        with np.errstate(all="ignore"):
            for index, scale in enumerate(model.scales if self.scales is None else self.scales):
                for own in model.trees[index].components:
                    steps[index + 1, own.output] = own.value[self.leaves[index]] * float(scale)
            return np.cumsum(steps, axis=0)

    def predicted(self, n_trees: int) -> list[float]:
        """Return the prediction of the first trees."""
        margins = self.margins[[n_trees]]
        with np.errstate(all="ignore"):
            return link_of(self.inputs).predict(margins)[0].astype(margins.dtype).tolist()
