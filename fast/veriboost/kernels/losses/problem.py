"""What every kernel of gradients reads and writes."""

import numpy as np

from veriboost.kernels.tasks import part
from veriboost.native.kernel import compiled, inlined
from veriboost.native.layout import Record
from veriboost.native.primitives import Real, view

# A bare number is a float64, and would widen the float32 arithmetic around it.
ZERO, ONE, TWO, THREE = map(np.float32, range(4))
LARGEST_EXPONENT = np.float32(88.7)  # of the sigmoid, which so never reaches 0
_INFINITY = np.float32(np.inf)


class Problem(Record):
    n_tasks: int
    margins: np.ndarray  # (rows, outputs)
    labels: np.ndarray  # a column for each output, or one for all
    weights: np.ndarray  # empty if they are all 1
    gradients: np.ndarray  # (outputs, rows, 2)
    has_diverged: np.ndarray  # one flag, which any task may raise

    @inlined
    def rows_of(self, task: int) -> tuple[int, int]:
        return part(len(self.margins), self.n_tasks, task)

    @inlined
    def label_of(self, row: int, output: int) -> np.float32:
        return self.labels[row, min(output, self.labels.shape[1] - 1)]

    @inlined
    def weight_of(self, index: int) -> np.float32:
        return self.weights[index] if len(self.weights) else ONE

    @inlined
    def put(self, row: int, output: int, gradient: Real, hessian: Real) -> None:
        pairs = view(self.gradients[output], np.float32)
        pairs[2 * row], pairs[2 * row + 1] = gradient, hessian

    @compiled
    def note_divergence(self, start: int, stop: int) -> None:
        """Raise the flag unless these rows' gradients and hessians are finite."""
        n_finite = 0
        for output in range(len(self.gradients)):
            values = view(self.gradients[output][start:stop], np.float32)
            for i in range(len(values)):
                n_finite += abs(values[i]) < _INFINITY
        if n_finite < 2 * len(self.gradients) * (stop - start):
            self.has_diverged[0] = True
