"""What `order_free` does to gradients before a tree sees them."""

import numpy as np

from ..inputs.data import Data
from .row_kernels import G_ERROR, H_ERROR, G, H


def quantize(terms: np.ndarray, data: Data, bounded: bool) -> None:
    """Round g and h, in place, each to the power of two of which no sum reaches 2**52 times."""
    largest = data.allreduce(np.abs(terms[:, [G, H]]).max(axis=0), np.maximum)
    steps = 2.0 ** (np.frexp(largest)[1] + data.n_rows_in_all.bit_length() - 52)
    counts = np.round(terms[:, [G, H]] / steps)
    counts[(terms[:, H] > 0) & (counts[:, H] == 0), H] = 1  # a hessian does not vanish
    terms[:, [G, H]] = counts * steps
    if bounded:  # we moved a term by up to a step, and training by one up to twice as long
        terms[:, [G_ERROR, H_ERROR]] += 3 * steps
