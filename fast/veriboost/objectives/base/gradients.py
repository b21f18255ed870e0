"""The arrays that gradient kernels work on, and the kernel for losses that go row by row."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import Job, compiled, inlined, kernel
from veriboost.native.layout import Record
from veriboost.native.primitives import Real, view
from veriboost.native.thread_pool import get_pool
from veriboost.objectives.base.float32 import ONE
from veriboost.settings.errors import DivergedError

ObjectiveState = Mapping[str, np.ndarray]  # what an objective estimates from round to round
Derivatives = tuple[Real, Real]  # the gradient and the hessian, both weighted

_INFINITY = np.float32(np.inf)


class Problem(Record):
    """The arrays that every gradient kernel reads, and the two that it writes."""

    n_tasks: int
    margins: np.ndarray  # (outputs, rows)
    labels: np.ndarray  # a column for each output, or one for all
    weights: np.ndarray  # empty if they are all 1
    gradients: np.ndarray  # (outputs, rows, 2)
    has_diverged: np.ndarray  # one flag, which any task may raise
    library: CLibrary

    @inlined
    def rows_of(self, task: int) -> tuple[int, int]:
        return part(self.margins.shape[1], self.n_tasks, task)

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


@dataclass(frozen=True)
class SharedJob:
    """A step that only runs a job on the threads."""

    job: Job
    n_tasks: int
    n_threads: int

    def __call__(self) -> None:
        get_pool(self.n_threads).run(self.job, self.n_tasks)


class GradientFiller:
    """The steps that fill a problem's gradients from its margins. Calling it runs them."""

    def __init__(
        self, problem: Problem, steps: list[Callable[[], None]], explain: Callable[[], str]
    ) -> None:
        self.problem, self._steps, self._explain = problem, steps, explain
        self.jobs = [(step.job, step.n_tasks) for step in steps if isinstance(step, SharedJob)]
        self.needs_python = len(self.jobs) < len(steps)

    def __call__(self) -> None:
        for step in self._steps:
            step()
        self.raise_if_diverged()

    def raise_if_diverged(self) -> None:
        if self.problem.has_diverged[0]:
            self.problem.has_diverged[0] = False
            raise DivergedError(self._explain())


@inlined
def scaled_weight(
    weights: np.ndarray, row: int, label: np.float32, scale: np.float32
) -> np.float32:
    """Return a row's weight, times `scale` (the parameter `scale_pos_weight`) if its label is 1."""
    weight = weights[row] if len(weights) else ONE
    return weight * scale if label == 1 else weight


class Point(NamedTuple):
    """One output of one row, at which a loss is asked for its derivatives."""

    row: int
    output: int
    label: np.float32
    margin: np.float32
    weight: np.float32
    exponentials: tuple[np.float32, np.float32]  # those that the loss has asked for


class Loss(Record):
    """A loss in which each row stands alone: a record of parameters with one compiled formula."""

    def exponents(self) -> list[tuple[Real, Real]]:
        """Ask for exp(a·margin + b), for up to two pairs (a, b). They are quicker taken in bulk."""
        return []

    def derivatives(self, at: Point) -> Derivatives:
        raise NotImplementedError


@kernel
def pointwise_gradients(
    task: int, thread: int, problem: Problem, loss: Loss, exponents: np.ndarray, scratch: np.ndarray
) -> None:
    """Apply a loss's formula to every row and output.

    Writes `problem.gradients`, `problem.has_diverged` and `scratch`.
    Reference: `objectives.base.ScalarObjective`.
    """
    first, last = problem.rows_of(task)
    margins, powers = problem.margins, scratch[thread]
    for start in range(first, last, powers.shape[1]):
        count = min(powers.shape[1], last - start)
        for output in range(len(margins)):
            for k in range(len(exponents)):
                factor, shift = exponents[k, 0], exponents[k, 1]
                for i in range(count):
                    powers[k, i] = factor * margins[output, start + i] + shift
                exponentiate(powers[k][:count], problem.library)
            for i in range(count):
                row, exponentials = start + i, (powers[0, i], powers[1, i])
                label, weight = problem.label_of(row, output), problem.weight_of(row)
                at = Point(row, output, label, margins[output, row], weight, exponentials)
                gradient, hessian = loss.derivatives(at)
                problem.put(row, output, gradient, hessian)
        problem.note_divergence(start, start + count)
