"""The report on a port."""

from dataclasses import dataclass, field

from ..document import counted, wrapped
from ..report import Report, Verdict

_MEANINGS = {
    Verdict.CONFORMS: "the port predicts what xgboost does on every row, up to rounding.",
    Verdict.VIOLATES: "the port does not predict what xgboost does.",
    Verdict.INCONCLUSIVE: "the port is not shown to be right, and not shown to be wrong.",
}
_VALUES_PRINTED = 60


@dataclass(frozen=True)
class Count:
    """How many splits or leaves there are, how many any row can reach, and how many one did."""

    total: int
    reachable: int
    reached: int


@dataclass(frozen=True)
class Example:
    """A row that shows a fault, with its values under the features' names."""

    row_id: int
    values: dict[str, float]

    def __str__(self) -> str:
        shown = [f"{name}={value!r}" for name, value in self.values.items()]
        return ", ".join(shown[:_VALUES_PRINTED] + ["..."] * (len(shown) > _VALUES_PRINTED))


@dataclass(frozen=True, kw_only=True)
class PortReport(Report):
    """The verdict on a port. In a finding, `stored` is its answer and `expected` is xgboost's."""

    output: str
    rounds: int
    rows: int
    wrong_rows: int = 0
    splits: Count
    leaves: Count
    smallest_fault: float  # a leaf that is off by more than this would have shown, wherever it is
    close_splits: list[tuple[int, int]] = field(default_factory=list)  # as (tree, node)
    example: Example | None = None

    @property
    def meaning(self) -> str:
        return _MEANINGS[self.verdict]

    @property
    def next_step(self) -> str:
        if self.verdict is Verdict.VIOLATES and not (self.cause and self.cause.next_step):
            return "Do not serve this port. Follow the row below through it, beside the model."
        return super().next_step

    @property
    def extent(self) -> str:
        wrong = f" ({self.wrong_rows:,} wrong)" if self.wrong_rows else ""
        return (
            f"Examined: {counted(self.rows, 'row')}{wrong}, which reach "
            f"{self.splits.reached:,} of {self.splits.total:,} splits and "
            f"{self.leaves.reached:,} of {self.leaves.total:,} leaves in "
            f"{counted(self.trees, 'tree')}."
        )

    def details(self) -> str:
        lines = [super().details()]
        if self.example:
            values = wrapped(str(self.example)).splitlines()
            lines += [f"Row {self.example.row_id}:", *(f"  {line}" for line in values)]
        return "\n".join(lines)
