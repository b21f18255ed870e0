"""Cox regression and accelerated failure time (AFT), which xgboost computes in float64."""

import math

import numpy as np

from ..compiling import compiled
from ..parameter_table import Spec, choice, within
from ..rounded import FLOAT32_MAX, UNIT, Rounded, exp, size, total
from .base import LEAST_HESSIAN, NOT_NEGATIVE, LossInfo, Objective, Pair
from .log_link import LOG

DISTRIBUTIONS = ("normal", "logistic", "extreme")
NORMAL, LOGISTIC, EXTREME = range(3)
LIMIT = 15.0  # on the size of g and h under AFT

kernel = compiled(error_model="numpy")


def cox(m: Rounded, info: LossInfo) -> Pair:
    """The risks' first total comes from `expf`. The bound is what another `expf` could move."""
    y = info.y.value[:, 0]
    order = np.argsort(np.abs(y), kind="stable")
    at_risk = total(exp(Rounded(m.value[order]), info.platform), axis=0).value.item()
    rows = m.value[:, 0], y, info.u.value[:, 0], order
    g, h = (each[:, None] for each in _cox(*rows, at_risk))
    if not info.bounded:
        return Rounded(g), Rounded(h)
    ends = np.array([_cox(*rows, at_risk * (1 + shift * UNIT)) for shift in (-8, 8)])
    g_error, h_error = size(ends[..., None] - [g, h]).max(axis=0) + 2 * UNIT * size([g, h])
    return Rounded(g, g_error), Rounded(h, h_error)


def cox_intercept(info: LossInfo) -> Rounded:
    if info.dialect.fits_intercepts_to_losses:
        return info.constant(1)
    g, h = (Rounded(part.value, UNIT * size(part.value)) for part in cox(info.zeros(), info))
    return LOG.to_intercept(info.newton_step(g, h))


@kernel
def _cox(m: np.ndarray, y: np.ndarray, u: np.ndarray, order: np.ndarray, at_risk: float) -> tuple:
    """Return g and h of Cox's partial likelihood, taking the rows in the `order` of their times."""
    g, h = np.empty_like(m), np.empty_like(m)
    time = leaving = hazard = hazard_squared = 0.0
    for row in order:
        if abs(y[row]) > time:
            at_risk, leaving, time = at_risk - leaving, 0.0, abs(y[row])
        event = y[row] > 0
        if event:
            hazard += 1 / at_risk
            hazard_squared += 1 / (at_risk * at_risk)
        risk = math.exp(np.float64(m[row]))
        g[row] = (risk * hazard - event) * u[row]
        h[row] = (risk * hazard - risk * risk * hazard_squared) * u[row]
        leaving += risk
    return g, h


def aft(m: Rounded, info: LossInfo) -> Pair:
    params = info.inputs.params
    family = DISTRIBUTIONS.index(params["aft_loss_distribution"])
    scale = params.real("aft_loss_distribution_scale")
    g, h, masses = _aft(m.wide().value[:, 0], info.y.wide().value, family, scale)
    # Another library moves each end of an interval by four float64 steps, which its mass divides.
    share = 2.0**-49 / np.maximum(masses - 2.0**-49, 2.0**-149)
    return _weighted(g, share * abs(g), info), _weighted(h, share * (h + 2 * g * g), info)


def _weighted(values: np.ndarray, doubt: np.ndarray, info: LossInfo) -> Rounded:
    """Round to float32 and apply the weights. A doubt counts where it changes the rounding."""
    low, middle, high = (
        np.clip(values + side * doubt, -LIMIT, LIMIT).astype(np.float32)[:, None]
        for side in (-1, 0, 1)
    )
    return Rounded(middle * info.u.value, 2 * (high - low) * info.u.value if info.bounded else None)


@kernel
def _distribution(family: int, z: float) -> tuple[float, float, float, float]:
    """Return the distribution function and its first three derivatives."""
    if family == NORMAL:
        f = math.exp(-z * z / 2) / math.sqrt(2 * math.pi)
        return 0.5 * (1 + math.erf(z / math.sqrt(2.0))), f, -z * f, (z * z - 1) * f
    w = math.exp(z)
    if math.isinf(w * w):
        return 1.0, 0.0, 0.0, 0.0
    if family == LOGISTIC:
        square = (1 + w) * (1 + w)
        f = w / square
        return w / (1 + w), f, f * (1 - w) / (1 + w), f * (w * w - 4 * w + 1) / square
    f = w * math.exp(-w)
    return 1 - math.exp(-w), f, (1 - w) * f, (w * w - 3 * w + 1) * f


@kernel
def _limits(family: int, too_low: bool, lower: float, upper: float, s: float) -> tuple:
    """Return what g and h tend to far from the label, where their quotients underflow."""
    if lower != upper and (lower <= 0 if too_low else math.isinf(upper) and lower > 0):
        return 0.0, LEAST_HESSIAN
    if family == NORMAL:
        return -LIMIT if too_low else LIMIT, 1 / (s * s)
    if family == EXTREME and too_low:
        return -LIMIT, LIMIT
    return -1 / s if too_low else 1 / s, LEAST_HESSIAN


@kernel
def _aft(m: np.ndarray, bounds: np.ndarray, family: int, s: float) -> tuple:
    """Return g and h of the likelihood of each row's interval, at the scale `s`.

    With them comes the mass of each interval, or 1 for a point and where the mass has vanished.
    """
    g, h, masses = np.empty(len(m)), np.empty(len(m)), np.ones(len(m))
    for row in range(len(m)):
        lower, upper = bounds[row]
        z_lower, z_upper = (np.log(lower) - m[row]) / s, (np.log(upper) - m[row]) / s
        if lower == upper:
            _, mass, first, second = _distribution(family, z_lower)
            below_g, below_h = s * mass, s * s * mass * mass
        else:
            top = (1.0, 0.0, 0.0, 0.0) if math.isinf(upper) else _distribution(family, z_upper)
            bottom = (0.0, 0.0, 0.0, 0.0) if lower <= 0 else _distribution(family, z_lower)
            mass, first, second = top[0] - bottom[0], top[1] - bottom[1], top[2] - bottom[2]
            below_g, below_h, masses[row] = s * mass, (s * mass) * (s * mass), mass or 1
        slope, curvature = first / below_g, -(mass * second - first * first) / below_h
        limits = _limits(family, z_lower > 0 or 0 < z_upper < math.inf, lower, upper, s)
        g[row] = min(max(slope if math.isfinite(slope) else limits[0], -LIMIT), LIMIT)
        h[row] = min(
            max(curvature if math.isfinite(curvature) else limits[1], LEAST_HESSIAN), LIMIT
        )
    return g, h, masses


_AFT_PARAMETERS: dict[str, Spec] = {
    "aft_loss_distribution": ("normal", *choice(*DISTRIBUTIONS)),
    "aft_loss_distribution_scale": (1.0, within(1e-45, FLOAT32_MAX), "a number above 0"),
}

OBJECTIVES = {
    "survival:cox": Objective(cox, cox_intercept, LOG, has_bound=False, needs_all_rows=True),
    "survival:aft": Objective(
        aft,
        lambda info: info.constant(0.5),
        LOG,
        NOT_NEGATIVE,
        _AFT_PARAMETERS,
        has_bound=False,
        calls_unknown_function=True,
    ),
}
