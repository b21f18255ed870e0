"""From margins to predictions, with the rounding that a right port may add on the way.

Every array is float64 and has the shape (rows, outputs).
"""

import numpy as np
import scipy.special

from ..auditing.rounded import FLOAT32_MAX, UNIT

Range = tuple[np.ndarray, np.ndarray]

# A port's own exp is within four ulps, which are eight roundings. So are the operations around it.
_OWN_EXP = 16 * UNIT
_LEAST_NORMAL = 2.0**-126  # below it, an exp may give 0


class Link:
    """The link of an objective that predicts the margin itself, and the base of the others."""

    name = "no link function"
    gives_classes = False
    outputs_compete = False  # whether one answer falls as another's margin rises

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return margins

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        """Return the least and the greatest right answer, if each margin may be off by `error`."""
        return self.predict(margins - error), self.predict(margins + error)

    def encode(self, answers: np.ndarray, n_outputs: int) -> np.ndarray:
        """Return answers in the form that `allowed` bounds."""
        return answers

    def resolution(self, margins: np.ndarray, error: np.ndarray, printing: np.ndarray) -> Range:
        """Return the rise, and the fall, of each margin beyond which the answer must be wrong.

        `printing` is how far an answer may have been rounded.
        """
        low, high = self.allowed(margins, error)
        change = self._change_to_cross(high - low + 2 * printing, margins)
        return change, change

    def _change_to_cross(self, width: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return width


class Sorted(Link):
    """The link of quantiles."""

    name = "the sorting of each row's quantiles"

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return np.sort(margins)

    def _change_to_cross(self, width: np.ndarray, margins: np.ndarray) -> np.ndarray:
        # A margin that passes others shares its change with them.
        return np.broadcast_to(width.sum(axis=1, keepdims=True), width.shape)


class Exp(Link):
    """The log link's inverse, and the base of the links that are built on it."""

    name = "exp"

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(margins)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        # An exp that starts by multiplying with log2(e) rounds its argument twice more.
        low, high = super().allowed(margins, error + 2 * UNIT * abs(margins) + _OWN_EXP)
        high = np.where(high > FLOAT32_MAX, np.inf, high + _LEAST_NORMAL)
        return np.minimum(low, FLOAT32_MAX) - _LEAST_NORMAL, high

    def _slope(self, margins: np.ndarray) -> np.ndarray:
        return self.predict(margins)

    def _change_to_cross(self, width: np.ndarray, margins: np.ndarray) -> np.ndarray:
        # Over a distance d, the slope of each of these links falls by at most the factor exp(-d).
        share = width / self._slope(margins)
        return np.where(share < 1, -np.log1p(-share), np.inf)


class ExpMinusOne(Exp):
    """The link of a label that was fitted as log(1 + label)."""

    name = "exp(margin) - 1"

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return np.expm1(margins).clip(-1 + UNIT, FLOAT32_MAX)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        # A port may subtract 1 from its exp, which rounds once more.
        low, high = super().allowed(margins, error)
        return low - 2 * UNIT, high + 2 * UNIT

    def _slope(self, margins: np.ndarray) -> np.ndarray:
        return np.exp(margins)


class Sigmoid(Exp):
    """The link of a probability."""

    name = "the sigmoid"

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return scipy.special.expit(margins)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        # A port may find p as 1 minus the other class's, so that it has the rounding of 1.
        low, high = Link.allowed(self, margins, error)
        return low - _OWN_EXP / 2, high + _OWN_EXP / 2

    def _slope(self, margins: np.ndarray) -> np.ndarray:
        p = self.predict(margins)
        return p * (1 - p)


class Softmax(Sigmoid):
    """The link of several classes' probabilities."""

    name = "the softmax"
    outputs_compete = True

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return scipy.special.softmax(margins, axis=1)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        # The exp may be taken of the margin, or of its distance from the largest.
        error = error + 3 * UNIT * (abs(margins) + abs(margins.max(axis=1, keepdims=True)))
        odds = np.exp(error + error.max(axis=1, keepdims=True) + _OWN_EXP)
        p, sum_and_division = self.predict(margins), (margins.shape[1] + 2) * UNIT
        low = p / (p + (1 - p) * odds) * (1 - sum_and_division)
        high = p / (p + (1 - p) / odds) * (1 + sum_and_division)
        return low - _LEAST_NORMAL, high + _LEAST_NORMAL


class RisingGaps(Exp):
    """The link of expectiles: each lies above the one before by the softplus of its margin."""

    name = "the stacking of each row's expectiles"

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return np.hstack([margins[:, :1], 1e-6 + np.logaddexp(0, margins[:, 1:])]).cumsum(axis=1)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        low, high = Link.allowed(self, margins, error)
        # log(1 + exp(m)) has the rounding of 1, and each gap adds its own.
        rounding = _OWN_EXP * np.arange(margins.shape[1]) * (1 + abs(high) + abs(high[:, :1]))
        return low - rounding, high + rounding

    def _change_to_cross(self, width: np.ndarray, margins: np.ndarray) -> np.ndarray:
        return np.hstack([width[:, :1], super()._change_to_cross(width, margins)[:, 1:]])

    def _slope(self, margins: np.ndarray) -> np.ndarray:
        return scipy.special.expit(margins)


class Sign(Link):
    """The link of the hinge loss."""

    name = "the step from margin to class"
    gives_classes = True

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return (margins > 0).astype(float)

    def encode(self, answers: np.ndarray, n_outputs: int) -> np.ndarray:
        return np.where(np.isin(answers, (0, 1)), answers, np.nan)

    def resolution(self, margins: np.ndarray, error: np.ndarray, printing: np.ndarray) -> Range:
        distance = abs(margins) + error
        is_below, is_above = margins < -error, margins > error
        return np.where(is_below, distance, np.inf), np.where(is_above, distance, np.inf)


class Largest(Link):
    """The link that gives the class of the largest margin. It bounds a 0 or 1 for each class."""

    name = "the choice of the largest margin"
    gives_classes = True
    outputs_compete = True

    def predict(self, margins: np.ndarray) -> np.ndarray:
        return margins.argmax(axis=1, keepdims=True).astype(float)

    def allowed(self, margins: np.ndarray, error: np.ndarray) -> Range:
        may_win = margins + error >= (margins - error).max(axis=1, keepdims=True)
        must_win = may_win & (may_win.sum(axis=1, keepdims=True) == 1)
        return must_win.astype(float), may_win.astype(float)

    def encode(self, answers: np.ndarray, n_outputs: int) -> np.ndarray:
        classes = np.arange(n_outputs)
        return np.where(np.isin(answers, classes), answers == classes, np.nan)

    def resolution(self, margins: np.ndarray, error: np.ndarray, printing: np.ndarray) -> Range:
        ranked, doubt = np.sort(margins), 2 * error.max(axis=1, keepdims=True)
        best, second = ranked[:, -1:], ranked[:, -2:][:, :1]
        rise = np.where(margins + doubt < best, best - margins + doubt, np.inf)
        return rise, np.where(margins - doubt > second, margins - second + doubt, np.inf)


LINKS: dict[str, Link] = {
    **dict.fromkeys(["binary:logistic", "reg:logistic"], Sigmoid()),
    **dict.fromkeys(["count:poisson", "reg:gamma", "reg:tweedie"], Exp()),
    **dict.fromkeys(["survival:aft", "survival:cox"], Exp()),
    "binary:hinge": Sign(),
    "multi:softmax": Largest(),
    "multi:softprob": Softmax(),
    "reg:expectileerror": RisingGaps(),
    "reg:quantileerror": Sorted(),
    "reg:squaredlog1perror": ExpMinusOne(),
}
