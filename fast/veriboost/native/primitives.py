"""What kernels can do beyond plain Python. `compiler/` gives each of these its LLVM IR.

In a kernel, arrays are indexed without wrap-around, and their integers are read as int64. `a[i]`
of a table is its row, `a[i:j]` is a view, and `a[i].name` is a field of a structured array.

A vector is a fixed number of lanes. Arithmetic, comparisons, `abs`, `&`, `|` and `~` work lane by
lane, a scalar operand takes the vector's type, and `v[i]` is one lane. LLVM splits vectors to fit
any CPU, and each lane rounds as a scalar would.
"""

from typing import Any

import numpy as np

Vector = Any
Real = Any  # a float32 or a float64, as the caller has it


def load(array: np.ndarray, start: int, lanes: int) -> Vector:
    """Return `array[start : start + lanes]`. `lanes` is a constant."""


def store(array: np.ndarray, start: int, vector: Vector) -> None:
    """Write the vector to `array[start:]`."""


def splat(value: Any, lanes: int) -> Vector:
    """Return a vector with `value` in every lane."""


def where(mask: Vector, if_true: Vector, if_false: Vector) -> Vector:
    """Choose lane by lane, or between scalars, without a branch."""


def shuffle(first: Vector, second: Vector, picks: tuple[int, ...]) -> Vector:
    """Return the lanes `picks`, a constant tuple, of the two vectors laid end to end."""


def permute(vector: Vector, picks: Vector) -> Vector:
    """Return the lanes `picks` of the vector."""


def look_up(table: np.ndarray, picks: Vector) -> Vector:
    """Return `table[picks]`, for float32 and int32. Both lengths are multiples of 16."""


def transpose(source: np.ndarray, step: int, target: np.ndarray, start: int) -> None:
    """Set `target[j, start + i]` to `source[i * step + j]`, for each i and j below 8."""


def bits(mask: Vector) -> Any:
    """Return an integer whose bit i is lane i of the mask."""


def count_true(mask: Vector) -> Any:
    """Return the number of lanes that are set."""


def lowest_bit(number: int) -> Any:
    """Return the position of the lowest bit that is set."""


def convert(vector: Vector, dtype: Any) -> Vector:
    """Return the same values in another type, as `astype` does."""


def reinterpret(value: Any, dtype: Any) -> Any:
    """Return the bits of a scalar or vector as another type of the same width."""


def view(array: np.ndarray, dtype: Any) -> Any:
    """Return the array's memory as a one-dimensional array of another type."""


def local(dtype: Any, size: int) -> Any:
    """Return a small array on the stack, which lasts until the function returns."""


def copy(source: np.ndarray, target: np.ndarray) -> None:
    """Copy all of `source` to the start of `target`, which may overlap it."""


def clear(array: np.ndarray | np.record) -> None:
    """Set every byte to zero."""


def prefetch(array: np.ndarray, index: int) -> None:
    """Ask for `array[index]` to be brought into cache. The index may be out of bounds."""


def atomic_read(array: np.ndarray, index: int) -> Any:
    """Read an int64, and see all that its writer did before writing it."""


def atomic_write(array: np.ndarray, index: int, value: int) -> None:
    """Write an int64, publishing all that this thread did before."""


def atomic_add(array: np.ndarray, index: int, amount: int) -> None:
    """Add to an int64, publishing all that this thread did before."""


def atomic_replace(array: np.ndarray, index: int, expected: int, value: int) -> Any:
    """Write an int64 if it still holds `expected`, and return whether it did."""


def run_task(entry: int, arguments: int, task: int, thread: int) -> Any:
    """Run one task of a `Job`, and return whether it failed."""


def call_c(address: int) -> None:
    """Call a C function that takes no arguments."""
