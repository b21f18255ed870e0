"""A port's answers, beside what they should have been."""

from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..auditing.rounded import TINY
from ..models.model import listed
from .standard import Margins, Standard

_SAMPLE = 256


@dataclass(frozen=True)
class Evidence:
    """Rows, the port's answers to them, and the margins that the standard gives them."""

    standard: Standard
    table: np.ndarray
    answers: np.ndarray  # (rows, answers)
    printing: np.ndarray  # how far printing may have moved each answer
    margins: Margins

    @cached_property
    def is_wrong(self) -> np.ndarray:
        return ~self.agree(np.arange(len(self.table)), self.margins)

    @cached_property
    def wrong(self) -> np.ndarray:
        return np.flatnonzero(self.is_wrong)

    @cached_property
    def strain(self) -> np.ndarray:
        """The square of the share of its bound that each row's answer takes, up to 1."""
        link = self.standard.link
        low, high = link.allowed(*self.margins)
        gaps = link.encode(self.answers, low.shape[1]) - (low + high) / 2
        shares = np.fmin(abs(gaps) / ((high - low) / 2 + self.printing + TINY), 1)
        return shares.max(axis=1) ** 2

    def agree(self, rows: np.ndarray, margins: Margins, like: Standard | None = None) -> np.ndarray:
        """Say of each of these rows whether a right port could answer so, given these margins."""
        link = (like or self.standard).link
        low, high = link.allowed(*margins)
        answers, printing = link.encode(self.answers[rows], low.shape[1]), self.printing[rows]
        return ((answers + printing >= low) & (answers - printing <= high)).all(axis=1)

    def fits(self, like: Standard) -> bool:
        """Say whether another way to predict gives every answer. Most fail on the first few."""
        return like.n_answers == self.answers.shape[1] and all(
            self.agree(rows, like.margins(self.table[rows]), like).all() for rows in self._samples
        )

    @cached_property
    def _samples(self) -> list[np.ndarray]:
        every_row = np.arange(len(self.table))
        return [spread(self.wrong, 8), spread(self.wrong), spread(every_row), every_row]

    def best_shift(self, rows: np.ndarray, outputs: np.ndarray) -> np.ndarray:
        """Return what to add to these outputs' margins to suit the most of these rows."""
        rows, link = spread(rows), self.standard.link
        value, error = self.margins.of(rows)
        low, high = link.allowed(value, error)
        answers, widths = link.encode(self.answers[rows], value.shape[1]), high - low + TINY
        shift, least = np.zeros(value.shape[1]), error[:, outputs].min(axis=0) / 8 + 1e-12
        step, last, has_turned = 8 * least, np.zeros(len(outputs)), np.zeros(len(outputs), bool)
        for _ in range(100):  # ever longer steps until one goes too far, and then ever shorter
            predicted = link.encode(link.predict(value + shift), value.shape[1])
            votes = np.nansum(((answers - predicted) / widths).clip(-1, 1), axis=0)
            own = votes[outputs]
            if len(outputs) == 1:  # one margin may show in the other columns too
                own += (votes.sum() - own) * (-1 if link.outputs_compete else 1)
            has_turned |= own * last < 0
            step *= np.where(has_turned, 0.6, 2)
            shift[outputs] += step * np.sign(own)
            if (step < least).all() or not own.any():
                break
            last = own
        return np.where(abs(shift) < error.min(axis=0) / 4, 0, shift)

    def expected(self, row: int) -> np.ndarray:
        return self.standard.link.predict(self.margins.value[[row]])[0].astype(np.float32)

    def describe(self, row: int) -> str:
        """Give both answers for one row."""
        link = self.standard.link
        low, high = link.allowed(*self.margins.of(np.array([row])))
        bound = np.max((high - low) / 2 + self.printing[row])
        suffix = "" if link.gives_classes else f" (± {bound:.2g})"
        ours = listed(self.expected(row))
        return (
            f"in row {row} the port gives {listed(self.answers[row])}, and xgboost {ours}{suffix}"
        )


def spread(rows: np.ndarray, most: int = _SAMPLE) -> np.ndarray:
    """Return some of these rows, evenly spaced."""
    return rows[:: len(rows) // most + 1]
