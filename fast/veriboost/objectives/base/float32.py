"""Float32 constants, and the C library's float32 functions, which numpy's own are not."""

import math

import numpy as np

from veriboost.kernels.c_library import CLibrary
from veriboost.kernels.exponential import exponentiate, take_logarithms
from veriboost.kernels.tasks import part
from veriboost.native.kernel import Kernel, inlined, kernel
from veriboost.native.primitives import view
from veriboost.native.thread_pool import get_pool

# A bare number is a float64, and would widen the float32 arithmetic around it.
ZERO, ONE, TWO, THREE = map(np.float32, range(4))
LARGEST_EXPONENT = np.float32(88.7)  # of the sigmoid, which so never reaches 0
LEAST_HESSIAN = np.float32(1e-16)  # of log loss and softmax
_VALUES_PER_TASK = 4096
_MOST_TASKS = 256


def count_tasks(margins: np.ndarray) -> int:
    return max(1, min(margins.size // _VALUES_PER_TASK, _MOST_TASKS))


def transform(kernel: Kernel, margins: np.ndarray, library: CLibrary, n_threads: int) -> np.ndarray:
    """Run `kernel(n_tasks, margins, library)`, which works in place."""
    n_tasks = count_tasks(margins)
    if n_tasks == 1:
        kernel(1, margins, library).run()
    else:
        get_pool(n_threads).run(kernel(n_tasks, margins, library), n_tasks)
    return margins


def applied(kernel: Kernel, values: np.ndarray, library: CLibrary) -> np.ndarray:
    """Like `transform`, on a float32 copy."""
    return transform(kernel, np.array(values, np.float32), library, 1)


def logf(values: np.ndarray, library: CLibrary) -> np.ndarray:
    return applied(take_logarithms, values, library)


@inlined
def values_of(table: np.ndarray, n_tasks: int, task: int) -> np.ndarray:
    start, stop = part(len(table), n_tasks, task)
    return view(table[start:stop], np.float32)


@kernel
def apply_exp(task: int, thread: int, n_tasks: int, table: np.ndarray, library: CLibrary) -> None:
    """Replace each x by exp(x). Writes `table`. Reference: `arithmetic.libm.exp`."""
    exponentiate(values_of(table, n_tasks, task), library)


@kernel
def apply_log1p(task: int, thread: int, n_tasks: int, table: np.ndarray, library: CLibrary) -> None:
    """Replace each x by log(1 + x). Writes `table`. Reference: `arithmetic.libm.log1p`."""
    values = values_of(table, n_tasks, task)
    for i in range(len(values)):
        values[i] = library.log1p(values[i])


@kernel
def apply_expm1(task: int, thread: int, n_tasks: int, table: np.ndarray, library: CLibrary) -> None:
    """Replace each x by exp(x) − 1. Writes `table`. Reference: `arithmetic.libm.expm1`."""
    values = values_of(table, n_tasks, task)
    for i in range(len(values)):
        values[i] = math.expm1(values[i])


@inlined
def hypotenuse(a: np.float32, b: np.float32) -> np.float32:
    """Return what `hypotf` does, in a form that vectorises."""
    return np.float32(math.sqrt(np.float64(a) * np.float64(a) + np.float64(b) * np.float64(b)))
