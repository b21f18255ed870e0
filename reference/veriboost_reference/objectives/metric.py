"""A metric: a score for the predictions. Unlike a loss, it needs no derivatives."""

from collections.abc import Sequence

from ..extensions.targets import by_target
from ..method.data import Dataset, add_up, column
from ..parameters import Parameters
from .base import ANY_NUMBER, Labels, Table


class Metric:
    """A value of `eval_metric`. Most are the weighted mean of a `term`, and need nothing else."""

    labels: Sequence[Labels] = ("numbers", "one number", "ranking")  # those that it can judge
    label_requirement = ANY_NUMBER
    suffix = ""  # how an argument is added to its name, if it takes one: "@k"
    maximize = False  # higher is better

    def __init__(self, params: Parameters | None = None, argument: str = "") -> None:
        """Take the rest of the metric's name, from the "@" on, as `argument`."""
        self.params = params or Parameters()
        self.dialect = self.params.dialect
        self.number = self.dialect.number

    def suits_outputs(self) -> bool:
        """Say whether it can judge as many outputs as the model has."""
        return True

    def term(self, label: float, prediction: float) -> float:
        """Return the score of one row."""
        raise NotImplementedError

    def mean(self, terms: Sequence[float], data: Dataset) -> float:
        """Return the weighted mean of one term for each row."""
        weighted = (
            float(self.number(term) * weight)
            for term, weight in zip(terms, data.weights, strict=True)
            if weight or not self.dialect.skips_weightless_rows
        )
        return add_up(weighted) / add_up(data.weights)

    def score_output(self, predictions: Sequence[float], data: Dataset) -> float:
        """Return the score of one output's predictions."""
        rows = zip(data.labels, predictions, strict=True)
        return self.mean([self.term(self.number(y), self.number(p)) for y, p in rows], data)

    def score(self, predictions: Table, data: Dataset) -> float:
        """Return the mean score of the outputs. If there is one column of labels, all share it."""
        targets = by_target(data) * (self.params.num_target // self.params.num_label_column)
        scores = [self.score_output(column(predictions, k), one) for k, one in enumerate(targets)]
        return add_up(scores) / len(scores)
