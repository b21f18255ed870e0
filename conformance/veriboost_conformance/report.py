"""What a comparison or an audit found, for people (`str`) and for programs (`to_json`)."""

import json
import math
from dataclasses import dataclass, field, fields, is_dataclass
from enum import StrEnum
from typing import Any

from .document import counted, wrapped

FORMAT_VERSION = 1
FINDINGS_PRINTED = 10


class Verdict(StrEnum):
    """The outcome of a comparison (the first two) or of an audit."""

    IDENTICAL = "identical"
    DIFFERS = "differs"
    CONFORMS = "conforms"
    VIOLATES = "violates"
    INCONCLUSIVE = "inconclusive"


_MEANINGS = {
    Verdict.IDENTICAL: "the two models have the same trees, down to the last bit of each number.",
    Verdict.DIFFERS: "the two models are not the same.",
    Verdict.CONFORMS: "the model follows from this data and these parameters.",
    Verdict.VIOLATES: "the model does not follow from this data and these parameters.",
    Verdict.INCONCLUSIVE: "the model is not shown to be right, and not shown to be wrong.",
}
# For a report whose cause has no next step of its own.
_NEXT_STEPS = {
    Verdict.IDENTICAL: "None is needed. Only an audit shows that they follow from their data.",
    Verdict.DIFFERS: "Compare the models with their training data and parameters to find why.",
    Verdict.CONFORMS: 'None is needed. The list "Not checked" says what this verdict leaves open.',
    Verdict.VIOLATES: (
        "Make sure that the data and the parameters are exactly those of the training. "
        "If they are, do not rely on this model."
    ),
    Verdict.INCONCLUSIVE: (
        "Do not take this as a pass. Supply what the cause says is missing, and check again."
    ),
}


class Obstacle(StrEnum):
    """A kind of thing that keeps an audit from passing a model."""

    # A leaf whose H + lambda is within rounding of 0, so that any value would fit. It has no rows,
    # or it holds what exact sums of its rows give, or neither.
    EMPTY_LEAF = "empty leaf"
    LIGHT_LEAF = "light leaf"
    UNBOUNDED_LEAF = "unbounded leaf"
    MIDPOINT = "midpoint"  # a split of exact's that would pass, had its threshold stayed in its gap
    OTHER = "other"


@dataclass(frozen=True)
class Finding:
    """One thing that is not as it should be.

    `check` names it for programs ("leaf", "gain", ...). `tree` and `node` are None where it
    concerns the whole model. In an audit `stored` is the model's number and `expected` the one
    derived from the data; in a comparison they are the first model's and the second's.
    """

    check: str
    message: str
    tree: int | None = None
    node: int | None = None
    stored: Any = None
    expected: Any = None

    def __str__(self) -> str:
        levels = (("tree", self.tree), ("node", self.node))
        place = ", ".join(f"{name} {index}" for name, index in levels if index is not None)
        return f"{place}: {self.message}" if place else self.message


@dataclass(frozen=True)
class Cause:
    """Why the findings arose, and what to do about it.

    `name` is for programs ("eta", "tie", ...). `message` and `next_step` are whole sentences, and
    become a report's second and third lines. With no `next_step`, the verdict's usual one is given.
    """

    name: str
    message: str
    next_step: str = ""

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Parameter:
    """A training parameter as the audit used it.

    `source` is "user", "config", "booster", "model" or "default".
    """

    name: str
    value: Any
    source: str


