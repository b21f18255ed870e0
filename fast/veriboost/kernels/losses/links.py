"""The C library's float32 functions, which numpy's are not, applied in place."""

import math

import numpy as np

from veriboost.kernels.exponential import exponentiate
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import view


@inlined
def _values_of(table: np.ndarray, n_tasks: int, task: int) -> np.ndarray:
    start, stop = part(len(table), n_tasks, task)
    return view(table[start:stop], np.float32)


@kernel
def apply_exp(task: int, thread: int, n_tasks: int, table: np.ndarray) -> None:
    exponentiate(_values_of(table, n_tasks, task))


@kernel
def apply_log1p(task: int, thread: int, n_tasks: int, table: np.ndarray) -> None:
    values = _values_of(table, n_tasks, task)
    for i in range(len(values)):
        values[i] = math.log1p(values[i])


@kernel
def apply_expm1(task: int, thread: int, n_tasks: int, table: np.ndarray) -> None:
    values = _values_of(table, n_tasks, task)
    for i in range(len(values)):
        values[i] = math.expm1(values[i])
