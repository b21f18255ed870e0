"""An objective: a loss, with all that training and prediction need around it."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ..arithmetic.float32 import f32, widened
from ..arithmetic.overflow import DivergedError
from ..extensions.dialect import Dialect
from ..extensions.order_free import exact_mean, exact_total
from ..extensions.sampling import ExtendedSampler
from ..extensions.targets import by_target
from ..method.data import Dataset, column, weighted_mean
from ..method.losses import Derivatives
from ..method.objective import Sums, total
from ..parameters import Parameters

Table = Sequence[Sequence[float]]  # margins or predictions: by row, then by output
Blocks = dict[str, dict[str, str]]  # parameters as a model file keeps them

# What the labels are. Only "numbers" can come in several columns.
Labels = Literal["numbers", "one number", "classes", "intervals", "ranking"]

NOT_SET = 2**32 - 1


@dataclass(frozen=True)
class Requirement:
    """What a label or a parameter must be, in words and as a test."""

    words: str
    holds: Callable[[float, Parameters], bool]


ANY_NUMBER = Requirement("a number", lambda number, params: True)
POSITIVE = Requirement("above 0", lambda number, params: number > 0)
BINARY = Requirement("0 or 1", lambda number, params: number in (0, 1))


def times(derivatives: Derivatives, weight: float) -> Derivatives:
    """Return u·g and u·h."""
    return derivatives[0] * weight, derivatives[1] * weight


def newton_step(sums: Sums) -> float:
    """Return −G/H, without any penalty.

    >>> newton_step(Sums(-6, 2))
    3.0
    """
    return f32(-sums.gradient / max(sums.hessian, f32(1e-6)))


def as_text(value: Any) -> str:
    """Write a parameter as a model file has it.

    >>> as_text((0.25, 0.5)), as_text(True)
    ('[0.25,0.5]', '1')
    """
    if isinstance(value, str):
        return value
    if isinstance(value, tuple):
        return "[" + ",".join(map(as_text, value)) + "]"
    if value is None or isinstance(value, int):
        return str(NOT_SET if value is None else int(value))
    return f"{float(value):.9g}"


class Objective(ABC):
    """An objective with any number of outputs. Each output has its own margin and its own trees."""

    metric: str  # the default of `eval_metric`
    labels: Labels = "numbers"
    label_range: tuple[float, float] = (-math.inf, math.inf)
    label_requirement = ANY_NUMBER  # for what a range cannot say
    score_requirement = ANY_NUMBER  # on `base_score`
    alphas = ""  # the parameter that lists its outputs, if one does
    outputs = 1  # for one column of labels, unless `alphas` or the classes say
    row_by_row = True  # a row's gradient depends on no other row
    needs_rule = ""  # it exists only in a dialect that has this rule
    sketches_once = False  # approx keeps the first tree's bins

    def __init__(
        self, params: Parameters | None = None, sampler: ExtendedSampler | None = None
    ) -> None:
        self.params = params or Parameters()
        self.dialect = self.params.dialect
        self.number = self.dialect.number
        self.sampler = sampler or ExtendedSampler(self.params)  # only ranking draws from it

    @abstractmethod
    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        """Return g and h, by output and then by row."""

    @abstractmethod
    def intercept(self, data: Dataset) -> list[float]:
        """Estimate `base_score`: the prediction of each output before there is any tree."""

    def link(self, scores: Sequence[float]) -> list[float]:
        """Return the margins that `base_score` stands for."""
        return list(scores)

    def transform(self, margins: Sequence[float]) -> list[float]:
        """Return the predictions that a row's margins stand for."""
        return list(margins)

    def predict(self, margins: Sequence[float]) -> list[float]:
        """Return what the user is given for a row."""
        return self.transform(margins)

    def default_metric(self) -> str:
        """Return the name of the metric that is used when none is given."""
        return self.metric

    @classmethod
    def defaults(cls, dialect: Dialect) -> dict[str, float]:
        """Return the parameters whose defaults are not the usual ones."""
        return {}

    def saved(self) -> Blocks:
        """Return the parameters that the model file keeps."""
        return {}

    def learned(self) -> dict[str, Sequence[float]]:
        """Return what the objective itself has learned in training, as the model file names it."""
        return {}

    # Parts that the subclasses build on

    def block(self, title: str, *names: str) -> Blocks:
        """Return some parameters as one block of a model file."""
        return {title: {name: as_text(getattr(self.params, name)) for name in names}}

    def stored(self, derivatives: Iterable[Derivatives]) -> list[Sums]:
        """Round each row's g and h. Training ends if one has overflowed."""
        pairs = [Sums(self.dialect.rounded(g), self.dialect.rounded(h)) for g, h in derivatives]
        for i, pair in enumerate(pairs):
            if not math.isfinite(pair.gradient + pair.hessian):
                name = self.params.objective
                raise DivergedError(f"{name} has no finite gradient at row {i}: it diverged.")
        return pairs

    def mean(self, data: Dataset) -> float:
        """Return the weighted mean of the labels."""
        return exact_mean(data) if self.params.order_free else self.dialect.mean_label(data)

    def step(self, gradients: Iterable[Sums]) -> float:
        """Return the Newton step of a leaf that holds all the rows."""
        return newton_step(exact_total(gradients) if self.params.order_free else total(gradients))


