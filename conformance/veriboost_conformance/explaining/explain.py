"""`explain`: from its arguments to a verdict on one node or one row."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..auditing import scope
from ..auditing.checks import check_any_build
from ..auditing.checks.end_state import end_findings
from ..auditing.checks.model import replay_any, tree_findings
from ..auditing.checks.numbers import number_findings
from ..auditing.checks.structure import model_findings
from ..auditing.derivation import Diverged, TreeStatistics
from ..auditing.inputs import AuditInputs
from ..auditing.reading.arguments import read_inputs
from ..auditing.verdict import run_audit
from ..errors import InputError
from ..report import Cause, Finding, Verdict
from . import node_text, row_text
from .node import NodeDetails, stored_numbers
from .paths import RowPath
from .results import NodeExplanation, Number, RowExplanation, Step

_OTHER_NODES = "Every other node: the intercept and earlier trees were taken as they are."
_SCALE = "The tree's DART weight, which the later rounds decide."
_NEW_ROW = Cause(
    "unlabelled",
    "The data has no labels, so the row was followed through the trees and nothing was checked.",
    "None is needed to read the prediction. To check the model, audit it on its training data.",
)
_TAKEN_OVER = Cause(
    "unchecked",
    "The tree was taken over from xgb_model, so this data does not give its numbers.",
    "Explain it with the data and the parameters of that model.",
)


def explain(
    model: Any,
    X: Any,
    y: Any = None,
    params: Any = None,
    *,
    tree: int | None = None,
    node: int | None = None,
    row: int | None = None,
    **keywords: Any,
) -> NodeExplanation | RowExplanation:
    """Derive the numbers of one `node` (by default the root) of a `tree`, or follow one `row`.

    Everything is numbered from 0. The other arguments are the audit's, with the keywords
    `sample_weight`, `base_margin`, `qid`, `label_bounds`, `missing`, `dialect` and `xgb_model`.
    Print the result to read the derivation. It is a report whose verdict covers that node, or that
    row's leaves and their trees' weights.
    New rows come without `y`. Their way is shown and nothing is checked, which is "inconclusive".
    """
    if (tree is None) == (row is None) or (tree is None and node is not None):
        raise InputError("Name what to explain: either a tree, with or without a node, or a row.")
    inputs = read_inputs(model, X, y, params, needs_labels=row is None, **keywords)
    return run_explain(inputs, tree, node, row)[0]


def run_explain(
    inputs: AuditInputs, tree: Any, node: Any, row: Any
) -> tuple[NodeExplanation | RowExplanation, NodeDetails | None]:
    """Return the explanation, and for a node the details that its HTML page draws."""
    if row is not None:
        return _explain_row(inputs, row), None
    tree = _checked_index(tree, "tree", len(inputs.model.trees), "the model")
    own = inputs.model.trees[tree]
    node = _checked_index(0 if node is None else node, "node", len(own.left), f"tree {tree}")
    if node not in own.nodes:
        raise InputError(f"Node {node} was pruned from tree {tree}.")
    return _explain_node(inputs, tree, node)


def _checked_index(index: Any, noun: str, count: int, owner: str) -> int:
    if not isinstance(index, Integral) or isinstance(index, bool):
        raise InputError(f"The {noun} must be a whole number, not {index!r}.")
    if not 0 <= int(index) < count:
        raise InputError(f"There is no {noun} {index}: {owner} has {count:,}, numbered from 0.")
    return int(index)


def node_details(inputs: AuditInputs, tree: int, node: int) -> NodeDetails | None:
    """Replay training up to a tree, if the audit can follow it that far."""
    details = _replayed_details(inputs, tree, node)
    if details and tree_findings(details.stats):
        return _replayed_details(_with_its_build(inputs, tree), tree, node)
    return details


def _with_its_build(inputs: AuditInputs, last_tree: int) -> AuditInputs:
    """Take the platform and threads that the model follows, as far as this tree."""
    return replace(check_any_build(inputs.up_to_tree(last_tree)).inputs, model=inputs.model)


def _replayed_details(inputs: AuditInputs, tree: int, node: int) -> NodeDetails | None:
    for stats in _replayed(inputs) if tree >= inputs.first_tree else ():
        if stats.index == tree:
            findings = [f for f in tree_findings(stats) if f.node == node]
            return NodeDetails(stats, node, findings)
    return None


def _explain_node(
    inputs: AuditInputs, tree: int, node: int
) -> tuple[NodeExplanation, NodeDetails | None]:
    details = node_details(inputs, tree, node)
    facts: dict[str, Any] = {"numbers": stored_numbers(inputs.model.trees[tree], node)}
    sections = [node_text.place(inputs.model, tree, node)]
    if details:
        g, h = details.sums(node)
        facts = {"numbers": details.numbers, "rows": details.rows, "splits": details.splits}
        facts |= {"gradient_sum": g, "hessian_sum": h}
        sections += node_text.derivation(details)
    sections.append(node_text.comparison(facts["numbers"]))
    findings = details.findings if details else []
    fields = _report_fields(inputs, findings, list(facts["numbers"].values()))
    if tree < inputs.first_tree and fields["verdict"] is Verdict.INCONCLUSIVE:
        fields["cause"] = _TAKEN_OVER
    if fields["verdict"] is Verdict.CONFORMS and inputs.has_unknown_columns:
        message = "The numbers follow, but the column samples, and so the rivals, are unknown."
        fields |= {"verdict": Verdict.INCONCLUSIVE, "cause": Cause("unchecked", message)}
    explanation = NodeExplanation(
        **fields,
        **facts,
        trees=1,
        nodes=1,
        not_checked=[_OTHER_NODES, *[_SCALE] * (inputs.model.trees[tree].scale != 1)],
        tree=tree,
        node=node,
        _sections=sections,
    )
    return explanation, details


def _explain_row(inputs: AuditInputs, row: Any) -> RowExplanation:
    path = RowPath(inputs, _checked_index(row, "row", len(inputs.data), "the data"))
    trees = inputs.model.trees
    leaves, findings = _leaves_of_row(inputs, path)
    if findings and (own := _with_its_build(inputs, len(trees) - 1)).dialect != inputs.dialect:
        return _explain_row(own, row)
    margins = path.margins
    steps = [
        Step(i, path.leaves[i], leaf, float(margins[i + 1, output]), output, trees[i].scale)
        for (i, output), leaf in leaves.items()
    ]
    prediction = path.predicted(len(trees))
    unchecked = ["The intercept, the choice of splits, and the leaves that this row misses."]
    if inputs.data.has_labels:
        own_leaves = [step.leaf for step in steps if step.tree >= inputs.first_tree]
        fields = _report_fields(inputs, findings, own_leaves)
        unchecked += ["The trees that were taken over from xgb_model."] * bool(inputs.first_tree)
    else:
        fields = {"verdict": Verdict.INCONCLUSIVE, "cause": _NEW_ROW, "notes": inputs.data.notes}
        unchecked = ["Whether any number of the model follows from its training data."]
    return RowExplanation(
        **fields,
        trees=len(trees),
        nodes=len(trees),
        not_checked=unchecked,
        row=path.row,
        start=margins[0].tolist(),
        steps=steps,
        margin=margins[-1].tolist(),
        prediction=prediction,
        _sections=row_text.sections(path, steps, prediction),
    )


def _leaves_of_row(
    inputs: AuditInputs, path: RowPath
) -> tuple[dict[tuple[int, int], Number], list[Finding]]:
    """Return what a row's leaves add, by tree and output, and what of that does not follow."""
    trees, findings = inputs.model.trees, []
    leaves = {
        (index, own.output): Number(float(own.value[path.leaves[index]]))
        for index, tree in enumerate(trees)
        for own in tree.components
    }
    for stats in _replayed(inputs):
        leaf = path.leaves[stats.index]
        for part in stats.leaf_parts:
            place = stats.index, part.tree.output
            leaves[place] = Number(leaves[place].stored, *part.values.at(leaf))
        findings += [f for f in number_findings(stats) if f.node == leaf]
        if stats.index == len(trees) - 1 and (last := stats.grown_from.round):
            findings += [f for f in end_findings(inputs, last) if f.check == "tree_weight"]
    return leaves, findings


