"""How two nodes come to differ, where each follows from the same data."""

import numpy as np

from ..auditing.derivation import TreeStatistics
from ..auditing.derivation.statistics import Round
from ..report import Cause
from .differences import NUMBERS, NodeDifference
from .names import counterpart
from .sides import Side

_TIE_STEP = "Neither split fits the training data better. See how far new rows' predictions move."
_SAMPLE_STEP = "To get one model, train with the same seed and the rows in the same order."
_CUTS_STEP = "To get one model, train with the same tree_method and max_bin, on one order of rows."
OTHER_ROWS = Cause(
    "sample", "Another sample: the two trees were fitted to other rows.", _SAMPLE_STEP
)
OTHER_DROPS = Cause(
    "sample",
    "Another sample: the two trainings dropped or weighed their trees otherwise.",
    _SAMPLE_STEP,
)
ROUNDING = Cause(
    "rounding",
    "Rounding: every split is the same, and every number lies within the bound on its error.",
    "None is needed, unless you require the same bits.",
)


class _Node:
    """One model's node at the place where they part."""

    def __init__(self, owner: str, stats: TreeStatistics, node: int) -> None:
        self.owner, self.stats, self.id = owner, stats, node
        self.is_leaf = stats.tree.is_leaf(node)


def freedom_used(first: Side, second: Side, difference: NodeDifference | None) -> Cause | None:
    """Return the sample, cut or tie by which two nodes differ. For numbers, rounding is left."""
    if difference is None:
        return ROUNDING
    if difference.field == "scale":
        return OTHER_DROPS
    a = _Node(first.name, first.statistics(difference.tree), difference.node_a)
    b = _Node(second.name, second.statistics(difference.tree), difference.node_b)
    if cause := _other_draws(a.stats.grown_from.round, b.stats.grown_from.round):
        return cause
    if (a.stats.grown_from.kept != b.stats.grown_from.kept).any():
        return OTHER_ROWS
    if difference.field in NUMBERS:
        return ROUNDING
    tied = not a.is_leaf and not b.is_leaf and _gains_agree(a, b)
    # A foreign model's cuts are only known in part, so a tie says more.
    foreign = first.inputs.dialect.foreign or second.inputs.dialect.foreign
    if not (tied and foreign) and (cause := _out_of_reach(a, b) or _out_of_reach(b, a)):
        return cause
    gain = a.stats.gains.value[a.id]
    return tie(difference, f"each split gains {gain:.7g}, within rounding") if tied else None


def _other_draws(a: Round | None, b: Round | None) -> Cause | None:
    if a and b and not np.array_equal(a.scales.during, b.scales.during):
        return OTHER_DROPS
    if (
        a
        and b
        and a.basis is not None
        and b.basis is not None
        and not np.array_equal(a.basis, b.basis)
    ):
        message = "Another sample: the two trees were grown on other projections of the gradients."
        return Cause("sample", message, _SAMPLE_STEP)
    return None


def tie(difference: NodeDifference, clause: str) -> Cause:
    message = f"A tie: in tree {difference.tree}, node {difference.node_a}, {clause}."
    return Cause("tie", message, _TIE_STEP)


def _out_of_reach(own: _Node, other: _Node) -> Cause | None:
    """Say why one model's split was not open to the other."""
    if own.is_leaf:
        return None
    model, tree, stats = own.stats.inputs.model, own.stats.tree, other.stats
    label, test = model.feature_label(tree.feature[own.id]), tree.test(own.id)
    feature = counterpart(int(tree.feature[own.id]), model, stats.inputs.model)
    if feature is None:
        return Cause("columns", f"The {own.owner} model splits on {label}.")
    if not stats.allowed[other.id].any():  # it did not search the node
        return None
    if not stats.sampled[other.id, feature]:
        message = f"Another sample: the {other.owner} model did not draw {label}."
        return Cause("sample", message, _SAMPLE_STEP)
    if isinstance(test, tuple):
        return None
    if stats.inputs.method == "exact":
        has_cut = own.stats.inputs.method == "exact"
    else:
        has_cut = stats.grown_from.cuts.includes(feature, test)
    message = (
        f"Other cuts: the {other.owner} model could not split {label} where the {own.owner} does."
    )
    return None if has_cut else Cause("cuts", message, _CUTS_STEP)


def _gains_agree(a: _Node, b: _Node) -> bool:
    (one, its_bound), (other, bound) = (node.stats.gains.at(node.id) for node in (a, b))
    return abs(one - other) <= its_bound + bound