class ScalarObjective(Objective):
    """An objective with one margin for each label. Most need only `derivatives` and `estimate`."""

    def derivatives(self, label: float, margin: float) -> Derivatives:
        """Return g and h for a row of weight 1."""
        raise NotImplementedError

    def weighted_derivatives(self, label: float, margin: float, weight: float) -> Derivatives:
        """Return u·g and u·h."""
        return times(self.derivatives(label, margin), weight)

    def all_derivatives(self, margins: Sequence[float], data: Dataset) -> list[Derivatives]:
        """Return u·g and u·h for every row."""
        rows = zip(data.labels, margins, self.weights(data), strict=True)
        return [self.weighted_derivatives(self.number(y), self.number(m), u) for y, m, u in rows]

    def estimate(self, data: Dataset) -> float:
        """Return the constant prediction to start from. For many losses the mean is the best."""
        return self.mean(data)

    def margin_of(self, prediction: float) -> float:
        """Return the margin that a prediction stands for."""
        return prediction

    def prediction_of(self, margin: float) -> float:
        """Undo `margin_of`."""
        return margin

    # With several columns of labels, each is a problem of its own.

    def gradients(self, margins: Table, data: Dataset) -> list[list[Sums]]:
        return [
            self.stored(self.all_derivatives(column(margins, output), target))
            for output, target in enumerate(self.targets(data))
        ]

    def intercept(self, data: Dataset) -> list[float]:
        return [self.estimate(target) for target in self.targets(data)]

    def link(self, scores: Sequence[float]) -> list[float]:
        return [widened(self.margin_of(self.number(score))) for score in scores]

    def transform(self, margins: Sequence[float]) -> list[float]:
        return [widened(self.prediction_of(self.number(margin))) for margin in margins]

    def targets(self, data: Dataset) -> list[Dataset]:
        """Return one data set for each output."""
        return by_target(data) if self.labels == "numbers" else [data]

    # `scale_pos_weight`

    def scales_positives(self) -> bool:
        """Say whether the rows that are labelled 1 count `scale_pos_weight` times."""
        return False

    def weights(self, data: Dataset) -> list[float]:
        """Return how many times each row counts."""
        scale = self.params.scale_pos_weight if self.scales_positives() else 1
        rows = zip(data.labels, data.weights, strict=True)
        return [self.dialect.rounded(u * scale if y == 1 else u) for y, u in rows]

    def saved(self) -> Blocks:
        return self.block("reg_loss_param", "scale_pos_weight") if self.scales_positives() else {}

    # Where xgboost does not work out the best constant, it takes one Newton step towards it.

    def step_from(self, margin: float, data: Dataset) -> float:
        """Return the Newton step from a margin that all rows share."""
        return self.step(self.stored(self.all_derivatives([margin] * len(data.rows), data)))

    def newton_estimate(self, data: Dataset) -> float:
        """Return the prediction after one Newton step from a margin of 0."""
        return self.transform([self.step_from(0.0, data)])[0]

    def is_scaled(self) -> bool:
        """Say whether `scale_pos_weight` has any effect, as xgboost judges it."""
        return self.scales_positives() and abs(f32(self.params.scale_pos_weight - 1)) > f32(1e-6)

    def mean_unless_scaled(self, data: Dataset) -> float:
        """Return the mean label, which knows nothing of `scale_pos_weight`, or else take a step."""
        return self.newton_estimate(data) if self.is_scaled() else self.mean(data)


class TextbookObjective(ScalarObjective):
    """What squared error and log loss share. Their formulas are in `method.losses`."""

    def scales_positives(self) -> bool:
        return True

    def estimate(self, data: Dataset) -> float:
        """Return the mean label, which is the constant of least loss."""
        weights = self.weights(data)
        if not any(weights):
            message = "scale_pos_weight leaves no row any weight to start from; set base_score."
            raise ValueError(message)
        return weighted_mean(data.labels, weights)

    def stored(self, derivatives: Iterable[Derivatives]) -> list[Sums]:
        """Keep g and h as they come, as the textbook does."""
        return [Sums(widened(g), widened(h)) for g, h in derivatives]
