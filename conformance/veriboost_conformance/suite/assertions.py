"""How a property says that an example fails, and what it reached."""

from collections import Counter
from contextvars import ContextVar
from typing import Any

from ..ledger.entry import Example
from ..report import Report


class Violation(AssertionError):
    """The implementation gave an answer, and it is wrong. Any other exception is a crash."""


def require(condition: Any, message: str) -> None:
    if not condition:
        raise Violation(message)


def require_ok(report: Report) -> None:
    """Inconclusive is no pass either."""
    if not report.ok:
        details = [f"[{finding.check}] {finding}" for finding in report.findings[:3]]
        details += [str(report.cause)] if report.cause else []
        raise Violation("\n".join([f"{report.verdict}:", *(details or report.not_checked)]))


COUNTS: ContextVar[Counter[str]] = ContextVar("counts")


def count(event: str) -> None:
    """Record that the running example reached something worth reporting."""
    COUNTS.get(Counter())[event] += 1


def count_excuse(entry: Example) -> None:
    """Record that this example of the ledger accounts for the running one."""
    count(f"excused by {entry.__name__}")
