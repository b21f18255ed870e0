"""The weight and the gain, written out with one node's numbers in them."""

import numpy as np

from ..document import Block, Equation, Table
from ..models.model import number
from .node import NodeDetails


def figure(value: float) -> str:
    return f"{value + 0.0:.9g}"  # adding 0 takes the sign off -0


def _operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def _shrunk(details: NodeDetails, node: int) -> float:
    """Return T(G), which is G moved towards 0 by alpha."""
    g = details.sums(node)[0]
    return float(np.sign(g)) * max(abs(g) - details.stats.rules.reg_alpha, 0.0)


def _curvature(details: NodeDetails, node: int) -> str:
    return f"({figure(details.sums(node)[1])} + {number(details.stats.rules.reg_lambda)})"


def _free_weight(details: NodeDetails, node: int) -> float:
    h, rules = details.sums(node)[1], details.stats.rules
    return 0.0 if _is_light(details, node) else -_shrunk(details, node) / (h + rules.reg_lambda)


def _is_light(details: NodeDetails, node: int) -> bool:
    """Say whether H is too small for a node to have a weight or a score."""
    h = details.sums(node)[1]
    return h <= 0 or h < details.stats.rules.least_hessian


def _is_clipped(details: NodeDetails, node: int) -> bool:
    low, high, _ = details.stats.limits[node]
    return not low <= _free_weight(details, node) <= high


def weight(details: NodeDetails, with_leaf: bool = True) -> list[Block]:
    """Write out the node's weight and, at a leaf, its value."""
    node, stats = details.node, details.stats
    (g, h), alpha = details.sums(node), stats.rules.reg_alpha
    blocks: list[Block] = []
    if details.is_weightless(node):
        return [f"{stats.inputs.model.library} works out no weight for this root."]
    if h <= 0:
        blocks.append("H is not above 0, so the loss has no minimum to go to, and w = 0.")
    elif _is_light(details, node):
        blocks.append("H is below min_child_weight, so this release sets w = 0.")
    else:
        shrunk = _shrunk(details, node)
        if alpha:
            filled = f"{np.sign(g):.0f} * max({figure(abs(g))} - {number(alpha)}, 0)"
            steps = ["sign(G) * max(|G| - alpha, 0)", filled, figure(shrunk)]
            blocks.append(Equation("T(G)", steps))
        formula = f"-{'T(G)' if alpha else 'G'} / (H + lambda)"
        filled = f"{figure(-shrunk)} / {_curvature(details, node)}"
        blocks.append(Equation("w", [formula, filled, figure(_free_weight(details, node))]))
    w = figure(stats.weights.value[node])
    if _is_clipped(details, node):
        low, high, _ = stats.limits[node]
        rule = "max_delta_step" if low == -high else "A monotone constraint above this node"
        blocks.append(f"{rule} keeps it from {figure(low)} to {figure(high)}, so w = {w}.")
    if stats.tree.is_leaf(node) and with_leaf:
        shared = stats.inputs.params["num_parallel_tree"] > 1
        formula = "eta / num_parallel_tree * w" if shared else "eta * w"
        filled = f"{number(stats.inputs.step)} * {_operand(stats.weights.value[node])}"
        blocks.append(Equation("leaf", [formula, filled, figure(stats.values.value[node])]))
    return blocks


def gain(details: NodeDetails) -> list[Block]:
    """Write out the scores of the two children and the parent, and the gain that they give."""
    stats, node = details.stats, details.node
    rules, tree = stats.rules, stats.tree
    sides = {"left": tree.left[node], "right": tree.right[node], "parent": node}
    rows = [
        [name, str(own), f"{stats.counts[own]:,}", *map(figure, details.sums(own))]
        for name, own in sides.items()
    ]
    blocks: list[Block] = [Table(["", "node", "rows", "G", "H"], rows, numeric={1, 2, 3, 4})]
    omits_l1 = rules.score_alpha != rules.reg_alpha
    if omits_l1:
        slip = "takes -alpha / 2 for alpha in" if rules.score_alpha else "leaves alpha out of"
        blocks.append(f"This release {slip} a score once weights may be clipped.")
    weighed = omits_l1 or any(_is_clipped(details, own) for own in sides.values())
    write = _score_of_weight if weighed else _score_of_sums
    equations = [write(details, own, f"S({name})") for name, own in sides.items()]
    scores = [_operand(float(equation.steps[-1])) for equation in equations]
    total = stats.gains.value[node]
    formula, filled = "S(left) + S(right) - S(parent)", "{} + {} - {}".format(*scores)
    return [*blocks, *equations, Equation("gain", [formula, filled, figure(total)])]


def _score_of_sums(details: NodeDetails, node: int, name: str) -> Equation:
    if _is_light(details, node) or details.is_weightless(node):
        return Equation(name, ["0"])
    shrunk = _shrunk(details, node)
    formula = f"{'T(G)' if details.stats.rules.reg_alpha else 'G'}^2 / (H + lambda)"
    filled = f"{_operand(shrunk)}^2 / {_curvature(details, node)}"
    return Equation(name, [formula, filled, figure(-shrunk * _free_weight(details, node))])


def _score_of_weight(details: NodeDetails, node: int, name: str) -> Equation:
    """Write a score in its general form, which also holds for a weight that was clipped."""
    (g, h), rules = details.sums(node), details.stats.rules
    if _is_light(details, node):
        return Equation(name, ["0"])
    w = details.stats.weights.value[node]
    formula = "2 * G * w + (H + lambda) * w^2"
    filled = f"2 * {_operand(g)} * {_operand(w)} + {_curvature(details, node)} * {_operand(w)}^2"
    if rules.score_alpha:
        formula += " + 2 * alpha * |w|"
        filled += f" + 2 * {number(rules.score_alpha)} * {figure(abs(w))}"
    score = -(2 * g * w + (h + rules.reg_lambda) * w * w + 2 * rules.score_alpha * abs(w))
    return Equation(name, [f"-({formula})", f"-({filled})", figure(score)])
