"""From a port's answers to the report."""

from dataclasses import replace
from typing import Any

import numpy as np

from .. import oracle
from ..auditing.rounded import FLOAT32_MAX, UNIT
from ..document import counted
from ..models.model import LEAF, number
from ..report import Cause, Finding, Verdict
from .causes import double_cause, rounded, single_cause
from .digits import printing_error
from .evidence import Evidence
from .forest import children
from .nodes import NodeSearch, Suspect
from .report import Count, Example, PortReport
from .rows import Rows, close_splits, leaf_faults
from .standard import Standard

_PLACES_PRINTED = 10
_NEVER_CHECKED = [
    "Values that are not float32. A port that takes float64 must round them to float32 first.",
    "Whatever turns raw data into these columns, such as the names of categories into codes.",
]


def judge(standard: Standard, rows: Rows, output: str, given: Any, is_printed: bool) -> PortReport:
    """Judge the answers that a port has given for these rows."""
    answers, margins = _as_table(given, standard, len(rows.table)), standard.margins(rows.table)
    if isinstance(answers, Cause):
        blank = np.zeros((len(rows.table), standard.n_answers))
        report = _reach(Evidence(standard, rows.table, blank, blank, margins), rows, output)
        finding = Finding("shape", answers.message.rstrip("."))
        return replace(report, verdict=Verdict.VIOLATES, cause=answers, findings=[finding])
    evidence = exact = Evidence(standard, rows.table, answers, np.zeros(answers.shape), margins)
    printing, digits = printing_error(answers) if is_printed else (exact.printing, "")
    if standard.link.gives_classes or not _is_coarse(exact, printing):
        digits = ""
    else:
        evidence = replace(exact, printing=printing)
    report = _reach(evidence, rows, output)
    if digits:
        note = f"The answers were printed with {digits}, and the bound allows for that."
        report = replace(report, notes=[note, *report.notes])
    if len(evidence.wrong):
        return _violation(report, evidence, rows)
    if len(exact.wrong) and _printing_hides_most(report, exact, rows):
        message = f"With {digits}, the answers would hide most faults."
        cause = Cause("digits", message, "Print them with nine significant digits or more.")
        return replace(report, verdict=Verdict.INCONCLUSIVE, cause=cause)
    return report


def _as_table(given: Any, standard: Standard, n_rows: int) -> np.ndarray | Cause:
    """Return the answers with a row for each row, or else why they cannot be xgboost's."""
    width = standard.n_answers
    wanted = (n_rows, width) if width > 1 else (n_rows,)
    remedy = f"Make it give {counted(width, 'number')} for each row, as Booster.predict does."
    try:
        if np.asarray(given).dtype.kind not in "biufO":
            raise TypeError
        answers = np.asarray(given, float)
    except (ValueError, TypeError):
        return Cause("shape", "The port's answer is no table of numbers.", remedy)
    if answers.shape[:1] == (n_rows,) and [n for n in answers.shape if n != 1] == list(wanted):
        return answers.reshape(n_rows, width)
    if answers.shape == (n_rows, 2) and standard.model.objective == "binary:logistic":
        remedy = "If these are both classes' probabilities, give only the second."
    message = f"The port's answer has the shape {answers.shape}, and xgboost's {wanted}."
    return Cause("shape", message, remedy)


def _is_coarse(exact: Evidence, printing: np.ndarray) -> bool:
    """Say whether printing matters: it lost more than float32 does, or it made an answer wrong."""
    share = float(np.mean(printing > 2 * UNIT * abs(exact.answers)))
    return share > 0.5 or len(replace(exact, printing=printing).wrong) < len(exact.wrong)


def _printing_hides_most(report: PortReport, exact: Evidence, rows: Rows) -> bool:
    """The answers are under test, so their few digits must not buy them a pass."""
    resolution = exact.standard.link.resolution(*exact.margins, exact.printing)
    close_anyway = len(close_splits(rows, exact.standard, resolution))
    return len(report.close_splits) - close_anyway >= (report.splits.reached - close_anyway) / 2


def _reach(evidence: Evidence, rows: Rows, output: str) -> PortReport:
    """Return the report of a port that conforms: what the rows reach, and what they would show."""
    standard, forest = evidence.standard, evidence.standard.forest
    resolution = standard.link.resolution(*evidence.margins, evidence.printing)
    reached, faults = leaf_faults(rows.table, standard, resolution)
    close = [forest.place(node) for node in close_splits(rows, standard, resolution)]
    splits, leaves = _counts(standard, rows, reached)
    notes = _sensitivity(faults)
    if unreachable := splits.total + leaves.total - splits.reachable - leaves.reachable:
        notes.append(f"No row can reach {counted(unreachable, 'node')}, whatever its values.")
    not_checked = list(_NEVER_CHECKED)
    if close:
        subject = counted(len(close), "split")
        not_checked.insert(0, f"{subject} with sides too close to tell apart: {_places(close)}.")
    if standard.link.gives_classes:
        not_checked.insert(0, "Faults that change no row's class. The port's margins show those.")
    return PortReport(
        verdict=Verdict.CONFORMS,
        trees=standard.n_trees,
        nodes=splits.reached + leaves.reached,
        dialect=oracle.DIALECT,
        notes=notes,
        not_checked=not_checked,
        output=output,
        rounds=standard.n_rounds,
        rows=len(rows.table),
        splits=splits,
        leaves=leaves,
        smallest_fault=float(faults.max(initial=0)),
        close_splits=close,
    )


