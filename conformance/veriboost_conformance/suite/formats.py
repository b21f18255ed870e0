"""A finished run as a table, as JUnit XML and as JSON."""

import re
from typing import Any
from xml.etree import ElementTree

from .. import oracle
from ..report import FORMAT_VERSION
from .run import Run
from .runner import Outcome, Status

_JUNIT_TAGS = {
    Status.FAILED: "failure",
    Status.CRASHED: "error",
    Status.EXPECTED: "skipped",
    Status.UNSUPPORTED: "skipped",
}
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def concept_table(session: Run) -> tuple[list[str], list[list[str]]]:
    """Return a header and rows: concepts down the side, implementations across."""
    cells: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in session.outcomes:
        row = cells.setdefault(outcome.prop.concept, {})
        row.setdefault(outcome.implementation, []).append(outcome)
    names = list(dict.fromkeys(outcome.implementation for outcome in session.outcomes))
    rows = [[concept, *(_cell(row.get(n, [])) for n in names)] for concept, row in cells.items()]
    return ["concept", *names], rows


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


def describe_failure(outcome: Outcome) -> str:
    heading = f"{outcome.status.upper()} {outcome.prop.name} on {outcome.implementation}"
    return f"{heading}\n{outcome.message.rstrip()}\n\n{outcome.script}"


def junit(session: Run) -> str:
    suite = ElementTree.Element("testsuite", name="veriboost")
    for outcome in session.outcomes:
        case = _case(suite, outcome.implementation, outcome.prop.name, outcome.seconds)
        if tag := _JUNIT_TAGS.get(outcome.status):
            detail = ElementTree.SubElement(
                case, tag, message=f"{outcome.status}: {outcome.message}"
            )
            detail.text = outcome.script
    if session.shortfalls:
        case = _case(suite, "suite", "examples_reach_what_they_should", 0)
        ElementTree.SubElement(case, "failure", message=" ".join(session.shortfalls))
    totals = {
        "tests": "testcase",
        "failures": "*/failure",
        "errors": "*/error",
        "skipped": "*/skipped",
    }
    for attribute, path in totals.items():
        suite.set(attribute, str(len(suite.findall(path))))
    root = ElementTree.Element("testsuites")
    root.append(suite)
    ElementTree.indent(root)
    return _NOT_IN_XML.sub("?", ElementTree.tostring(root, "unicode")) + "\n"


def _case(suite: ElementTree.Element, group: str, name: str, seconds: float) -> ElementTree.Element:
    return ElementTree.SubElement(
        suite, "testcase", classname=group, name=name, time=f"{seconds:.3f}"
    )


def to_dict(session: Run) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "ok": session.exit_code == 0,
        "profile": session.profile,
        "seed": session.seed,
        "xgboost": oracle.VERSION,
        "counts": dict(session.counts),
        "shortfalls": session.shortfalls,
        "properties": [
            {
                "name": outcome.prop.name,
                "concept": outcome.prop.concept,
                "implementation": outcome.implementation,
                "status": str(outcome.status),
                "examples": outcome.examples,
                "seconds": round(outcome.seconds, 3),
                "message": outcome.message,
                "script": outcome.script,
            }
            for outcome in session.outcomes
        ],
    }
