"""The weights and the gain of a node with vector leaves, with a line for each output."""

from ..auditing.derivation import TreeStatistics
from ..document import Block, Equation, Table
from ..models.model import number
from .formulas import figure
from .node import NodeDetails


def _label(stats: TreeStatistics, of_splits: bool) -> str:
    return "mixture" if of_splits and stats.inputs.projects else "output"


def weight(details: NodeDetails) -> list[Block]:
    """List each output's sums and weight and, at a leaf, its value."""
    stats, node, is_split = details.stats, details.node, details.chosen is not None
    inputs, rules, label = stats.inputs, stats.rules, _label(stats, is_split)
    shrunk = "sign(G) * max(|G| - alpha, 0)" if rules.reg_alpha else "G"
    text = f"Each {label} has its own weight, w = -{shrunk} / (H + lambda), with lambda = "
    text += (
        number(rules.reg_lambda)
        + f" and alpha = {number(rules.reg_alpha)}" * bool(rules.reg_alpha)
        + "."
    )
    if inputs.params["max_delta_step"] or inputs.directions.any():
        text += " It is kept within max_delta_step and the limits of any monotone constraint."
    if rules.least_hessian:
        text += " In this release it is 0 where H is below min_child_weight."
    header, rows = [label, "G", "H", "w"], []
    for part in stats.split_parts if is_split else stats.leaf_parts:
        numbers = *part.sums[node, :2], part.weights.value[node], part.values.value[node]
        rows.append([str(part.tree.output), *map(figure, numbers[: 3 if is_split else 4])])
    if not is_split:
        header.append("leaf")
        text += f" Its leaf is {number(inputs.step)} * w."
    return [text, Table(header, rows, numeric=range(len(header)))]


def gain(details: NodeDetails) -> list[Block]:
    """List what the split gains for each output, and add that up."""
    stats, node, label = details.stats, details.node, _label(details.stats, of_splits=True)
    text = f"Each {label} gains S(left) + S(right) - S(parent), where a score S is "
    if stats.rules.has_linear_scores:
        text += "-w * G, with G moved towards 0 by alpha."
    else:
        text += "-(2 * G * w + (H + lambda) * w^2 + 2 * alpha * |w|)."
    if stats.inputs.directions[stats.tree.feature[node]]:
        text += " Two weights that would go against the constraint are pooled into one."
    rows = []
    for part in stats.split_parts:
        numbers = *part.sums[stats.tree.children[node], :2].ravel(), part.gains.value[node]
        rows.append([str(part.tree.output), *map(figure, numbers)])
    table = Table([label, "G left", "H left", "G right", "H right", "gain"], rows, numeric=range(6))
    total = Equation("gain", [f"the sum over the {label}s", figure(stats.gains.value[node])])
    return [text, table, total]
