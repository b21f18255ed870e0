"""The run of one property on one implementation: search, shrink, and write a script to replay."""

import time
import traceback
import warnings
from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import hypothesis
from hypothesis.errors import Unsatisfiable, UnsatisfiedAssumption
from veriboost.probe import unpatched_xgboost, watching_thresholds

from . import hypothesis_backend, properties  # noqa: F401  (importing them fills PROPERTIES)
from .assertions import Violation
from .capabilities import NotOffered
from .coverage import COUNTS, count, side_of
from .implementations import BUILT_IN, Implementation, load
from .registry import PROPERTIES, Property
from .set_aside import caps_exceeded, find_reason

# Each try is a training run, perhaps in another process, so shrinking has an end.
SHRINK_TRIES = 400


class Status(StrEnum):
    """How a property ended. A wrong answer is FAILED, and any other exception is CRASHED."""

    PASSED = "passed"
    FAILED = "failed"
    CRASHED = "crashed"
    EXPECTED = "expected failure"
    UNSUPPORTED = "unsupported"


@dataclass
class Outcome:
    """The result of one property on one implementation."""

    prop: Property
    implementation: str
    status: Status = Status.PASSED
    examples: int = 0  # those that were checked, and not set aside
    set_aside: Counter[str] = field(default_factory=Counter)  # by reason
    counts: Counter[str] = field(default_factory=Counter)  # of what the examples reached
    message: str = ""
    script: str = ""
    seconds: float = 0.0


class _ShrunkEnough(BaseException):
    """The signal to stop shrinking. Hypothesis would take an Exception for one more failure."""


def run_property(
    prop: Property, implementation: Implementation, profile: str, seed: int, may_fail: bool = False
) -> Outcome:
    """Try a property's examples. If it `may_fail`, a failure is expected, and is not shrunk."""
    outcome, start = Outcome(prop, implementation.name), time.perf_counter()
    if absent := prop.needs - implementation.supports:
        outcome.status, outcome.message = Status.UNSUPPORTED, f"needs {', '.join(sorted(absent))}"
        return outcome
    try:
        _search(outcome, implementation, profile, seed, 0 if may_fail else SHRINK_TRIES)
    except NotOffered as lacking:
        outcome.status, outcome.message = Status.UNSUPPORTED, f"needs {lacking}"
    if outcome.status is Status.PASSED:
        _require_enough_examples(outcome)
    if may_fail and outcome.status in (Status.FAILED, Status.CRASHED):
        outcome.status = Status.EXPECTED
    outcome.seconds = time.perf_counter() - start
    return outcome


def _search(
    outcome: Outcome, implementation: Implementation, profile: str, seed: int, shrink_tries: int
) -> None:
    """Let hypothesis look for a failing example and shrink it, and fill in the outcome."""
    prop = outcome.prop
    strategy = prop.examples(implementation.supports) if callable(prop.examples) else prop.examples
    # The built-in ones get examples of their own: a rule that both lack then shows twice as soon.
    stream = implementation.name if implementation.is_built_in else ""

    @hypothesis.seed(f"{seed} {prop.name} {stream}")
    @_settings(getattr(prop.budget, profile))
    @hypothesis.given(strategy)
    def search(example: Any) -> None:
        nonlocal shrink_tries
        if outcome.status is not Status.PASSED and (shrink_tries := shrink_tries - 1) < 0:
            raise _ShrunkEnough
        _try_example(outcome, implementation, example)

    try:
        search()
    except (Exception, _ShrunkEnough) as error:
        if outcome.status is Status.PASSED and not isinstance(error, Unsatisfiable):
            raise  # no example is to blame: the suite itself broke


