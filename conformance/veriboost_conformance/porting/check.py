"""The entry points: `check_port`, and the two steps that the command takes apart."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..auditing.reading.features import numbers, read_features
from ..document import counted
from ..errors import InputError
from ..models import read_model
from .report import PortReport
from .rows import Rows, build_rows
from .standard import Standard, as_claimed, standard_of
from .verdict import judge


def check_port(
    model: Any,
    predict: Callable[[np.ndarray], Any],
    output: str = "prediction",
    rounds: int | None = None,
    *,
    X: Any = None,
    missing: float | None = None,
) -> PortReport:
    """Check that a converted model predicts what xgboost does.

    `model` is a path, a Booster or a fitted estimator. `predict` is the port: it gets one float32
    table, with NaN for a missing value and codes for categories. It returns what `Booster.predict`
    does or, if `output` is "margin", the margins. `rounds` is how many it should have: by default
    the best for an estimator that stopped early, and otherwise all. The rows of `X` are checked
    too. `missing` is a value that stands for a missing one, as in xgboost.
    """
    if not callable(predict):
        raise InputError(f"predict must be a function of a table, not {type(predict).__name__}.")
    check = prepare(model, output, rounds, X=X, missing=missing)
    return check.judge(predict(check.rows.table.copy()))


@dataclass(frozen=True)
class PortCheck:
    """Rows for a port, and the standard that its answers are held to."""

    standard: Standard
    rows: Rows
    output: str
    notes: list[str]

    def judge(self, answers: Any, is_printed: bool = False) -> PortReport:
        with np.errstate(all="ignore"):  # very large values overflow, and answers may be anything
            report = judge(self.standard, self.rows, self.output, answers, is_printed)
        return replace(report, notes=report.notes + self.notes)


@np.errstate(all="ignore")
def prepare(
    source: Any, output: str, rounds: int | None, X: Any = None, missing: float | None = None
) -> PortCheck:
    """Read the arguments of `check_port`, and build the rows."""
    model = read_model(source)
    if model.steps is not None:
        raise InputError("A port is held to the trees alone: give the pipeline's last step.")
    if missing is not None:
        if (marker := numbers(missing, "missing")).ndim:
            raise InputError("missing must be one number.")
        model = replace(model, missing=float(marker))
    if rounds is None and (hasattr(source, "get_booster") or model.estimator_params):
        rounds = min(model.n_rounds_used, model.n_rounds) or None
    whole = standard_of(model)
    standard = as_claimed(whole, output, rounds)
    data, notes = (None, []) if X is None else read_features(X, model, None)
    rows = build_rows(whole)
    if data is not None:
        notes.append(f"Your data is the last {counted(len(data), 'row')}, from {len(rows.table)}.")
        rows = replace(rows, table=np.concatenate([rows.table, data]))
    if model.n_rounds_used != standard.n_rounds or standard.n_rounds != model.n_rounds:
        best = f" Its best are {model.n_rounds_used:,}." * (model.best_iteration is not None)
        notes.append(
            f"Held to {standard.n_rounds:,} of the model's {model.n_rounds:,} rounds.{best}"
        )
    return PortCheck(standard, rows, output, notes)