def _counts(standard: Standard, rows: Rows, reached_leaves: np.ndarray) -> tuple[Count, Count]:
    forest, trees = standard.forest, standard.model.trees[: standard.n_trees]
    is_reached, nodes = np.zeros(len(forest.left), bool), reached_leaves
    while len(nodes := nodes[nodes != LEAF]):
        is_reached[nodes], nodes = True, np.unique(rows.paths.parent[nodes])
    is_reachable = rows.paths.is_reachable & (forest.tree < len(trees))

    def count(total: int, is_of_kind: np.ndarray) -> Count:
        return Count(
            total, *(int((mask & is_of_kind).sum()) for mask in (is_reachable, is_reached))
        )

    n_splits = sum(len(tree.splits) for tree in trees)
    return count(n_splits, forest.left != LEAF), count(n_splits + len(trees), forest.left == LEAF)


def _sensitivity(faults: np.ndarray) -> list[str]:
    if not len(finite := faults[np.isfinite(faults)]):
        return []
    where = "any leaf" if len(finite) == len(faults) else f"any of {len(finite):,} of the leaves"
    typical = f"in half of them, one of {np.median(finite):.2g}"
    return [f"A fault of {finite.max():.2g} in {where} would have shown, and {typical}."]


def _places(places: list[tuple[int, int]]) -> str:
    named = [f"tree {tree}, node {node}" for tree, node in places[:_PLACES_PRINTED]]
    return "; ".join(named + ["..."] * (len(places) > _PLACES_PRINTED))


def _violation(report: PortReport, evidence: Evidence, rows: Rows) -> PortReport:
    """Look for the cause: in the whole model first, and then in single nodes."""
    report = replace(report, verdict=Verdict.VIOLATES, wrong_rows=len(evidence.wrong))
    row = int(evidence.wrong[0])
    findings = [_finding(evidence, row, "prediction")]
    cause = _not_a_number(evidence) or single_cause(evidence)
    if cause is None:
        search = NodeSearch(evidence, rows.paths.parent)
        faults = search.faults()
        if len(faults) != 1:
            cause = double_cause(evidence)
        if cause is None and faults:
            row, findings = int(faults[0].explained[0]), [_at_node(evidence, f) for f in faults]
            cause = _cause_in_nodes(evidence, faults)
        elif cause is None:
            shared = _what_wrong_rows_share(evidence)
            cause = Cause("unknown", shared) if shared else None
            findings = _in_branch(evidence, search) or findings
    return replace(report, findings=findings, cause=cause, example=_example(evidence, row))


def _finding(
    evidence: Evidence, row: int, check: str, opening: str = "", node: int | None = None
) -> Finding:
    tree, node = (None, None) if node is None else evidence.standard.forest.place(node)
    given, expected = (
        a.squeeze().tolist() for a in (evidence.answers[row], evidence.expected(row))
    )
    return Finding(check, opening + evidence.describe(row), tree, node, given, expected)


def _example(evidence: Evidence, row: int) -> Example:
    values = evidence.table[row].tolist()  # with all the digits, which a float64 port needs
    return Example(row, dict(zip(evidence.standard.feature_names, values, strict=True)))


def _not_a_number(evidence: Evidence) -> Cause | None:
    if not (count := int(np.isnan(evidence.answers).any(axis=1).sum())):
        return None
    message = f"The port gives NaN or nothing for {counted(count, 'row')}."
    return Cause("nan", f"{message} {_what_wrong_rows_share(evidence)}".strip())


def _what_wrong_rows_share(evidence: Evidence) -> str:
    values = evidence.table
    for kind, is_of_kind in [
        ("a missing value", np.isnan(values)),
        ("a very large value", abs(values) == FLOAT32_MAX),
        ("a zero", values == 0),
    ]:
        has_one = is_of_kind.any(axis=1)
        by_chance = has_one.mean() ** len(evidence.wrong)
        if has_one[evidence.wrong].all() and by_chance < 1e-3:
            return f"Every wrong row has {kind}."
    return ""


def _in_branch(evidence: Evidence, search: NodeSearch) -> list[Finding]:
    if (common := search.common_node()) is None:
        return []
    opening = f"every wrong row is among the {common[1]:,} that reach this node: "
    return [_finding(evidence, int(evidence.wrong[0]), "branch", opening, common[0])]


def _at_node(evidence: Evidence, fault: Suspect) -> Finding:
    model, forest = evidence.standard.model, evidence.standard.forest
    (tree, node), row = forest.place(fault.node), int(fault.explained[0])
    what = model.describe_node(model.trees[tree], node)
    if fault.shift is None:
        table = evidence.standard.as_read(evidence.table[[row]])
        goes_left = children(forest, table, np.zeros(1, int), fault.node) == forest.left[fault.node]
        value = number(table[0, forest.feature[fault.node]])
        opening = f"{what}, but the port sends {value} {'right' if goes_left else 'left'}: "
        return _finding(evidence, row, "split", opening, fault.node)
    shift = fault.shift[forest.output[tree] :][: forest.width[tree]]
    opening = f"{what}, which the port has off by about {rounded(shift)}: "
    return _finding(evidence, row, "leaf", opening, fault.node)


def _cause_in_nodes(evidence: Evidence, faults: list[Suspect]) -> Cause:
    forest, n_wrong = evidence.standard.forest, len(evidence.wrong)
    count = len(np.intersect1d(evidence.wrong, np.concatenate([f.explained for f in faults])))
    places = _places([forest.place(fault.node) for fault in faults])
    share = "every wrong answer" if count == n_wrong else f"{count:,} of {n_wrong:,} wrong answers"
    message = f"A fault at {'each of ' * (len(faults) > 1)}{places} gives {share}."
    if rivals := [forest.place(node) for fault in faults for node in fault.rivals]:
        message += f" These rows do not rule out, in its place: {_places(rivals)}."
    remedy = "Compare that part of the port with the model's dump."
    return Cause("node" if count == n_wrong else "unknown", message, remedy)
