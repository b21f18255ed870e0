"""A whole run of the suite, and what it adds up to."""

from collections import Counter
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from . import coverage
from .implementations import BUILT_IN, Implementation, built_in, load
from .registry import PROPERTIES, Property
from .runner import Outcome, Status, run_property

Case = tuple[Property, Implementation]


@dataclass(frozen=True)
class Run:
    """`is_whole` says that every property ran on the built-in implementations."""

    profile: str
    seed: int
    outcomes: list[Outcome]
    is_whole: bool
    expected_failures: Collection[str] = ()

    @property
    def failures(self) -> list[Outcome]:
        return [o for o in self.outcomes if o.status in (Status.FAILED, Status.CRASHED)]

    @property
    def counts(self) -> Counter[str]:
        return sum((outcome.counts for outcome in self.outcomes), Counter())

    @property
    def shortfalls(self) -> list[str]:
        """What the examples failed to reach. A quick run is too short to be held to that."""
        return coverage.shortfalls(self.counts) if self.is_whole and self.profile != "quick" else []

    @property
    def unexpected_passes(self) -> list[str]:
        passed = (o.prop.name for o in self.outcomes if o.status is Status.PASSED)
        return sorted(set(passed) & set(self.expected_failures))

    @property
    def exit_code(self) -> int:
        if self.failures or self.shortfalls:
            return 1
        return 0 if any(outcome.examples for outcome in self.outcomes) else 3


def cases(implementation: str | None, patterns: Collection[str] = ()) -> list[Case]:
    """Pair each property whose name holds one of the patterns with those that it concerns."""
    subjects = (
        [built_in(name) for name in BUILT_IN] if implementation is None else [load(implementation)]
    )
    pairs = [(prop, s) for prop in PROPERTIES.values() for s in subjects if prop.concerns(s)]
    for pattern in patterns:
        if not any(pattern in prop.name for prop, _ in pairs):
            raise InputError(f"No property has {pattern!r} in its name; --list shows them all.")
    return [pair for pair in pairs if not patterns or any(p in pair[0].name for p in patterns)]


def run_case(case: Case, profile: str, seed: int, expected_failures: Collection[str]) -> Outcome:
    prop, implementation = case
    if prop.name not in expected_failures:
        return run_property(prop, implementation, profile, seed)
    outcome = run_property(prop, implementation, profile, seed, shrink=False)
    if outcome.status in (Status.FAILED, Status.CRASHED):
        outcome.status = Status.EXPECTED
    return outcome


def run_cases(
    selected: list[Case],
    profile: str,
    seed: int,
    expected_failures: Collection[str],
    progress: Callable[[int, int], None],
) -> list[Outcome]:
    outcomes: list[Outcome] = []
    for case in selected:
        progress(len(outcomes), len(selected))
        outcomes.append(run_case(case, profile, seed, expected_failures))
    return outcomes


def read_expected_failures(path: str | None) -> frozenset[str]:
    """Read property names, one a line. A # starts a comment."""
    if path is None:
        return frozenset()
    try:
        lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text: save it as UTF-8.") from error
    names = [line.partition("#")[0].strip() for line in lines]
    for number, name in enumerate(names, 1):
        if name and name not in PROPERTIES:
            raise InputError(f"Line {number} of {path} names {name!r}, which is no property.")
    return frozenset(names) - {""}
