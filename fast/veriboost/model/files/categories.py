"""The `cats` container: the names behind each categorical feature's codes."""

from itertools import pairwise
from typing import Any

import numpy as np

from veriboost.model.files.fields import Fields
from veriboost.model.schema import Categories
from veriboost.settings.dialects import Dialect

_INTEGER_TYPES = dict(
    enumerate(map(np.dtype, ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]), start=9)
)
_TYPE_CODES = {dtype: code for code, dtype in _INTEGER_TYPES.items()}
_NO_NAMES = np.empty(0, object)


def write_categories(
    columns: tuple[Categories | None, ...] | None, dialect: Dialect
) -> dict[str, Any]:
    byte = np.dtype(np.uint8 if dialect.unsigned_category_names else np.int8)
    filled = [_NO_NAMES if names is None else names for names in columns or ()]
    return {
        "enc": [_write_names(names, byte) for names in filled],
        "feature_segments": _boundaries(filled),
        "sorted_idx": np.array(
            [code for names in filled for code in _by_name(names, byte)], np.int32
        ),
    }


def _write_names(names: Categories, byte: np.dtype) -> dict[str, Any]:
    if names.dtype != object:
        # UBJSON has no unsigned types beyond a byte, so the wider ones travel as their bits.
        stored = names if names.itemsize == 1 else names.view(f"i{names.itemsize}")
        return {"type": _TYPE_CODES[names.dtype], "values": stored}
    encoded = [name.encode() for name in names]
    return {
        "offsets": _boundaries(encoded),
        "utf8_bytes" if byte == np.uint8 else "values": np.frombuffer(b"".join(encoded), byte),
    }


def _boundaries(pieces: list[Any]) -> np.ndarray:
    return np.cumsum([0, *map(len, pieces)] if pieces else [], dtype=np.int32)


def _by_name(names: Categories, byte: np.dtype) -> list[int]:
    """Codes in the order that xgboost searches them: text compares as its stored bytes."""
    keys = [
        np.frombuffer(name.encode(), byte).tolist() if isinstance(name, str) else name
        for name in names.tolist()
    ]
    return sorted(range(len(keys)), key=keys.__getitem__)


def read_categories(container: Fields, n_features: int) -> tuple[Categories | None, ...] | None:
    columns = container.get("enc", list)
    if not columns:
        return None
    if len(columns) != n_features:
        raise container.fault(f"enc has {len(columns)} entries instead of {n_features}")
    return tuple(
        _read_names(Fields(column, f"the categories of feature {feature}"))
        for feature, column in enumerate(columns)
    )


def _read_names(column: Fields) -> Categories | None:
    values = column.integers("utf8_bytes" if "utf8_bytes" in column else "values")
    if "type" in column:
        if column.get("type", int) not in _INTEGER_TYPES:
            raise column.fault("type is not an integer type")
        return values.astype(_INTEGER_TYPES[column.get("type")])
    offsets = column.integers("offsets").tolist()
    if len(offsets) < 2:
        return None
    if offsets != sorted(offsets) or offsets[0] != 0 or offsets[-1] > len(values):
        raise column.fault("offsets do not divide up values")
    text = values.astype(np.uint8).tobytes()
    # xgboost 3.2 cuts names that are not ASCII short, even inside a character.
    return np.array([text[a:b].decode(errors="replace") for a, b in pairwise(offsets)], object)
