"""Random projection: a vector tree looks for its splits on fewer outputs than it has.

The time of a search grows with the number of outputs. A few random mixtures of the gradients keep
the larger gains about in order (Iosipoi and Vakhrushev, 2022), so the search runs on those. The
leaves are then fitted to the outputs themselves.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import islice

from ..method.data import add_up
from ..method.objective import Sums
from .dialect import Dialect

Vector = Sequence[float]


def num_mixture(ratio: float, num_output: int, dialect: Dialect) -> int:
    """Return how many mixtures the search is given.

    >>> num_mixture(0.5, 7, Dialect())
    3
    """
    return math.floor(dialect.number(ratio) * num_output)


def dot(first: Vector, second: Vector) -> float:
    return add_up(a * b for a, b in zip(first, second, strict=True))


def at_right_angles(vector: Vector, basis: Sequence[Vector]) -> list[float]:
    """Take off a vector's part along each of a basis, and scale the rest to length 1.

    A second pass takes off what rounding has left.

    >>> at_right_angles([3, 4], basis=[[1, 0]])
    [0.0, 1.0]
    """
    for other in [*basis, *basis]:
        along = dot(other, vector)
        vector = [a - along * b for a, b in zip(vector, other, strict=True)]
    length = math.sqrt(dot(vector, vector))
    return [a / length for a in vector]


def random_basis(count: int, num_output: int, normals: Iterator[float]) -> list[Vector]:
    """Return random directions of length 1, at right angles to each other."""
    basis: list[Vector] = []
    for _ in range(count):
        basis.append(at_right_angles(list(islice(normals, num_output)), basis))
    return basis


def mixture(outputs: Sequence[Sums], direction: Vector, dialect: Dialect) -> Sums:
    """Return one row's g and h along a direction q: Σ q·g and Σ q²·h.

    >>> mixture([Sums(5, 1), Sums(10, 1)], direction=[0.6, 0.8], dialect=Dialect())
    Sums(gradient=11.0, hessian=1.0)
    """
    gradient = dot(direction, [pair.gradient for pair in outputs])
    hessian = dot([q * q for q in direction], [pair.hessian for pair in outputs])
    return Sums(dialect.rounded(gradient), dialect.rounded(hessian))


def projected(
    gradients: Sequence[Sequence[Sums]], basis: Sequence[Vector], dialect: Dialect
) -> list[list[Sums]]:
    """Turn the gradients of each output into those of each direction."""
    return [[mixture(row, q, dialect) for row in zip(*gradients, strict=True)] for q in basis]
