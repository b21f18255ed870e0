"""What `explain` returns: a report on one node or one row, with the numbers behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ..document import Section
from ..report import Report, Verdict


@dataclass(frozen=True)
class Number:
    """A number of the model, what the data gives for it, and how far rounding may part them."""

    stored: float
    derived: float | None = None
    bound: float | None = None


@dataclass(frozen=True)
class Split:
    """One way to split a node. `test` is a threshold, or the category codes that go right.

    `outcome` is "chosen", "tied", "lower", "higher" or, at a leaf, "legal". For a split that
    was not open to training, it is the rule that barred it.
    """

    feature: int
    test: float | tuple[int, ...]
    default_left: bool
    gain: float
    outcome: str


@dataclass(frozen=True)
class Step:
    """The leaf that a row reaches in one tree, and the margin of one output after it.

    A vector leaf makes a step for each output. The `leaf` is multiplied by `scale`, DART's weight.
    """

    tree: int
    node: int
    leaf: Number
    margin: float
    output: int = 0
    scale: float = 1.0


@dataclass(frozen=True, kw_only=True)
class Explanation(Report):
    """A report with a derivation. Its verdict covers what is explained, not the whole model."""

    _sections: Sequence[Section] = field(default=(), repr=False, compare=False)

    @property
    def meaning(self) -> str:
        if self.verdict is Verdict.INCONCLUSIVE:
            return "the numbers below are the model's own, and are not shown to be right or wrong."
        verb = "follows" if self.ok else "does not follow"
        return f"the part of the model shown below {verb} from this data and these parameters."

    def details(self) -> str:
        return "\n\n".join([*map(str, self._sections), super().details()])


@dataclass(frozen=True, kw_only=True)
class NodeExplanation(Explanation):
    """The explanation of one node.

    `numbers` has "cover", and "gain" and "weight" or "leaf", if the model stores them. What cannot
    be derived is None, and the verdict is then no pass. With vector leaves there are "leaf 0",
    "leaf 1" and so on, or "weight 0" and so on, and the two sums cover all the outputs.
    """

    tree: int
    node: int
    numbers: dict[str, Number]
    rows: np.ndarray | None = field(default=None, compare=False)
    gradient_sum: float | None = None
    hessian_sum: float | None = None
    splits: list[Split] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class RowExplanation(Explanation):
    """The explanation of one row's prediction.

    `start` and `margin` have one entry per output: before the first tree and after the last.
    """

    row: int
    start: list[float]
    steps: list[Step]
    margin: list[float]
    prediction: list[float]
