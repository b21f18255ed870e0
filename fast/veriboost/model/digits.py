"""Many float32s as decimals at once. orjson spells them several times as fast as Python does."""

import numpy as np

# "%.9g" has no exponent from the first of these up to the last.
_POWERS = np.array([float(f"1e{exponent}") for exponent in range(-4, 10)])
_SCALES = np.array([float(10**exponent) for exponent in range(12, -1, -1)])


def nine_digits(values: np.ndarray) -> list[str]:
    """Return `f"{value:.9g}"` for each float32.

    Its 24 bits times a power of ten up to 10¹² fit a float64, so the digits are rounded exactly.
    They are then the shortest that give the float64 nearest to them.
    """
    import orjson

    if not len(values):
        return []
    with np.errstate(invalid="ignore"):  # a signalling NaN
        numbers = values.astype(np.float64)
    decades = _POWERS.searchsorted(np.abs(numbers), "right") - 1
    scales = _SCALES.take(decades, mode="clip")
    text = orjson.dumps(np.rint(numbers * scales) / scales, option=orjson.OPT_SERIALIZE_NUMPY)
    texts = f"{text[1:-1].decode()},".replace(".0,", ",").split(",")[:-1]
    others = np.flatnonzero(((decades < 0) | (decades >= len(_SCALES))) & (numbers != 0))
    for index, number in zip(others.tolist(), numbers[others].tolist(), strict=True):
        texts[index] = f"{number:.9g}"
    return texts


def as_shown_in_files(values: np.ndarray) -> np.ndarray:
    """Return the float64 that each float32's shortest digits stand for."""
    import orjson

    finite = np.isfinite(values)
    numbers = values.astype(np.float64)
    numbers[finite] = orjson.loads(orjson.dumps(values[finite], option=orjson.OPT_SERIALIZE_NUMPY))
    return numbers
