"""Follow one row through the trees, as prediction does."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy.special import expit, softmax
from veriboost.probe import cached_property

from ..auditing.derivation.replay import starting_margins
from ..auditing.inputs.audit_inputs import AuditInputs
from ..auditing.objectives.objective import LossInfo
from ..auditing.objectives.table import OBJECTIVES
from ..auditing.relatives.replay import starting_margins as relative_margins
from ..errors import InputError
from ..models.model import LEAF, Model, Tree, number

# From a row's margins to its prediction, in words and in numbers.
_UNCHANGED = "the margin itself", lambda margins: margins
_LINKS = {
    ("binary:logistic", "reg:logistic"): ("1 / (1 + exp(-margin))", expit),
    ("multi:softprob",): ("the softmax of the margins", softmax),
    ("multi:softmax",): ("the class of the largest margin", np.argmax),
    ("binary:hinge",): ("1 if the margin is above 0, else 0", lambda margins: margins > 0),
    ("count:poisson", "reg:gamma", "reg:tweedie", "survival:cox", "survival:aft"): (
        "exp(margin)",
        np.exp,
    ),
    ("reg:quantileerror",): ("the margins, in rising order", np.sort),
    ("reg:expectileerror",): (
        "the first margin, with 1e-6 + log(1 + exp(margin)) added for each further one",
        lambda margins: np.cumsum([margins[0], *(1e-6 + np.logaddexp(0, margins[1:]))]),
    ),
}


@dataclass(frozen=True, eq=False)
class RowPath:
    inputs: AuditInputs
    row: int

    @cached_property
    def leaves(self) -> list[int]:
        return [self._leaf(tree) for tree in self.inputs.model.trees]

    @cached_property
    def margins(self) -> np.ndarray:
        """By tree and output: the margins before each tree, and last those after them all."""
        model = self.inputs.model
        if model.objective not in OBJECTIVES:
            raise InputError(f"The objective {model.objective} is unknown, and so is its link.")
        if self.inputs.relative:
            start = relative_margins(self.inputs)[self.row]
        else:
            start = starting_margins(LossInfo.of(self.inputs, bounded=False)).value[self.row]
        steps = np.zeros((len(model.trees) + 1, len(start)), start.dtype)
        steps[0] = start
        with np.errstate(all="ignore"):
            for index, (tree, leaf) in enumerate(zip(model.trees, self.leaves, strict=True)):
                steps[index + 1, tree.output] = tree.value[leaf] * tree.scale
            return np.cumsum(steps, axis=0)

    def _leaf(self, tree: Tree) -> int:
        values, node = self.inputs.data.features[self.row], 0
        while tree.left[node] != LEAF:
            value, threshold = values[tree.feature[node]], tree.threshold[node]
            if np.isnan(value):
                left = tree.default_left[node]
            elif node in tree.categories:
                left = value not in tree.categories[node]
            else:
                left = (
                    value <= threshold if self.inputs.model.equal_goes_left else value < threshold
                )
            node = int(tree.left[node] if left else tree.right[node])
        return node


def link_in_words(inputs: AuditInputs) -> str:
    return _link(inputs)[0]


def predicted(inputs: AuditInputs, margins: np.ndarray) -> list[float]:
    with np.errstate(all="ignore"):
        return np.ravel(_link(inputs)[1](margins)).astype(margins.dtype).tolist()


def _link(inputs: AuditInputs) -> tuple:
    if inputs.model.objective == "reg:quantileerror" and inputs.dialect.refits_quantile_leaves:
        return _UNCHANGED
    return next((v for names, v in _LINKS.items() if inputs.model.objective in names), _UNCHANGED)


def conditions(model: Model, tree: Tree, node: int) -> list[tuple[int, str]]:
    """Return the splits above a node, root first, each with what a row needs to get past it."""
    line = tree.line_to(node)
    return [
        (parent, _condition(model, tree, parent, child == tree.left[parent]))
        for parent, child in pairwise(line)
    ]


def _condition(model: Model, tree: Tree, node: int, left: bool) -> str:
    feature = int(tree.feature[node])
    if node in tree.categories:
        test = f"{'not in' if left else 'in'} {model.categories(feature, tree.categories[node])}"
    else:
        signs = ("<=", ">") if model.equal_goes_left else ("<", ">=")
        test = f"{signs[not left]} {number(tree.threshold[node])}"
    alternative = ", or missing" if tree.default_left[node] == left else ""
    return f"{model.feature_label(feature)} {test}{alternative}"
