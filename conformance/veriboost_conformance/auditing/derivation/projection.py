"""`multi_projection_ratio`: the splits go by random mixtures of the outputs' gradients."""

from functools import reduce

import numpy as np

from ..rounded import UNIT
from .row_kernels import G_ERROR, H_ERROR, G, H
from .twister import MersenneTwister


def draw_basis(generator: MersenneTwister, n_mixtures: int, n_outputs: int) -> np.ndarray:
    """Return orthonormal rows, made of normal draws by two passes of Gram and Schmidt's method."""
    basis = generator.normals(n_mixtures * n_outputs).reshape(n_mixtures, n_outputs)
    for count, row in enumerate(basis):
        for earlier in 2 * [*basis[:count]]:
            row -= (earlier * row).cumsum()[-1] * earlier
        row /= np.sqrt((row * row).cumsum()[-1])
    return basis


def projected(columns: list[np.ndarray], basis: np.ndarray) -> list[np.ndarray]:
    """Return the terms of each mixture, given those of each output."""
    mixtures = []
    for shares in basis:
        factors = np.column_stack([shares, shares * shares, abs(shares), shares * shares])
        terms = reduce(np.add, map(np.multiply, columns, factors))
        if terms[:, [G_ERROR, H_ERROR]].any():  # then we and training may round them apart
            terms[:, [G_ERROR, H_ERROR]] += 2 * UNIT * abs(terms[:, [G, H]])
        mixtures.append(np.asfortranarray(terms, np.float32))
    return mixtures
