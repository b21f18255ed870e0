"""What xgboost predicts, and how far from that a right port may be.

Margins are summed in float64, so that the bound has to cover the port's rounding alone.
"""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import NamedTuple

import numpy as np

from .. import oracle
from ..auditing.objectives import OBJECTIVES
from ..auditing.rounded import TINY, UNIT, Rounded, bound
from ..dialects import DIALECTS
from ..errors import InputError
from ..models import Model
from .forest import Forest, forest_of, leaf_sums, outputs_of
from .links import LINKS, Link

OUTPUTS = ("prediction", "margin")


class Margins(NamedTuple):
    """Each row's margins, and the most that a right port's rounding can move them."""

    value: np.ndarray
    error: np.ndarray

    def of(self, rows: np.ndarray) -> "Margins":
        return Margins(self.value[rows], self.error[rows])


@dataclass(frozen=True)
class Standard:
    """A way to predict: xgboost's or, with a field changed, that of a port with a known fault."""

    model: Model
    forest: Forest
    link: Link
    start: Margins  # before any tree, as one row
    n_rounds: int
    marker: float = np.nan  # a value that counts as missing
    missing_as: float = np.nan  # the value that is read in place of a missing one
    columns: tuple[int, ...] = ()  # the column that each feature is read from, unless its own
    order: tuple[int, ...] = ()  # the output that each column of margins holds, unless its own

    @property
    def n_trees(self) -> int:
        return self.model.round_starts[self.n_rounds]

    @property
    def n_answers(self) -> int:
        """How many numbers a port gives for each row."""
        return self.link.predict(np.zeros((1, self.model.n_outputs))).shape[1]

    @property
    def feature_names(self) -> list[str]:
        return self.model.feature_names or [f"f{j}" for j in range(self.model.n_features)]

    def as_read(self, table: np.ndarray) -> np.ndarray:
        """Return rows as the trees get them."""
        if self.columns:
            table = table.take(self.columns, axis=1)
        if np.isnan([self.marker, self.missing_as]).all():
            return table
        is_missing = np.isnan(table) | (table == np.float32(self.marker))
        return np.where(is_missing, np.float32(self.missing_as), table)

    def margins(self, table: np.ndarray) -> Margins:
        forest = self.forest._replace(roots=self.forest.roots[: self.n_trees])
        total, size = leaf_sums(forest, self.as_read(table), self.model.n_outputs)
        value, size = total + self.start.value, size + abs(self.start.value)
        # A leaf may be read from its decimal. With DART so may its weight, and they are multiplied.
        is_weighted = bool((forest.weight != 1).any())
        terms = self.start.error + (3 if is_weighted else 1) * UNIT * size
        # xgboost's in-place prediction adds the intercept to each DART tree, and takes it away.
        counts = self._trees_by_output(forest)
        terms = terms + is_weighted * 2 * UNIT * (size + counts * abs(self.start.value))
        # In any order, no partial sum exceeds that of all the terms of one sign.
        largest = ((size + abs(value)) / 2 + terms) * (1 + UNIT) ** counts
        error, order = terms + counts * _half_step(largest), list(self.order) or slice(None)
        return Margins(value[:, order], error[:, order])

    def _trees_by_output(self, forest: Forest) -> np.ndarray:
        outputs = outputs_of(forest, forest.roots)
        return np.bincount(outputs.ravel(), minlength=self.model.n_outputs)


def _half_step(size: np.ndarray) -> np.ndarray:
    """Return the most that float32 loses in rounding a number of up to this size."""
    return np.where(size > 0, np.ldexp(UNIT, np.frexp(size)[1] - 1), 0) + TINY


def standard_of(model: Model) -> Standard:
    """Return how the installed xgboost predicts with all of a model's rounds."""
    _require_usable(model)
    stored = model.intercept[None].astype(np.float32)
    to_margin = OBJECTIVES[model.objective].link.to_margin
    # A port may read the intercept from its decimal, and has its own log.
    start = to_margin(Rounded(stored, UNIT * abs(model.intercept[None])), DIALECTS[oracle.DIALECT])
    forest = forest_of(model)
    if not all(np.isfinite(part).all() for part in (start.value, forest.values, forest.weight)):
        raise InputError("The model's intercept or one of its leaves gives no finite margin.")
    return Standard(
        model,
        forest,
        LINKS.get(model.objective, Link()),
        Margins(start.value.astype(float), bound(start)),
        model.n_rounds,
        np.nan if model.missing is None else model.missing,
    )


def as_claimed(standard: Standard, output: str, rounds: int | None) -> Standard:
    """Return the standard for a port that is said to give this output from this many rounds."""
    model = standard.model
    if output not in OUTPUTS:
        raise InputError(f"output must be 'prediction' or 'margin', not {output!r}.")
    if rounds is not None and not (isinstance(rounds, Integral) and 0 < rounds <= model.n_rounds):
        raise InputError(f"rounds must be from 1 to the model's {model.n_rounds}, not {rounds!r}.")
    leaves_unsorted = model.objective == "reg:quantileerror" and oracle.is_before("3.4")
    link = Link() if output == "margin" or leaves_unsorted else standard.link
    return replace(standard, link=link, n_rounds=rounds or model.n_rounds)


def _require_usable(model: Model) -> None:
    if model.library != "xgboost":
        raise InputError(f"A port is checked against an xgboost model, not {model.library}'s.")
    if model.objective not in OBJECTIVES:
        raise InputError(f"The model has the unknown objective {model.objective!r}.")
    if model.load_fault:
        raise InputError(f"xgboost cannot load the model: {model.load_fault}.")
    if not model.n_features:
        raise InputError("The model has no features.")
