"""Projecting the gradients of many outputs on a few random directions, which are the targets."""

import math

import numpy as np

from veriboost.kernels.random import Distributions, draw, seed_generator
from veriboost.kernels.tasks import task_rows
from veriboost.native.kernel import inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import clear, local, view

_BLOCK_ROWS = 256
_BLOCK_SUMS = 2 * _BLOCK_ROWS


class Projection(Record):
    """A round's directions, and the generators that they are drawn from."""

    basis: np.ndarray  # (targets, outputs)
    master: np.ndarray
    generator: np.ndarray
    distributions: Distributions


@kernel
def draw_basis(_task: int, _thread: int, projection: Projection) -> None:
    """Draw normal vectors, and orthonormalise them by Gram-Schmidt twice. Writes `projection`.

    Reference: `extensions.projection.random_basis`.
    """
    basis = projection.basis
    seed_generator(projection.generator, draw(projection.master))
    _draw_normals(projection, view(basis, np.float64))
    for target in range(len(basis)):
        own = basis[target]
        for step in range(2 * target):
            earlier = basis[step % target]
            overlap = _dot(earlier, own)
            for i in range(len(own)):
                own[i] -= overlap * earlier[i]
        length = math.sqrt(_dot(own, own))
        for i in range(len(own)):
            own[i] /= length


@inlined
def _draw_normals(projection: Projection, out: np.ndarray) -> None:
    """Draw two numbers at a time by Marsaglia's polar method. Writes `out` and the generator."""
    distributions, count = projection.distributions, 0
    while count < len(out):
        x = 2 * distributions.uniform(projection.generator) - 1
        y = 2 * distributions.uniform(projection.generator) - 1
        square = x * x + y * y
        if 0 < square <= 1:
            scale = math.sqrt(-2 * math.log(square) / square)
            first, second = distributions.normal_order(x * scale, y * scale)
            out[min(count + 1, len(out) - 1)] = second
            out[count], count = first, count + 2


@inlined
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    """Return a dot product, added up in order."""
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def project_rows(task: int, thread: int, basis: np.ndarray, gradients: np.ndarray) -> None:
    """Project one range of rows: g by the directions, and h by their squares.

    `gradients` has the targets' and then the outputs'. Writes the former.
    Reference: `extensions.projection.mixture`.
    """
    first, stop = task_rows(gradients.shape[1], task)
    sums = local(np.float64, _BLOCK_SUMS)
    for start in range(first, stop, _BLOCK_ROWS):
        count = min(_BLOCK_ROWS, stop - start)
        for target in range(len(basis)):
            clear(sums)
            for output in range(basis.shape[1]):
                pairs = view(gradients[len(basis) + output][start:], np.float32)
                share = basis[target, output]
                for i in range(count):
                    sums[2 * i] += share * pairs[2 * i]
                    sums[2 * i + 1] += share * share * pairs[2 * i + 1]
            projected = view(gradients[target][start:], np.float32)
            for i in range(2 * count):
                projected[i] = sums[i]
