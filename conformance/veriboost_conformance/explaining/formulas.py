"""The weight and the gain, written out with one node's numbers in them."""

import numpy as np

from ..auditing.derivation.split_kernels import GAIN
from ..document import Block, Equation, Table
from ..models.model import number
from .node import Study


def figure(value: float) -> str:
    return f"{value + 0.0:.9g}"  # adding 0 takes the sign off -0


def _operand(value: float) -> str:
    return f"({figure(value)})" if value < 0 else figure(value)


def _shrunk(study: Study, node: int) -> float:
    """T(G)."""
    g = study.sums(node)[0]
    return float(np.sign(g)) * max(abs(g) - study.evidence.rules.reg_alpha, 0.0)


def _curvature(study: Study, node: int) -> str:
    return f"({figure(study.sums(node)[1])} + {number(study.evidence.rules.reg_lambda)})"


def _free_weight(study: Study, node: int) -> float:
    h = study.sums(node)[1]
    return -_shrunk(study, node) / (h + study.evidence.rules.reg_lambda) if h > 0 else 0.0


def _is_clipped(study: Study, node: int) -> bool:
    low, high, _ = study.evidence.limits[node]
    return not low <= _free_weight(study, node) <= high


def weight(study: Study) -> list[Block]:
    node, evidence = study.node, study.evidence
    (g, h), alpha = study.sums(node), evidence.rules.reg_alpha
    blocks: list[Block] = []
    if study.is_weightless(node):
        return [f"{evidence.case.model.library} works out no weight for this root."]
    if h <= 0:
        blocks.append("H is not above 0, so the loss has no minimum to go to, and w = 0.")
    else:
        shrunk = _shrunk(study, node)
        if alpha:
            filled = f"{np.sign(g):.0f} * max({figure(abs(g))} - {number(alpha)}, 0)"
            steps = ["sign(G) * max(|G| - alpha, 0)", filled, figure(shrunk)]
            blocks.append(Equation("T(G)", steps))
        formula = f"-{'T(G)' if alpha else 'G'} / (H + lambda)"
        filled = f"{figure(-shrunk)} / {_curvature(study, node)}"
        blocks.append(Equation("w", [formula, filled, figure(_free_weight(study, node))]))
    w = figure(evidence.weights[0][node])
    if _is_clipped(study, node):
        low, high, _ = evidence.limits[node]
        rule = "max_delta_step" if low == -high else "A monotone constraint above this node"
        blocks.append(f"{rule} keeps it from {figure(low)} to {figure(high)}, so w = {w}.")
    if study.is_leaf:
        shared = evidence.case.params["num_parallel_tree"] > 1
        formula = "eta / num_parallel_tree * w" if shared else "eta * w"
        filled = f"{number(evidence.case.step)} * {_operand(evidence.weights[0][node])}"
        blocks.append(Equation("leaf", [formula, filled, figure(evidence.values[0][node])]))
    return blocks


def gain(study: Study) -> list[Block]:
    evidence, node = study.evidence, study.node
    rules, tree = evidence.rules, evidence.tree
    sides = {"left": tree.left[node], "right": tree.right[node], "parent": node}
    rows = [
        [name, str(own), f"{evidence.counts[own]:,}", *map(figure, study.sums(own))]
        for name, own in sides.items()
    ]
    blocks: list[Block] = [Table(["", "node", "rows", "G", "H"], rows, numeric={1, 2, 3, 4})]
    omits_l1 = rules.score_alpha != rules.reg_alpha
    if omits_l1:
        blocks.append("This release leaves alpha out of a score once weights may be clipped.")
    weighed = omits_l1 or any(_is_clipped(study, own) for own in sides.values())
    write = _score_of_weight if weighed else _score_of_sums
    equations = [write(study, own, f"S({name})") for name, own in sides.items()]
    scores = [_operand(float(equation.steps[-1])) for equation in equations]
    total = evidence.splits[node, GAIN]
    formula, filled = "S(left) + S(right) - S(parent)", "{} + {} - {}".format(*scores)
    return [*blocks, *equations, Equation("gain", [formula, filled, figure(total)])]


def _score_of_sums(study: Study, node: int, name: str) -> Equation:
    if study.sums(node)[1] <= 0 or study.is_weightless(node):
        return Equation(name, ["0"])
    shrunk = _shrunk(study, node)
    formula = f"{'T(G)' if study.evidence.rules.reg_alpha else 'G'}^2 / (H + lambda)"
    filled = f"{_operand(shrunk)}^2 / {_curvature(study, node)}"
    return Equation(name, [formula, filled, figure(-shrunk * _free_weight(study, node))])


def _score_of_weight(study: Study, node: int, name: str) -> Equation:
    """The general form, which also holds for a weight that was clipped."""
    (g, h), rules = study.sums(node), study.evidence.rules
    if h <= 0:
        return Equation(name, ["0"])
    w = study.evidence.weights[0][node]
    formula = "2 * G * w + (H + lambda) * w^2"
    filled = f"2 * {_operand(g)} * {_operand(w)} + {_curvature(study, node)} * {_operand(w)}^2"
    if rules.score_alpha:
        formula += " + 2 * alpha * |w|"
        filled += f" + 2 * {number(rules.score_alpha)} * {figure(abs(w))}"
    score = -(2 * g * w + (h + rules.reg_lambda) * w * w + 2 * rules.score_alpha * abs(w))
    return Equation(name, [f"-({formula})", f"-({filled})", figure(score)])
