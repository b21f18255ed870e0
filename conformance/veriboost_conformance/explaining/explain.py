"""`explain`: from its arguments to a verdict on one node or one row."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from numbers import Integral
from typing import Any

import numpy as np

from ..auditing import scope
from ..auditing.audit import audit_case
from ..auditing.derivation.evidence import Evidence
from ..auditing.derivation.pruning import Regrowth
from ..auditing.derivation.replay import Diverged
from ..auditing.derivation.rows import Columns
from ..auditing.inputs.case import Case, open_case
from ..auditing.judging.builds import depends_on_build, examine_as_built
from ..auditing.judging.examination import replay_any, tree_findings
from ..auditing.judging.numbers import number_findings
from ..auditing.judging.structure import model_findings
from ..errors import InputError
from ..models import Model
from ..report import Cause, Finding, Verdict
from . import node_text, row_text
from .node import Study, stored_numbers
from .paths import Path, predicted
from .results import NodeExplanation, Number, RowExplanation, Step


def explain(
    model: Any,
    X: Any,
    y: Any,
    params: Any = None,
    *,
    tree: int | None = None,
    node: int | None = None,
    row: int | None = None,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    label_bounds: Any = None,
    missing: float | None = None,
    dialect: str | None = None,
) -> NodeExplanation | RowExplanation:
    """Derive the numbers of one `node` (by default the root) of a `tree`, or follow one `row`.

    The other arguments are those of `audit`, and everything is numbered from 0. Print the result
    to read the derivation. It is a report whose verdict covers that node, or that row's leaves.
    """
    if (tree is None) == (row is None) or (tree is None and node is not None):
        raise InputError("Name what to explain: either a tree, with or without a node, or a row.")
    case = open_case(
        model,
        X,
        y,
        params,
        sample_weight=sample_weight,
        base_margin=base_margin,
        qid=qid,
        label_bounds=label_bounds,
        missing=missing,
        dialect=dialect,
    )
    return explain_case(case, tree, node, row)[0]


def explain_case(
    case: Case, tree: Any, node: Any, row: Any
) -> tuple[NodeExplanation | RowExplanation, Study | None]:
    if row is not None:
        return _explain_row(case, row), None
    return _explain_node(case, *_checked_node(case.model, tree, node))


def _checked_node(model: Model, tree: Any, node: Any) -> tuple[int, int]:
    tree = _checked_index(tree, "tree", len(model.trees), "the model")
    own = model.trees[tree]
    node = _checked_index(0 if node is None else node, "node", len(own.left), f"tree {tree}")
    if node not in own.nodes:
        raise InputError(f"Node {node} was pruned from tree {tree}.")
    return tree, node


def _checked_index(index: Any, noun: str, count: int, owner: str) -> int:
    if not isinstance(index, Integral) or isinstance(index, bool):
        raise InputError(f"The {noun} must be a whole number, not {index!r}.")
    if not 0 <= int(index) < count:
        raise InputError(f"There is no {noun} {index}: {owner} has {count:,}, numbered from 0.")
    return int(index)


def study_node(case: Case, tree: int, node: int) -> Study | None:
    """Replay training up to a tree, if the audit can follow it that far."""
    if depends_on_build(case) and not scope.obstacles(case):
        so_far = examine_as_built(case.up_to_tree(tree), Columns(case.data.features))
        case = replace(case, dialect=so_far.case.dialect)
    for evidence, regrowth in _replayed(case):
        if evidence.index == tree:
            findings = [f for f in tree_findings(evidence, regrowth) if f.node == node]
            return Study(evidence, node, findings)
    return None


def _explain_node(case: Case, tree: int, node: int) -> tuple[NodeExplanation, Study | None]:
    study = study_node(case, tree, node)
    facts: dict[str, Any] = {"numbers": stored_numbers(case.model.trees[tree], node)}
    sections = [node_text.place(case.model, tree, node)]
    if study:
        g, h = study.sums(node)
        facts = {"numbers": study.numbers, "rows": study.rows, "splits": study.splits}
        facts |= {"gradient_sum": g, "hessian_sum": h}
        sections += node_text.derivation(study)
    sections.append(node_text.comparison(facts["numbers"]))
    judged = _judged(case, study.findings if study else [], list(facts["numbers"].values()))
    if judged["verdict"] is Verdict.CONFORMS and case.samples_columns and not case.knows_samples:
        message = "The numbers follow, but the column samples, and so the rivals, are unknown."
        judged |= {"verdict": Verdict.INCONCLUSIVE, "cause": Cause("unchecked", message)}
    explanation = NodeExplanation(
        **judged,
        **facts,
        trees=1,
        nodes=1,
        not_checked=["Every other node: the intercept and earlier trees were taken as they are."],
        tree=tree,
        node=node,
        _sections=sections,
    )
    return explanation, study


def _explain_row(case: Case, row: Any) -> RowExplanation:
    path = Path(case, _checked_index(row, "row", len(case.data), "the data"))
    trees = case.model.trees
    leaves = [Number(float(t.value[leaf])) for t, leaf in zip(trees, path.leaves, strict=True)]
    findings: list[Finding] = []
    for evidence, _ in _replayed(case):
        index = evidence.index
        leaf = path.leaves[index]
        leaves[index] = Number(leaves[index].stored, *(float(a[leaf]) for a in evidence.values))
        findings += [f for f in number_findings(evidence) if f.node == leaf]
    margins = path.margins
    steps = [
        Step(index, path.leaves[index], leaf, float(margins[index + 1, trees[index].output]))
        for index, leaf in enumerate(leaves)
    ]
    prediction = predicted(case, margins[-1])
    return RowExplanation(
        **_judged(case, findings, leaves),
        trees=len(steps),
        nodes=len(steps),
        not_checked=["The intercept, the choice of splits, and the leaves that this row misses."],
        row=path.row,
        start=margins[0].tolist(),
        steps=steps,
        margin=margins[-1].tolist(),
        prediction=prediction,
        _sections=row_text.sections(path, steps, prediction),
    )


def _replayed(case: Case) -> Iterator[tuple[Evidence, Regrowth]]:
    unknown_rows = case.samples_rows and not case.knows_samples
    if not (unknown_rows or scope.obstacles(case) or any(model_findings(case))):
        with suppress(Diverged):
            yield from replay_any(case)


def _judged(case: Case, findings: list[Finding], numbers: list[Number]) -> dict[str, Any]:
    """Return the fields of a report. Only a whole audit can say who is to blame for a failure."""
    verdict, cause = Verdict.CONFORMS, None
    bounded = all(n.bound is not None and np.isfinite(n.bound) for n in numbers)
    if findings or not (numbers and bounded):
        whole = audit_case(case)
        findings = findings or [finding for finding in whole.findings if finding.tree is None]
        blamed = findings and whole.verdict is Verdict.VIOLATES
        verdict, cause = Verdict.VIOLATES if blamed else Verdict.INCONCLUSIVE, whole.cause
    defaults = [] if case.params.stated else [scope.assumed_defaults(case)]
    return {
        "verdict": verdict,
        "findings": findings,
        "cause": cause,
        "dialect": case.dialect.label,
        "parameters": scope.parameters_used(case),
        "notes": [note for note in case.data.notes + defaults if note != str(cause)],
    }
