"""A whole run of the suite, and what it adds up to."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError
from . import coverage
from .implementations import BUILT_IN, Implementation, load
from .registry import PROPERTIES, Property
from .runner import Outcome, Status
from .set_aside import caps_exceeded

Pair = tuple[Property, Implementation]


@dataclass(frozen=True)
class Run:
    """The outcomes of one run. It is whole if every property ran on all that are built in."""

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
    def set_aside(self) -> Counter[str]:
        return sum((outcome.set_aside for outcome in self.outcomes), Counter())

    @property
    def examples(self) -> int:
        return sum(outcome.examples for outcome in self.outcomes)

    @property
    def tried(self) -> int:
        """The number of examples, with those that were set aside."""
        return self.examples + self.set_aside.total()

    @property
    def shortfalls(self) -> list[str]:
        """Why a whole run checked too little. A quick one is too short to reach everything."""
        if not self.is_whole:
            return []
        unreached = [] if self.profile == "quick" else coverage.shortfalls(self.counts)
        return caps_exceeded(self.set_aside, self.tried, "run") + unreached

    @property
    def stale_names(self) -> list[str]:
        """The properties that were expected to fail, and passed."""
        passed = (o.prop.name for o in self.outcomes if o.status is Status.PASSED)
        return sorted(set(passed) & set(self.expected_failures))

    @property
    def exit_code(self) -> int:
        """0 for a pass, 1 for a failure, and 3 if nothing was checked."""
        if self.failures or self.shortfalls:
            return 1
        return 0 if self.examples else 3


def select(implementation: str | None, patterns: Collection[str] = ()) -> list[Pair]:
    """Pair each property whose name holds a pattern with the implementations that it is for."""
    subjects = BUILT_IN.values() if implementation is None else [load(implementation)]
    pairs = [(prop, s) for prop in PROPERTIES.values() for s in subjects if prop.concerns(s)]
    for pattern in patterns:
        if not any(pattern in prop.name for prop, _ in pairs):
            raise InputError(f"No property has {pattern!r} in its name; --list shows them all.")
    return [pair for pair in pairs if not patterns or any(p in pair[0].name for p in patterns)]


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
