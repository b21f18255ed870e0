"""What `compare` returns: a report, and how far the predictions move."""

from dataclasses import dataclass

from ..document import counted
from ..report import Report


@dataclass(frozen=True)
class PredictionChange:
    """How far two models' predictions lie apart on `n_rows` rows.

    `rows` is the share of rows with any other prediction. `largest` is the widest gap in any
    output, and `row` has it. For probabilities, `classes` is the share with another class.
    """

    rows: float
    largest: float
    row: int
    classes: float | None
    n_rows: int

    def __str__(self) -> str:
        total = counted(self.n_rows, "row")
        if not self.rows:
            return f"No prediction changes on these {total}."
        flips = "" if self.classes is None else f" The class changes in {self._part(self.classes)}."
        return (
            f"Of {total}, the prediction changes in {self._part(self.rows)}, "
            f"by at most {self.largest:,.6g} (row {self.row}).{flips}"
        )

    def _part(self, share: float) -> str:
        return f"{round(share * self.n_rows):,} ({100 * share:.4g}%)" if share else "none"


@dataclass(frozen=True, kw_only=True)
class Comparison(Report):
    """The report on two models. `prediction_change` needs data."""

    prediction_change: PredictionChange | None = None

    @property
    def meaning(self) -> str:
        return f"{super().meaning} {self.prediction_change or ''}".rstrip()
