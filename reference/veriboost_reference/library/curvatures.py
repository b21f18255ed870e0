"""The further losses, where xgboost does not use their true derivatives.

Where the true hessian is tiny or negative, the step −G/H overshoots or points the wrong way. So
xgboost puts a safer curvature in its place, and 3.5 chooses others than its predecessors.
Labels and margins are `Float32` here, except under AFT.
"""

import math

from ..extensions.losses import Derivatives, gamma_derivatives, hinge_derivatives
from ..extensions.losses import squared_log_derivatives as true_squared_log
from ..extensions.survival import DISTRIBUTIONS, Interval, aft_derivatives, noise
from ..parameters import Parameters
from .float32 import Float32
from .losses import LEAST_NORMAL
from .overloads import exp, fmax, hypot, log1p

LEAST_SQUARED_LOG_MARGIN = -1 + 1e-6
LEAST_SQUARED_LOG_HESSIAN = 1e-6
AFT_LARGEST = 15
AFT_LEAST_HESSIAN = 1e-16


def poisson_a_step_ahead(label: float, margin: float, params: Parameters) -> Derivatives:
    """Take h at the far end of the longest step allowed, where it is greatest (to 3.4)."""
    return exp(margin) - label, exp(margin + params.max_delta_step)


def poisson_blended(label: float, margin: float, weight: float) -> Derivatives:
    """Move h a third of the way to the label, so that no step exceeds 3 (3.5).

    >>> poisson_blended(label=4, margin=0, weight=1)
    (-3.0, 2.0)
    """
    mean = exp(margin)
    return (mean - label) * weight, (2 * mean + label) * weight / 3


def gamma_blended(label: float, margin: float) -> Derivatives:
    """Move h a third of the way to 1, its value at a perfect prediction (3.5).

    >>> gamma_blended(label=4, margin=0)
    (-3.0, 3.0)
    """
    gradient, ratio = gamma_derivatives(label, margin)
    return gradient, (2 * ratio + 1) / 3


def tweedie_blended(label: float, margin: float, weight: float, power: float) -> Derivatives:
    """Blend h likewise: as for Poisson at ρ = 1, and as for gamma at ρ = 2 (3.5).

    >>> tweedie_blended(label=4, margin=0, weight=1, power=1)
    (-3.0, 2.0)
    """
    falling, rising = label * exp((1 - power) * margin), exp((2 - power) * margin)
    return (rising - falling) * weight, (power * falling + (3 - power) * rising) * weight / 3


def squared_log_floored(label: float, margin: float) -> Derivatives:
    """Keep the margin above −1, and h above 0 (3.5).

    >>> squared_log_floored(label=0, margin=100)[1]
    1e-06
    """
    gradient, hessian = true_squared_log(label, fmax(margin, LEAST_SQUARED_LOG_MARGIN))
    return gradient, fmax(hessian, LEAST_SQUARED_LOG_HESSIAN)


def squared_log_divided_in_double(label: float, margin: float) -> Derivatives:
    """Do the same, with the square and the quotient of h in double precision (to 3.4)."""
    kept = fmax(margin, LEAST_SQUARED_LOG_MARGIN)
    hessian = float(1 - (log1p(kept) - log1p(label))) / (float(kept + 1) * float(kept + 1))
    floored = fmax(Float32(hessian), LEAST_SQUARED_LOG_HESSIAN)
    return squared_log_floored(label, margin)[0], floored


def pseudo_huber_from_above(label: float, margin: float, slope: float) -> Derivatives:
    """Use h = 1/q, of a parabola above the loss. A lone row then steps onto its label (3.5).

    >>> pseudo_huber_from_above(label=0, margin=3, slope=4)[1]
    0.8
    """
    residual = margin - label
    hessian = abs(slope) / hypot(slope, residual)
    return residual * hessian, hessian


def hinge_never_flat(label: float, margin: float, weight: float) -> Derivatives:
    """Leave the least of hessians to a row that has dropped out, whatever its weight.

    >>> hinge_never_flat(label=1, margin=5, weight=3)
    (0, 1.1754943508222875e-38)
    """
    gradient, hessian = hinge_derivatives(float(label), float(margin))
    return (gradient * float(weight), weight) if hessian else (0, LEAST_NORMAL)


def aft_limits(label: Interval, margin: float, scale: float, distribution: str) -> Derivatives:
    """Return what g and h tend to, far out in a tail.

    >>> aft_limits((1, 1), margin=-1000, scale=2, distribution="normal")
    (-inf, 0.25)
    """
    lower, upper = label
    too_early = any(noise(time, margin, scale) > 0 for time in label if time < math.inf)
    if (lower == 0) if too_early else (upper == math.inf):  # towards an open end, all is well
        return 0, 0
    match distribution, too_early:
        case "normal", _:
            return -math.inf if too_early else math.inf, 1 / (scale * scale)
        case "extreme", True:
            return -math.inf, math.inf
        case _:
            return -1 / scale if too_early else 1 / scale, 0


def aft_clipped(label: Interval, margin: float, scale: float, distribution: str) -> Derivatives:
    """Return g and h, each replaced by its limit if it is not finite, and kept within ±15.

    >>> aft_clipped((1, 1), margin=-1000, scale=2, distribution="normal")
    (-15, 0.25)
    """
    computed = aft_derivatives(label, margin, scale, DISTRIBUTIONS[distribution])
    limits = aft_limits(label, margin, scale, distribution)
    gradient, hessian = (
        value if math.isfinite(value) else limit
        for value, limit in zip(computed, limits, strict=True)
    )
    clipped_gradient = max(-AFT_LARGEST, min(gradient, AFT_LARGEST))
    return clipped_gradient, max(AFT_LEAST_HESSIAN, min(hessian, AFT_LARGEST))