@dataclass(frozen=True)
class Report:
    """A verdict and its evidence. `trees` and `nodes` count what was compared or checked."""

    verdict: Verdict
    findings: list[Finding] = field(default_factory=list)
    cause: Cause | None = None
    trees: int = 0
    nodes: int = 0
    dialect: str | None = None
    parameters: list[Parameter] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    not_checked: list[str] = field(default_factory=list)
    _obstacles: frozenset[Obstacle] = field(default=frozenset(), repr=False, compare=False)
    platform: str | None = None  # whose rules the model follows, as the audit worked it out
    threads: int | None = None  # of the training, if its row samples depend on them

    @property
    def obstacles(self) -> frozenset[Obstacle]:
        """The kinds of thing that bar a pass. It is empty exactly if the report is `ok`."""
        return frozenset() if self.ok else self._obstacles or frozenset({Obstacle.OTHER})

    @property
    def ok(self) -> bool:
        """True for identical and conforms alone."""
        return self.verdict in (Verdict.IDENTICAL, Verdict.CONFORMS)

    @property
    def exit_code(self) -> int:
        """0 for a pass, 1 for a failure, 3 for inconclusive. (2 is kept for bad input.)"""
        if self.verdict is Verdict.INCONCLUSIVE:
            return 3
        return 0 if self.ok else 1

    @property
    def meaning(self) -> str:
        """The verdict in plain words. A report on something else than a whole model has its own."""
        return _MEANINGS[self.verdict]

    @property
    def next_step(self) -> str:
        """What the reader should do now."""
        return (self.cause and self.cause.next_step) or _NEXT_STEPS[self.verdict]

    @property
    def summary(self) -> list[str]:
        """The three lines that every form of the report opens with: verdict, cause, next step."""
        return [
            f"{self.verdict} - {self.meaning}",
            f"Cause: {self._cause_in_words()}",
            f"Next step: {self.next_step}",
        ]

    @property
    def extent(self) -> str:
        """How much was checked or compared."""
        return f"Examined: {counted(self.nodes, 'node')} in {counted(self.trees, 'tree')}."

    def _cause_in_words(self) -> str:
        """Where no cause is shown, the first finding is the most that can be said."""
        if self.cause and self.cause.name != "unknown":
            return self.cause.message
        if self.ok:
            return "None, as nothing was found."
        known = [self.cause.message] if self.cause and self.cause.message else []
        if self.findings and str(self.findings[0]) not in "".join(known):
            known.append(f"First finding: {self.findings[0]}.")
        return " ".join(["Unknown.", *known])

    def to_dict(self) -> dict[str, Any]:
        """Return the report as values that strict JSON can hold."""
        heading = {"format_version": FORMAT_VERSION, "ok": self.ok, "summary": self.summary}
        return heading | _plain(self)

    def to_json(self) -> str:
        return json.dumps(self.to_dict(), indent=2, allow_nan=False)

    def __str__(self) -> str:
        return "\n".join([*self.summary, "", self.details()])

    def details(self) -> str:
        """Return the text that follows the summary."""
        findings = [str(finding) for finding in self.findings[:FINDINGS_PRINTED]]
        if len(self.findings) > FINDINGS_PRINTED:
            findings.append(f"and {len(self.findings) - FINDINGS_PRINTED:,} more")
        sections = {
            "Findings": findings,
            "Notes": self.notes,
            "Not checked": self.not_checked,
            "Parameters, by source": _by_source(self.parameters),
        }
        lines = [self.extent]
        for title, entries in sections.items():
            if entries:
                lines += [f"{title}:", *(f"  {entry}" for entry in entries)]
        return "\n".join(lines)


def _by_source(parameters: list[Parameter]) -> list[str]:
    lines: list[str] = []
    for source in dict.fromkeys(parameter.source for parameter in parameters):
        listed = ", ".join(f"{p.name}={p.value}" for p in parameters if p.source == source)
        lines += wrapped(f"{source}: {listed}", hanging="  ").splitlines()
    return lines


def _plain(value: Any) -> Any:
    """Turn numpy values into Python's, and NaN and infinities, which JSON lacks, into text."""
    if is_dataclass(value):
        value = {f.name: getattr(value, f.name) for f in fields(value) if f.name[0] != "_"}
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Verdict) or (isinstance(value, float) and not math.isfinite(value)):
        return str(value)
    return value
