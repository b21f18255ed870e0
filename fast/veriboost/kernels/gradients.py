"""Gradients and outputs of the core objectives, in float32 and in xgboost's order of operations.

Margins and labels are (rows, outputs). Gradients are (outputs, rows, 2), so that each tree's are
contiguous. Empty weights are all 1.
"""

import numpy as np

from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.primitives import view

BLOCK = 1024  # values worked on at once, in each thread's scratch row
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


@compiled
def _softmax(margins: np.ndarray, least_shift: np.float32, chances: np.ndarray) -> None:
    """Write the rows' probabilities, one row after another. `chances` may be `margins` itself."""
    n_rows, n_classes = margins.shape
    for row in range(n_rows):
        shift, own, out = least_shift, margins[row], chances[row * n_classes :]
        for k in range(n_classes):
            shift = own[k] if own[k] > shift else shift
        for k in range(n_classes):
            out[k] = own[k] - shift
    exponentiate(chances[: n_rows * n_classes])
    for row in range(n_rows):
        total, out = 0.0, chances[row * n_classes :]
        for k in range(n_classes):
            total += out[k]
        for k in range(n_classes):
            out[k] /= np.float32(total)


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
) -> None:
    first, last = part(len(margins), n_tasks, task)
    n_classes, chances = margins.shape[1], scratch[thread]
    least_shift = np.float32(-np.inf if hessian_is_error else 2.0**-126)
    for start in range(first, last, len(chances) // n_classes):
        stop = min(start + len(chances) // n_classes, last)
        _softmax(margins[start:stop], least_shift, chances)
        for k in range(n_classes):
            pairs = view(gradients[k], np.float32)
            for row in range(start, stop):
                p, weight = (
                    chances[(row - start) * n_classes + k],
                    _row_weight(weights, row, _ONE, _ONE),
                )
                error = p - np.float32(labels[row, 0] == k)
                curvature = (abs(error) if hessian_is_error else (p + p) * (_ONE - p)) * weight
                pairs[2 * row] = error * weight
                pairs[2 * row + 1] = curvature if curvature > _LEAST_HESSIAN else _LEAST_HESSIAN


@kernel
def apply_softmax(task: int, thread: int, n_tasks: int, margins: np.ndarray) -> None:
    first, last = part(len(margins), n_tasks, task)
    for start in range(first, last, 64):
        block = margins[start : min(start + 64, last)]
        _softmax(block, np.float32(-np.inf), view(block, np.float32))
