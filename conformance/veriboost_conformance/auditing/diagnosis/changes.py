"""A change to the inputs of a failed audit, which could make the model conform."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from ...report import Cause, Finding
from ..inputs import AuditInputs

# The seeds that people type, the commonest first.
USUAL_SEEDS = (42, 0, 1, 123, 7, 2, 10, 101, 100, 1234, 12345, 1337, 2025, 2024, 2023, 2022)
_MORE_SEEDS = (*range(2015, 2031), *range(101), 111, 222, 321, 666, 777, 888, 999, 1000, 123456)
_ROWS_FOR_SEEDS = 4_000_000  # the further seeds to try, times the rows of the table
# The checks, in groups. A fault in one group upsets those after it, so it must be mended first.
_STAGES = (
    {"cover", "routing"},
    {"intercept", "leaf", "weight", "gain"},
    {"depth", "leaves", "min_child_weight", "gamma", "column", "monotone"},
    {"threshold"},
)


@dataclass(frozen=True)
class Change:
    """The inputs as they would be if a possible cause were true.

    Each change to the data is a slip. Its message is a clause that follows "conforms with", and its
    next step is the code that makes the change. Changed parameters show in `inputs` alone.
    """

    inputs: AuditInputs
    slips: tuple[Cause, ...] = ()
    unstated: bool = False  # the slips are in something that nobody had vouched for
    is_shown: bool = False  # so it is kept even if the checks get no further
    is_guess: bool = False  # nothing in the model points to it, so it is a last resort
    any_build: bool = False  # it is to be tried under the other builds of xgboost too


def with_each(inputs: AuditInputs, *changes: Mapping[str, Any]) -> list[Change]:
    """Return a change for each of these sets of parameters that is not in force already."""
    new = [each for each in changes if any(v != inputs.params[name] for name, v in each.items())]
    return [Change(inputs.with_params(each)) for i, each in enumerate(new) if each not in new[:i]]


def guesses(inputs: AuditInputs, *changes: Mapping[str, Any]) -> list[Change]:
    return [replace(change, is_guess=True) for change in with_each(inputs, *changes)]


def faults(findings: list[Finding]) -> tuple[int, ...]:
    """Count the findings by stage. Of two such counts, the lower is nearer to conforming."""
    counts = [sum(finding.check in stage for finding in findings) for stage in _STAGES]
    return *counts, len(findings) - sum(counts)


def seeds_to_try(inputs: AuditInputs) -> list[int]:
    """Return the usual seeds, and as many more as the size of the table leaves time for."""
    more = _MORE_SEEDS[: _ROWS_FOR_SEEDS // inputs.data.n_rows_in_all]
    return [*dict.fromkeys(USUAL_SEEDS + more)]
