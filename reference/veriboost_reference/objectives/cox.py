"""Survival analysis by Cox's proportional hazards.

A row's hazard is exp(m) times one that all rows share. A positive label is the time of an event.
Any other says that the row left the study at the time |y|, with no event seen.
"""

from collections.abc import Sequence
from itertools import groupby

from ..arithmetic.libm import divide, exp, log
from ..method.data import Dataset, add_up
from ..method.losses import Derivatives
from .base import times
from .log_link import LogLink
from .metric import Metric


def cox_derivatives(
    labels: Sequence[float], margins: Sequence[float], all_at_risk: float
) -> list[Derivatives]:
    """Differentiate Σ (log D − m) over the events, for rows that are in order of time.

    D is Σ exp(m) over the rows still at risk, and starts as `all_at_risk`. At each event a row at
    risk had the chance p = exp(m)/D of being the one. So g = Σ p − [it was], and h = Σ p(1 − p).

    Of events at the same time, xgboost shows a row only those up to its own place in the order.

    >>> cox_derivatives(labels=[1, -2], margins=[0, 0], all_at_risk=2)
    [(-0.5, 0.25), (0.5, 0.25)]
    """
    at_risk, inverses, inverse_squares = all_at_risk, 0.0, 0.0
    derivatives = []
    for _, tied in groupby(zip(labels, margins, strict=True), key=lambda row: abs(row[0])):
        leaving = 0.0
        for label, margin in tied:
            hazard, is_event = exp(margin), label > 0
            if is_event:
                inverses += divide(1, at_risk)
                inverse_squares += divide(1, at_risk * at_risk)
            chances = hazard * inverses
            derivatives.append((chances - is_event, chances - hazard * hazard * inverse_squares))
            leaving += hazard
        at_risk -= leaving
    return derivatives


class Cox(LogLink):
    """`survival:cox`. It predicts each row's hazard, relative to the others'."""

    metric = "cox-nloglik"
    labels = "one number"
    row_by_row = False
    can_estimate_zero = True

    def all_derivatives(self, margins: Sequence[float], data: Dataset) -> list[Derivatives]:
        """xgboost adds up the hazards from single precision, but takes them off again in double."""
        order = sorted(range(len(margins)), key=lambda i: abs(data.labels[i]))
        labels, in_order = [data.labels[i] for i in order], [margins[i] for i in order]
        all_at_risk = add_up(float(exp(self.number(margin))) for margin in in_order)
        by_row = dict(zip(order, cox_derivatives(labels, in_order, all_at_risk), strict=True))
        return [times(by_row[i], weight) for i, weight in enumerate(data.weights)]

    def estimate(self, data: Dataset) -> float:
        """Return 1. Only the ratios of hazards matter, so every constant is as good."""
        return 1


class XGBoostCox(Cox):
    """Cox regression in xgboost. Before 3.5 it took a Newton step all the same."""

    def estimate(self, data: Dataset) -> float:
        return 1 if self.dialect.fits_intercepts_to_losses else self.newton_estimate(data)


class CoxNegLogLik(Metric):
    """`cox-nloglik`: the mean over events of −log(the row's hazard / that of all rows at risk).

    >>> round(CoxNegLogLik().score_output([1, 1], Dataset([[0], [0]], labels=[1, -2])), 4)  # log 2
    0.6931
    """

    def suits_outputs(self) -> bool:
        return self.params.num_output == 1

    def score_output(self, predictions: Sequence[float], data: Dataset) -> float:
        hazards = [self.number(prediction) for prediction in predictions]
        rows = sorted(zip(data.labels, hazards, strict=True), key=lambda row: abs(row[0]))
        at_risk = add_up(float(hazard) for hazard in hazards)
        terms = []
        for _, group in groupby(rows, key=lambda row: abs(row[0])):
            tied = list(group)
            terms += [log(at_risk) - float(log(hazard)) for label, hazard in tied if label > 0]
            at_risk -= add_up(float(hazard) for _, hazard in tied)
        return divide(add_up(terms), len(terms))
