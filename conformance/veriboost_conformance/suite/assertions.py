"""How a property fails: it raises a `Violation`.

The subclasses carry the evidence as fields, so that `set_aside` need not read any message.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..models import Model
from ..report import Report
from .problem import Problem

ROUNDING = 2.0**-24  # of one float32 operation, relative to its result


@dataclass(eq=False)
class Violation(AssertionError):
    """The implementation gave an answer, and it is wrong. Any other exception is a crash."""

    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(eq=False)
class Diverged(Violation):
    """The reference or the engine stopped training, because a gradient was not finite."""

    problem: Problem
    trainer: str


@dataclass(eq=False)
class FailedModel(Violation):
    """A model did not pass a comparison or an audit. Its training began with `start`, if given."""

    problem: Problem
    model: Model
    report: Report
    start: Model | None = field(default=None, kw_only=True)


class NotConforming(FailedModel):
    """A model failed the audit that any implementation's model must pass."""


class NotInDialect(FailedModel):
    """A model failed the audit by the rules of the installed release."""


@dataclass(eq=False)
class NotIdentical(FailedModel):
    """A model differs from xgboost's.

    If xgboost has no single answer, `ambiguity` names the reason and `report` is our model's audit.
    """

    xgboost_model: Model
    ambiguity: str | None


@dataclass(eq=False)
class ScoresDiffer(Violation):
    """A metric's values are not xgboost's. `metric` is None if xgboost refused to give any."""

    problem: Problem
    trainer: str
    metric: str | None
    scores: Mapping[str, Any]  # the trainer's own values, under names that include the metric's


def require(condition: Any, message: str) -> None:
    """Fail the property unless the condition holds."""
    if not condition:
        raise Violation(message)


def require_ok(report: Report) -> None:
    """Require a comparison or an audit to pass. Inconclusive is no pass."""
    require(report.ok, describe(report))


def describe(report: Report) -> str:
    """Return a report's verdict, with its first findings and their cause."""
    details = [f"[{finding.check}] {finding}" for finding in report.findings[:3]]
    details += [str(report.cause)] if report.cause else []
    return "\n".join([f"{report.verdict}:", *(details or report.not_checked)])


def require_close(what: str, ours: Any, expected: Any, bound: Any = 0) -> None:
    """Require two arrays to agree within a bound, and by default exactly."""
    if message := mismatch(what, ours, expected, bound):
        raise Violation(message)


def mismatch(what: str, ours: Any, expected: Any, bound: Any) -> str | None:
    """Describe the first place where two arrays differ by more than the bound. NaN matches NaN."""
    ours, expected = np.asarray(ours, float), np.asarray(expected, float)
    if ours.shape != expected.shape:
        return f"{what} have shape {ours.shape}, not {expected.shape}"
    with np.errstate(invalid="ignore"):
        is_close = np.isfinite(expected) & (abs(ours - expected) <= bound)
    is_right = is_close | (ours == expected) | (np.isnan(ours) & np.isnan(expected))
    if is_right.all():
        return None
    place = tuple(np.argwhere(~is_right)[0].tolist())
    return f"{what} at {list(place)}: {ours[place]} in place of {expected[place]}"