def _require_enough_examples(outcome: Outcome) -> None:
    """Take back a pass that rests on no example, or for which too many were set aside."""
    tried = outcome.examples + outcome.set_aside.total()
    if excess := caps_exceeded(outcome.set_aside, tried, "property"):
        outcome.status, outcome.message = Status.FAILED, "\n".join(excess)
    elif not outcome.examples:
        reason = "every example was set aside" if tried else "no example met its preconditions"
        outcome.status, outcome.message = Status.UNSUPPORTED, reason


def _settings(examples: int) -> hypothesis.settings:
    return hypothesis.settings(
        max_examples=examples,
        phases=[hypothesis.Phase.generate, hypothesis.Phase.shrink],
        backend=hypothesis_backend.BACKEND,
        database=None,
        deadline=None,
        derandomize=False,
        report_multiple_bugs=False,
        suppress_health_check=list(hypothesis.HealthCheck),
        verbosity=hypothesis.Verbosity.quiet,
    )


def _try_example(outcome: Outcome, implementation: Implementation, example: Any) -> None:
    """Record what happens. Hypothesis tries ever smaller failures, so the last one is shown."""
    is_shrinking = outcome.status is not Status.PASSED
    token = COUNTS.set(Counter() if is_shrinking else outcome.counts)
    try:
        reason = _check(outcome.prop, implementation, example)
    except UnsatisfiedAssumption:
        raise
    except (Exception, SystemExit) as error:
        status = Status.FAILED if isinstance(error, Violation) else Status.CRASHED
        if is_shrinking and status is not outcome.status:
            return  # a wrong answer must not shrink into a crash, nor a crash into a wrong answer
        outcome.examples += not is_shrinking
        outcome.status = status
        outcome.message = str(error) if status is Status.FAILED else traceback.format_exc(-3)
        outcome.script = _script(outcome.prop, implementation, example)
        raise AssertionError from None
    finally:
        COUNTS.reset(token)
    if not is_shrinking:
        outcome.examples += reason is None
        outcome.set_aside.update([reason] if reason else [])


@unpatched_xgboost()
def _check(prop: Property, implementation: Implementation, example: Any) -> str | None:
    """Check one example. Return None if it holds, or the reason for which it is set aside."""
    with warnings.catch_warnings(action="ignore"):  # the examples are odd on purpose
        try:
            with watching_thresholds() as sides:
                prop.check(implementation, example)
        except Violation as failure:
            if reason := find_reason(failure, prop.name, implementation):
                return reason
            raise
    if implementation is BUILT_IN["engine"]:
        count(*(side_of(*side) for side in sides))
    return None


def _script(prop: Property, implementation: Implementation, example: Any) -> str:
    """Return a program that repeats one example, with only the imports that it needs."""
    code = repr(example)
    origins = {
        "fractions": ["Fraction"],
        "math": ["inf", "nan"],
        "veriboost_conformance.suite": ["Problem", "generated", "replay"],
    }
    lines = [
        f"from {module} import {', '.join(used)}"
        for module, names in origins.items()
        if (used := [name for name in names if name in f"{code} replay"])
    ]
    keyword = "built_in" if implementation.is_built_in else "implementation"
    call = f"replay({prop.name!r}, example, {keyword}={implementation.name!r})"
    return "\n".join([*lines, "", f"example = {code}", call, ""])


def replay(
    name: str, example: Any, *, implementation: str | None = None, built_in: str = "engine"
) -> None:
    """Check one property on one example, and raise if it does not hold.

    If the example was set aside, or is outside the property's preconditions, a line says so.
    `implementation` is as for `--implementation`. Without it, `built_in` names the "reference",
    the "engine" or "xgboost".
    """
    subject = load(implementation) if implementation else BUILT_IN[built_in]
    try:
        if reason := _check(PROPERTIES[name], subject, example):
            print(f"{name} did not pass: the example was set aside for {reason}.")
    except UnsatisfiedAssumption:
        print(f"{name} was not checked: the example does not meet its preconditions.")
    except NotOffered as lacking:
        print(f"{name} was not checked: it needs {lacking}.")
