"""Gradients and outputs of the core objectives, in float32 and in xgboost's order of operations.

Margins and labels are (rows, outputs). Gradients are (outputs, rows, 2), so that each tree's are
contiguous. Empty weights are all 1.
"""

import numpy as np

from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.primitives import local, view

BLOCK = 1024  # values worked on at once, in each thread's scratch row
SOFTMAX_ROWS = 128  # likewise, with all their classes
_ONE = np.float32(1)
_LEAST_HESSIAN = np.float32(1e-16)
_LARGEST_EXPONENT = np.float32(88.7)


@inlined
def _row_weight(weights: np.ndarray, row: int, label: np.float32, scale: np.float32) -> np.float32:
    weight = weights[row] if len(weights) else _ONE
    return weight * scale if label == 1 else weight


@kernel
def squared_error_gradients(
    task: int,
    thread: int,
    n_tasks: int,
    margins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scale_pos_weight: np.float32,
    gradients: np.ndarray,
) -> None:
    start, stop = part(len(margins), n_tasks, task)
    for output in range(margins.shape[1]):
        pairs = view(gradients[output], np.float32)
        for row in range(start, stop):
            weight = _row_weight(weights, row, labels[row, output], scale_pos_weight)
            pairs[2 * row] = (margins[row, output] - labels[row, output]) * weight
            pairs[2 * row + 1] = weight


@compiled
def _apply_sigmoid(values: np.ndarray) -> None:
    for i in range(len(values)):
        values[i] = _LARGEST_EXPONENT if -values[i] > _LARGEST_EXPONENT else -values[i]
    exponentiate(values)
    for i in range(len(values)):
        values[i] = _ONE / (values[i] + _ONE)


@kernel
def logistic_gradients(
    task: int,
    thread: int,
    n_tasks: int,
    margins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    scale_pos_weight: np.float32,
    scratch: np.ndarray,
    gradients: np.ndarray,
) -> None:
    first, last = part(len(margins), n_tasks, task)
    for output in range(margins.shape[1]):
        pairs = view(gradients[output], np.float32)
        for start in range(first, last, BLOCK):
            chances = scratch[thread][: min(BLOCK, last - start)]
            for i in range(len(chances)):
                chances[i] = margins[start + i, output]
            _apply_sigmoid(chances)
            for i in range(len(chances)):
                row, p = start + i, chances[i]
                weight = _row_weight(weights, row, labels[row, output], scale_pos_weight)
                curvature = p * (_ONE - p)
                pairs[2 * row] = (p - labels[row, output]) * weight
                pairs[2 * row + 1] = (
                    curvature if curvature > _LEAST_HESSIAN else _LEAST_HESSIAN
                ) * weight


@kernel
def apply_sigmoid(task: int, thread: int, n_tasks: int, margins: np.ndarray) -> None:
    values = view(margins, np.float32)
    first, last = part(len(values), n_tasks, task)
    for start in range(first, last, BLOCK):
        _apply_sigmoid(values[start : min(start + BLOCK, last)])


@inlined
def _softmax_by_class(margins: np.ndarray, least_shift: np.float32, chances: np.ndarray) -> None:
    """Write some rows' probabilities class after class, so that vectors can run along the rows."""
    n_rows, n_classes = margins.shape
    shifts, totals = local(np.float32, SOFTMAX_ROWS), local(np.float64, SOFTMAX_ROWS)
    for row in range(n_rows):
        shifts[row], totals[row] = least_shift, 0
        for k in range(n_classes):
            chances[k * n_rows + row] = margins[row, k]
    for k in range(n_classes):
        own = chances[k * n_rows :]
        for row in range(n_rows):
            shifts[row] = own[row] if own[row] > shifts[row] else shifts[row]
    for k in range(n_classes):
        own = chances[k * n_rows :]
        for row in range(n_rows):
            own[row] -= shifts[row]
    exponentiate(chances[: n_rows * n_classes])
    for k in range(n_classes):
        own = chances[k * n_rows :]
        for row in range(n_rows):
            totals[row] += own[row]
    for k in range(n_classes):
        own = chances[k * n_rows :]
        for row in range(n_rows):
            own[row] /= np.float32(totals[row])


@kernel
def softmax_gradients(
    task: int,
    thread: int,
    n_tasks: int,
    margins: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    hessian_is_error: bool,
    scratch: np.ndarray,
    gradients: np.ndarray,
    has_diverged: np.ndarray,
) -> None:
    first, last = part(len(margins), n_tasks, task)
    least_shift = np.float32(-np.inf if hessian_is_error else 2.0**-126)
    classes, factors = local(np.float32, SOFTMAX_ROWS), local(np.float32, SOFTMAX_ROWS)
    for start in range(first, last, SOFTMAX_ROWS):
        n_rows = min(SOFTMAX_ROWS, last - start)
        _softmax_by_class(margins[start : start + n_rows], least_shift, scratch[thread])
        for i in range(n_rows):
            classes[i] = labels[start + i, 0]
            factors[i] = _row_weight(weights, start + i, _ONE, _ONE)
            if not scratch[thread, i] >= 0:  # one class tells, as all share the denominator
                has_diverged[0] = True
        for k in range(margins.shape[1]):
            chances = scratch[thread][k * n_rows :]
            pairs = view(gradients[k], np.float32)[2 * start :]
            for i in range(n_rows):
                p, weight = chances[i], factors[i]
                error = p - np.float32(classes[i] == np.float32(k))
                curvature = (abs(error) if hessian_is_error else (p + p) * (_ONE - p)) * weight
                pairs[2 * i] = error * weight
                pairs[2 * i + 1] = curvature if curvature > _LEAST_HESSIAN else _LEAST_HESSIAN


@kernel
def apply_softmax(task: int, thread: int, n_tasks: int, margins: np.ndarray) -> None:
    """Turn margins into probabilities where they lie."""
    first, last = part(len(margins), n_tasks, task)
    for start in range(first, last, SOFTMAX_ROWS):
        block = margins[start : min(start + SOFTMAX_ROWS, last)]
        for row in range(len(block)):
            own, shift = block[row], np.float32(-np.inf)
            for k in range(len(own)):
                shift = own[k] if own[k] > shift else shift
            for k in range(len(own)):
                own[k] -= shift
        exponentiate(view(block, np.float32))
        for row in range(len(block)):
            own, total = block[row], 0.0
            for k in range(len(own)):
                total += own[k]
            for k in range(len(own)):
                own[k] /= np.float32(total)
