"""Run one property on one implementation: search, shrink, and write the script that replays it."""

import time
import traceback
import warnings
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

import hypothesis
from hypothesis.errors import Unsatisfiable, UnsatisfiedAssumption

from ..ledger import excuse_for
from . import hypothesis_backend, implementations, properties  # noqa: F401  (importing the properties fills PROPERTIES)
from .assertions import COUNTS, Violation, count_excuse
from .implementations import Implementation
from .registry import PROPERTIES, Property

# Each try is a training run, perhaps in another process, so shrinking has an end.
SHRINK_TRIES = 400


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    CRASHED = "crashed"
    EXPECTED = "expected failure"
    UNSUPPORTED = "unsupported"


@dataclass
class Outcome:
    prop: Property
    implementation: str
    status: Status
    examples: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    message: str = ""
    script: str = ""
    seconds: float = 0.0


class _ShrunkEnough(BaseException):
    """Not an Exception, or hypothesis would take it for one more failure to shrink."""


def run_property(
    prop: Property,
    implementation: Implementation,
    profile: str,
    seed: int,
    shrink: bool = True,
) -> Outcome:
    outcome = Outcome(prop, implementation.name, Status.PASSED)
    if absent := prop.needs - implementation.supports:
        outcome.status, outcome.message = Status.UNSUPPORTED, f"needs {', '.join(sorted(absent))}"
        return outcome
    tries_left = SHRINK_TRIES if shrink else 0
    # The built-in ones get examples of their own: a rule that both lack then shows twice as soon.
    stream = "" if implementation.dialect is None else implementation.name

    @hypothesis.seed(f"{seed} {prop.name} {stream}")
    @_settings(getattr(prop.budget, profile))
    @hypothesis.given(prop.examples(implementation.supports))
    def search(example: Any) -> None:
        nonlocal tries_left
        if outcome.status is not Status.PASSED and (tries_left := tries_left - 1) < 0:
            raise _ShrunkEnough
        _try_example(prop, implementation, example, outcome)

    start = time.perf_counter()
    try:
        search()
    except Unsatisfiable:
        outcome.status, outcome.message = Status.UNSUPPORTED, "no example met its preconditions"
    except (Exception, _ShrunkEnough):
        if outcome.status is Status.PASSED:  # no example is to blame: the suite itself broke
            raise
    outcome.seconds = time.perf_counter() - start
    return outcome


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


def _try_example(
    prop: Property, implementation: Implementation, example: Any, outcome: Outcome
) -> None:
    """Record what happens. Hypothesis tries ever smaller failures, so the last one is shown."""
    is_searching = outcome.status is Status.PASSED
    token = COUNTS.set(outcome.counts if is_searching else Counter())
    try:
        _check(prop, implementation, example)
    except UnsatisfiedAssumption:
        is_searching = False
        raise
    except (Exception, SystemExit) as error:
        status = Status.FAILED if isinstance(error, Violation) else Status.CRASHED
        if not is_searching and status is not outcome.status:
            return  # a wrong answer must not shrink into a crash, nor a crash into a wrong answer
        outcome.status = status
        outcome.message = str(error) if status is Status.FAILED else traceback.format_exc(-3)
        outcome.script = _script(prop, implementation, example)
        raise AssertionError from None
    finally:
        outcome.examples += is_searching
        COUNTS.reset(token)


def _check(prop: Property, implementation: Implementation, example: Any) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # the examples are odd on purpose
            prop.check(implementation, example)
    except Violation:
        entry = excuse_for(prop.name, implementation.name, implementation.dialect, example)
        if entry is None:
            raise
        count_excuse(entry.example)


def _script(prop: Property, implementation: Implementation, example: Any) -> str:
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
    keyword = "implementation" if implementation.dialect is None else "built_in"
    call = f"replay({prop.name!r}, example, {keyword}={implementation.name!r})"
    return "\n".join([*lines, "", f"example = {code}", call, ""])


def replay(
    name: str, example: Any, *, implementation: str | None = None, built_in: str = "engine"
) -> None:
    """Check one property on one example, and raise if it does not hold.

    `implementation` is as for `--implementation`. Without it, `built_in` names the "reference",
    the "engine" or "xgboost".
    """
    subject = (
        implementations.load(implementation)
        if implementation
        else implementations.built_in(built_in)
    )
    with suppress(UnsatisfiedAssumption):  # the property says nothing of this example
        _check(PROPERTIES[name], subject, example)
