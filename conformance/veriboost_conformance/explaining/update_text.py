"""What an update did to one node, in words."""

from ..auditing.derivation.updating import ABSENT, UpdatedStatistics
from ..document import Block, Section
from ..models.model import number
from . import formulas
from .node import NodeDetails


def sections(details: NodeDetails, stats: UpdatedStatistics, rows: Section) -> list[Section]:
    """Say what the node was, and work out those of its numbers that are new."""
    found = [Section("Update", _history(stats, details.node))]
    if stats.refreshes:
        is_new = stats.inputs.params["refresh_leaf"]
        found += [rows, Section("Weight", formulas.weight(details, with_leaf=is_new))]
        found += [Section("Gain", formulas.gain(details))] if details.chosen else []
    return found


def _history(stats: UpdatedStatistics, node: int) -> list[Block]:
    inputs, origin, original = stats.inputs, stats.origins[node], stats.original
    if origin == ABSENT:
        return ["xgb_model has no node in this place, and an update adds none."]
    text = [f"In xgb_model this node is {inputs.model.describe_node(original, origin)}."]
    if stats.refreshes:
        text.append("refresh works out its cover, its weight and any gain anew, on this data.")
    else:
        text.append("prune changes no cover, weight or gain.")
    if stats.tree.is_leaf(node) and not stats.was_a_leaf[node]:
        verb = "leads to" if stats.may_be_a_leaf[node] else "does NOT lead to"
        text.append(
            f"It is a leaf now, which pruning at gamma = {inputs.params['gamma']} and max_depth = "
            f"{inputs.params['max_depth']} {verb}. "
            f"Such a leaf is {number(inputs.step)} times its weight."
        )
    elif stats.tree.is_leaf(node) and not (stats.refreshes and inputs.params["refresh_leaf"]):
        text.append("The leaf keeps its value.")
    return [" ".join(text)]
