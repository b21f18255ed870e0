"""Numbers that have been printed with few digits."""

import numpy as np

_MOST_DIGITS = 12  # with more, printing loses far less than float32 does


def _exponents(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(abs(values), where=values != 0, out=np.zeros(values.shape)))


def with_decimals(values: np.ndarray, count: np.ndarray | int) -> np.ndarray:
    """Return what is read back from `%.{count}f`."""
    scale = 10.0 ** np.abs(count)  # exact, where its inverse would not be
    return np.where(count >= 0, np.rint(values * scale) / scale, np.rint(values / scale) * scale)


def with_digits(values: np.ndarray, count: int) -> np.ndarray:
    """Return what is read back from `%.{count}g`.

    >>> with_digits(np.array([1234.5, 0.012345, 0]), 3).tolist()
    [1230.0, 0.0123, 0.0]
    """
    return np.where(np.isinf(values), values, with_decimals(values, count - 1 - _exponents(values)))


def printing_error(answers: np.ndarray) -> tuple[np.ndarray, str]:
    """Return how far printing may have moved each answer, and the format in words.

    A format fixes either the decimals or the significant digits, and may drop zeros at the end.
    The answers that show the most of each leave the least that it can have had.

    >>> printing_error(np.array([12.25, 0.5]))
    (array([0.005, 0.005]), '2 decimals')
    """
    finite = np.where(np.isfinite(answers), answers, 0)

    def keeps(printed: np.ndarray) -> bool:
        return np.allclose(printed, finite, rtol=1e-15, atol=0)

    digits = next((n for n in range(1, _MOST_DIGITS + 1) if keeps(with_digits(finite, n))), None)
    if digits is None:
        return np.zeros(answers.shape), ""
    decimals = next((n for n in range(60) if keeps(with_decimals(finite, n))), 60)
    by_digits = np.where(finite == 0, 0, 0.5 * 10.0 ** (_exponents(finite) + 1 - digits))
    by_decimals = 0.5 * 10.0**-decimals
    is_fixed = by_digits.max() < 2 * by_decimals
    words = f"{decimals} decimals" if is_fixed else f"{digits} significant digits"
    return np.maximum(by_digits, by_decimals), words
