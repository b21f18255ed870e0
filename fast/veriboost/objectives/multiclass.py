"""Several classes: softmax, with a margin and a tree for each class."""

import math
from collections.abc import Callable

import numpy as np

from veriboost.data.batches import communicator_of
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import exact_sums
from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import Kernel, inlined, kernel
from veriboost.native.layout import aligned_empty
from veriboost.native.primitives import local, view, where
from veriboost.objectives.base.float32 import LEAST_HESSIAN, ONE, ZERO, logf, transform
from veriboost.objectives.base.gradients import Problem
from veriboost.objectives.base.means import LEAST_PROBABILITY, Term, mean_scorer
from veriboost.objectives.base.metric import Metric, Request
from veriboost.objectives.base.objective import Draws, Objective, Setup, Step
from veriboost.objectives.base.rows import is_whole_below, labels_of
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import Block

_BLOCK_ROWS = 256  # worked on at once, with all their classes
_LEAST_SHARE = np.float32(1e-6)


@inlined
def _softmax_by_class(
    problem: Problem, start: int, n_rows: int, least_shift: np.float32, chances: np.ndarray
) -> None:
    """Write some rows' probabilities class after class, so that vectors can run along the rows."""
    margins = problem.margins
    shifts, totals = local(np.float32, _BLOCK_ROWS), local(np.float64, _BLOCK_ROWS)
    for row in range(n_rows):
        shifts[row], totals[row] = least_shift, 0
    for k in range(len(margins)):
        own = margins[k][start:]
        for row in range(n_rows):
            shifts[row] = where(own[row] > shifts[row], own[row], shifts[row])
    for k in range(len(margins)):
        own = chances[k * n_rows : (k + 1) * n_rows]
        for row in range(n_rows):
            own[row] = margins[k, start + row] - shifts[row]
        exponentiate(own, problem.library)
        for row in range(n_rows):
            totals[row] += own[row]
    divisors = shifts
    for row in range(n_rows):
        divisors[row] = totals[row]
    for k in range(len(margins)):
        own = chances[k * n_rows :]
        for row in range(n_rows):
            own[row] /= divisors[row]


@kernel
def _softmax_gradients(
    task: int, thread: int, problem: Problem, hessian_is_error: bool, scratch: np.ndarray
) -> None:
    """Find the gradients of softmax, a block of rows at a time.

    Writes `problem.gradients`, `problem.has_diverged` and `scratch`.
    Reference: `objectives.multiclass.XGBoostSoftmax`.
    """
    first, last = problem.rows_of(task)
    margins, labels = problem.margins, view(problem.labels, np.float32)
    least_shift = np.float32(-np.inf if hessian_is_error else 2.0**-126)
    factors = local(np.float32, _BLOCK_ROWS)
    for start in range(first, last, _BLOCK_ROWS):
        n_rows = min(_BLOCK_ROWS, last - start)
        _softmax_by_class(problem, start, n_rows, least_shift, scratch[thread])
        n_valid = 0
        for i in range(n_rows):
            factors[i] = problem.weight_of(start + i)
            n_valid += scratch[thread, i] >= 0  # one class tells, as all share the denominator
        if n_valid < n_rows:
            problem.has_diverged[0] = True
        for k in range(len(margins)):
            chances = scratch[thread][k * n_rows :]
            pairs = view(problem.gradients[k], np.float32)[2 * start :]
            for i in range(n_rows):
                p, weight = chances[i], factors[i]
                error = p - np.float32(labels[start + i] == np.float32(k))
                curvature = (abs(error) if hessian_is_error else (p + p) * (ONE - p)) * weight
                pairs[2 * i] = error * weight
                pairs[2 * i + 1] = curvature if curvature > LEAST_HESSIAN else LEAST_HESSIAN


@kernel
def _apply_softmax(
    task: int, thread: int, n_tasks: int, margins: np.ndarray, library: CLibrary
) -> None:
    """Turn each row's margins into probabilities.

    Writes `margins`. Reference: `objectives.multiclass.shifted_softmax`.
    """
    first, last = part(len(margins), n_tasks, task)
    for start in range(first, last, _BLOCK_ROWS):
        block = margins[start : min(start + _BLOCK_ROWS, last)]
        for row in range(len(block)):
            own, shift = block[row], np.float32(-np.inf)
            for k in range(len(own)):
                shift = own[k] if own[k] > shift else shift
            for k in range(len(own)):
                own[k] -= shift
        exponentiate(view(block, np.float32), library)
        for row in range(len(block)):
            own, total = block[row], 0.0
            for k in range(len(own)):
                total += own[k]
            for k in range(len(own)):
                own[k] /= np.float32(total)


