"""The reports of a finished run: a table, JUnit XML and JSON."""

import re
from collections import Counter
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from .. import oracle
from ..document import Table
from ..report import FORMAT_VERSION
from . import coverage, set_aside
from .run import Run
from .runner import Outcome, Status

_JUNIT_TAGS = {
    Status.FAILED: "failure",
    Status.CRASHED: "error",
    Status.EXPECTED: "skipped",
    Status.UNSUPPORTED: "skipped",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def text(run: Run) -> str:
    """Return what the command prints: the failures, the table of concepts and the totals."""
    lines = [*map(describe_failure, run.failures), str(_concept_table(run)), ""]
    lines += coverage.summary(run.counts) + set_aside.summary(run.set_aside, run.tried)
    lines += run.shortfalls
    lines += [f"{name} is listed as an expected failure, but passed." for name in run.stale_names]
    statuses = Counter(outcome.status for outcome in run.outcomes)
    totals = ", ".join(f"{count} {status}" for status, count in statuses.items())
    lines.append(f"{totals}; {run.examples:,} examples, profile {run.profile}, seed {run.seed}.")
    return "\n".join(lines)


def _concept_table(run: Run) -> Table:
    """Put the concepts down the side, and the implementations across."""
    cells: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in run.outcomes:
        row = cells.setdefault(outcome.prop.concept, {})
        row.setdefault(outcome.implementation, []).append(outcome)
    names = list(dict.fromkeys(outcome.implementation for outcome in run.outcomes))
    rows = [[concept, *(_cell(row.get(n, [])) for n in names)] for concept, row in cells.items()]
    return Table(["concept", *names], rows)


def _cell(outcomes: list[Outcome]) -> str:
    statuses = {outcome.status for outcome in outcomes}
    for status in (Status.FAILED, Status.CRASHED):
        if status in statuses:
            return status.upper()
    if Status.EXPECTED in statuses:
        return Status.EXPECTED
    if Status.PASSED in statuses:
        return f"passed {sum(outcome.examples for outcome in outcomes):,}"
    return Status.UNSUPPORTED if statuses else "-"


def progress_line(outcome: Outcome, position: int, total: int) -> str:
    """Return the line that a log gets as a property ends."""
    subject = f"{outcome.prop.name} on {outcome.implementation}"
    return f"{position}/{total} {subject}: {outcome.status} ({outcome.seconds:.1f} s)"


def describe_failure(outcome: Outcome) -> str:
    """Return what failed and why, with the script that repeats it."""
    heading = f"{outcome.status.upper()} {outcome.prop.name} on {outcome.implementation}"
    return f"{heading}\n{outcome.message.rstrip()}\n\n{outcome.script}"


def junit(run: Run) -> str:
    """Return the run as JUnit XML, with a test case for each property and implementation."""
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name="veriboost")
    for outcome in run.outcomes:
        case = _case(suite, outcome.implementation, outcome.prop.name, outcome.seconds)
        if tag := _JUNIT_TAGS.get(outcome.status):
            detail = SubElement(case, tag, message=f"{outcome.status}: {outcome.message}")
            detail.text = outcome.script
    if run.shortfalls:
        case = _case(suite, "suite", "examples_reach_what_they_should", 0)
        SubElement(case, "failure", message=" ".join(run.shortfalls))
    suite.set("tests", str(len(suite)))
    for attribute, tag in [("failures", "failure"), ("errors", "error"), ("skipped", "skipped")]:
        suite.set(attribute, str(len(suite.findall(f"*/{tag}"))))
    indent(root)
    return _NOT_IN_XML.sub("?", tostring(root, "unicode")) + "\n"


def _case(suite: Element, group: str, name: str, seconds: float) -> Element:
    return SubElement(suite, "testcase", classname=group, name=name, time=f"{seconds:.3f}")


def to_dict(run: Run) -> dict[str, Any]:
    """Return the run as the JSON report has it."""
    return {
        "format_version": FORMAT_VERSION,
        "ok": run.exit_code == 0,
        "profile": run.profile,
        "seed": run.seed,
        "xgboost": oracle.VERSION,
        "counts": dict(run.counts),
        "set_aside": dict(run.set_aside),
        "shortfalls": run.shortfalls,
        "properties": [
            {
                "name": outcome.prop.name,
                "concept": outcome.prop.concept,
                "implementation": outcome.implementation,
                "status": str(outcome.status),
                "examples": outcome.examples,
                "set_aside": dict(outcome.set_aside),
                "seconds": round(outcome.seconds, 3),
                "message": outcome.message,
                "script": outcome.script,
            }
            for outcome in run.outcomes
        ],
    }