def _replayed(inputs: AuditInputs) -> Iterator[TreeStatistics]:
    """Yield the statistics of as many trees as the audit can follow."""
    unknown_rows = not inputs.data.has_labels or (inputs.samples_rows and not inputs.knows_samples)
    if not (unknown_rows or scope.unsupported(inputs) or any(model_findings(inputs))):
        with suppress(Diverged):
            yield from replay_any(inputs)


def _report_fields(
    inputs: AuditInputs, findings: list[Finding], numbers: list[Number]
) -> dict[str, Any]:
    """Return the fields of a report. Only a whole audit can say who is to blame for a failure."""
    verdict, cause = Verdict.CONFORMS, None
    bounded = all(n.bound is not None and np.isfinite(n.bound) for n in numbers)
    if findings or not (numbers and bounded):
        whole = run_audit(inputs)
        findings = findings or [finding for finding in whole.findings if finding.tree is None]
        blamed = findings and whole.verdict is Verdict.VIOLATES
        verdict, cause = Verdict.VIOLATES if blamed else Verdict.INCONCLUSIVE, whole.cause
    defaults = [] if inputs.params.stated else [scope.assumed_defaults(inputs)]
    return {
        "verdict": verdict,
        "findings": findings,
        "cause": cause,
        "dialect": inputs.dialect.label,
        "parameters": scope.parameters_used(inputs),
        "notes": [note for note in inputs.data.notes + defaults if note != str(cause)],
    }