class Softprob(Objective):
    """`multi:softprob`: log loss over several classes, which predicts each one's probability."""

    default_metric = "mlogloss"
    block = Block("softmax_multiclass_param", ("num_class",))
    output_kernel: Kernel | None = _apply_softmax

    def n_outputs(self, data: Dataset) -> int:
        if self.params.num_class < 1:
            raise XGBoostError(f"{self.params.name} needs num_class, which was not set.")
        return self.params.num_class

    def check(self, data: Dataset) -> None:
        labels, n_classes = labels_of(data), self.n_outputs(data)
        self.require_one_label(data)
        rule = f"that are whole numbers from 0 to {n_classes - 1}"
        self.require_labels(data, is_whole_below(labels, n_classes), rule)

    def steps(self, setup: Setup) -> list[Step]:
        problem, is_error = setup.problem, self.dialect.softmax_hessian_is_error
        room = _BLOCK_ROWS * len(problem.margins)
        scratch = aligned_empty((setup.n_threads, room), np.float32)
        return [setup.step(_softmax_gradients(problem, is_error, scratch))]

    def divergence(self, problem: Problem) -> str:
        row = np.isnan(problem.gradients[0, :, 0]).argmax()
        return (
            f"row {row} has no probabilities, as its largest margin is "
            f"{problem.margins[:, row].max():g}; try a smaller eta, or a base_margin nearer 0"
        )

    def estimate_base_score(self, data: Dataset, draws: Draws) -> np.ndarray:
        """Return the centred log shares of the classes."""
        shares = self._class_weights(data) * (1 / self.total_weight(data))
        shares = shares.astype(np.float32) + _LEAST_SHARE
        if self.dialect.float64_class_logs:
            logs = np.array([math.log(share) for share in shares], np.float32)
        else:
            logs = logf(shares, self.library)
        return logs - np.cumsum(logs / np.float32(len(logs)))[-1]

    def _class_weights(self, data: Dataset) -> np.ndarray:
        n_classes, classes = self.n_outputs(data), labels_of(data)[:, 0].astype(np.intp)
        weights = np.ones(data.n_rows, np.float32) if data.weights is None else data.weights
        if self.adds_exactly:
            stops = np.bincount(classes, minlength=n_classes).cumsum()
            return exact_sums(
                np.split(weights[classes.argsort()], stops[:-1]), communicator_of(data)
            )
        totals = np.zeros(n_classes, np.float32)  # xgboost adds these in float32
        np.add.at(totals, classes, weights)
        return totals.astype(float)


class Softmax(Softprob):
    """`multi:softmax`: the same loss, which predicts the likeliest class."""

    output_kernel = None

    def predict(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return margins.argmax(axis=1, keepdims=True).astype(np.float32)

    def metric_input(self, margins: np.ndarray, n_threads: int) -> np.ndarray:
        return transform(_apply_softmax, margins.copy(), self.library, n_threads)


class ClassLogLossTerm(Term):
    """The term of `mlogloss`. Reference: `objectives.multiclass.MulticlassLogLoss`."""

    library: CLibrary

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> float:
        return -self.library.log(max(p[int(y)], LEAST_PROBABILITY))


class ClassErrorTerm(Term):
    """The term of `merror`. Reference: `objectives.multiclass.MulticlassError`."""

    @inlined
    def of(self, p: np.ndarray, y: np.float32, k: int) -> np.float32:
        best = 0
        for other in range(1, len(p)):
            if p[other] > p[best]:
                best = other
        return ZERO if best == y else ONE


def _mean_over_rows(make_term: Callable[[Request], Term]) -> Metric:
    return Metric(lambda r: mean_scorer(r, make_term(r), r.classes()[:, None], 1), is_mean=True)


OBJECTIVES = {"multi:softprob": Softprob, "multi:softmax": Softmax}
METRICS = {
    "mlogloss": _mean_over_rows(lambda r: ClassLogLossTerm(r.library)),
    "merror": _mean_over_rows(lambda _: ClassErrorTerm()),
}
