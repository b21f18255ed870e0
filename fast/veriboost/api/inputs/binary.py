"""The file of `DMatrix.save_binary`, in the layout that xgboost has used since 3.1.

After a signature and a version come the count of fields and the fields, and then the features as
compressed rows. A field is a name, a type, and either a number or a shape and an array. An array
or a string starts with its length. Everything is little-endian.
"""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from veriboost.api.inputs import columns, rows
from veriboost.api.inputs.sparse import read_sparse
from veriboost.data.dataset import Dataset, Features, SparseRows
from veriboost.model.files import ubjson
from veriboost.model.files.atomic import Path, expanded, write_atomically
from veriboost.model.files.categories import read_categories, write_categories
from veriboost.model.files.fields import Fields, truncated
from veriboost.model.schema import Schema
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError

_SIGNATURE = b"\x01\xab\xff\xffversion:"
_OLDEST = (3, 1)
_FLOAT, _UINT32, _UINT64, _TEXT = 1, 3, 4, 5
_TYPES = {_FLOAT: "<f4", _UINT32: "<u4", _UINT64: "<u8", _TEXT: "u1"}
_ENTRY = np.dtype([("column", "<u4"), ("value", "<f4")])
_COUNTS = ("num_row", "num_col", "num_nonzero")
_STRING_LISTS = ("feature_names", "feature_types")
# The fields after the counts, in order: each one's type, and the argument of DMatrix that sets it.
_FIELDS = {
    "labels": (_FLOAT, "label"),
    "group_ptr": (_UINT32, "group"),
    "weights": (_FLOAT, "weight"),
    "base_margin": (_FLOAT, "base_margin"),
    "labels_lower_bound": (_FLOAT, "label_lower_bound"),
    "labels_upper_bound": (_FLOAT, "label_upper_bound"),
    "feature_names": (_TEXT, None),
    "feature_types": (_TEXT, None),
    "feature_weights": (_FLOAT, "feature_weights"),
    "cats": (_TEXT, None),
}


def write_binary(
    path: Path, features: SparseRows, data: Dataset, schema: Schema, dialect: Dialect
) -> None:
    """Write these features, with all else that is in `data`."""
    entries = np.empty(len(features.values), _ENTRY)
    entries["column"], entries["value"] = features.columns, features.values
    parts = [_SIGNATURE, struct.pack("<3iQ", *dialect.version, len(_COUNTS) + len(_FIELDS))]
    for name, count in zip(_COUNTS, (*features.shape, len(entries)), strict=True):
        parts += [_string(name), struct.pack("<B?Q", _UINT64, True, count)]
    parts += _fields(data, schema, dialect)
    parts += [*_array(features.starts.astype("<u8")), *_array(entries)]
    write_atomically(path, b"".join(parts))


def _fields(data: Dataset, schema: Schema, dialect: Dialect) -> Iterator[Any]:
    strings = dict(zip(_STRING_LISTS, (schema.names or (), schema.types or ()), strict=True))
    for name, (kind, argument) in _FIELDS.items():
        yield _string(name) + struct.pack("<B?", kind, False)
        if name in strings:
            yield struct.pack("<3Q", len(strings[name]), 1, len(strings[name]))
            yield from map(_string, strings[name])
            continue
        if argument:
            values = getattr(data, rows.FIELDS[argument][0])
        else:
            values = bytearray().join(ubjson.encode(write_categories(schema.categories, dialect)))
        if values is None:
            values = np.empty((0, 0) if name in ("labels", "base_margin") else 0)
        array = np.asarray(values, _TYPES[kind])
        yield struct.pack("<2Q", *(*array.shape, 1)[:2])
        yield from _array(array)


def _array(array: np.ndarray) -> list[Any]:
    return [struct.pack("<Q", array.size), array.ravel().view(np.uint8)]


def _string(text: str) -> bytes:
    return struct.pack("<Q", len(encoded := text.encode())) + encoded


def read_binary(path: Path) -> tuple[Features, Schema, dict[str, Any]]:
    """Return the features, their columns, and the arguments of DMatrix that describe the rows."""
    try:
        with open(expanded(path), "rb") as file:
            if file.read(len(_SIGNATURE)) != _SIGNATURE:
                raise XGBoostError(
                    "save_binary did not write it; for a text file add '?format=libsvm' or "
                    "'?format=csv', and read any other into an array or a data frame first."
                )
            return _read_matrix(_Cursor(file.read()))
    except OSError as error:
        raise XGBoostError(f"Cannot open {path!r} as a DMatrix: {error.strerror}.") from None
    except (ValueError, OverflowError) as error:
        reason = str(error).removesuffix(".")
        raise XGBoostError(f"Cannot open {path!r} as a DMatrix: {reason}.") from None


def _read_matrix(cursor: "_Cursor") -> tuple[Features, Schema, dict[str, Any]]:
    from scipy.sparse import csr_array

    if (version := tuple(cursor.take("<i4", 3).tolist())) < _OLDEST:
        raise XGBoostError(f"xgboost {version[0]}.{version[1]} wrote it; save it with a newer one.")
    expected = dict.fromkeys(_COUNTS, _UINT64) | {name: f[0] for name, f in _FIELDS.items()}
    if (count := cursor.number()) != len(expected):
        raise XGBoostError(f"it has {count} fields instead of {len(expected)}.")
    fields = {name: cursor.field(name, kind) for name, kind in expected.items()}
    starts, entries = cursor.array("<u8").astype(np.int64), cursor.array(_ENTRY)
    width = fields["num_col"]
    schema = Schema(
        columns.read_names(fields["feature_names"], width),
        columns.read_types(fields["feature_types"], width),
        read_categories(Fields(ubjson.decode(fields["cats"].tobytes()), "cats"), width),
    )
    parts = entries["value"], entries["column"].astype(np.int64), starts
    features = read_sparse(csr_array(parts, shape=(fields["num_row"], width)), None)
    fields["group_ptr"] = np.diff(fields["group_ptr"].ravel().astype(np.int64))
    info = {argument: fields[name] for name, (_, argument) in _FIELDS.items() if argument}
    return _in_best_layout(features, schema), schema, info


def _in_best_layout(features: SparseRows, schema: Schema) -> Features:
    """Return an array where that is no larger, or where categories must be matched by name."""
    n_rows, width = features.shape
    if schema.categories is None and 2 * len(features.values) < n_rows * width:
        return features
    table = np.full(features.shape, np.nan, np.float32)
    table[np.arange(n_rows).repeat(np.diff(features.starts)), features.columns] = features.values
    for feature, names in enumerate(schema.categories or ()):
        if (
            names is not None
            and ((table[:, feature] < 0) | (table[:, feature] >= len(names))).any()
        ):
            raise XGBoostError(f"{schema.column(feature)} has a code that names no category.")
    return table


class _Cursor:
    """A place in the file's bytes, which never reads past their end."""

    def __init__(self, content: bytes) -> None:
        self._rest = memoryview(content)

    def take(self, dtype: Any, count: int) -> np.ndarray:
        size = count * np.dtype(dtype).itemsize
        if size > len(self._rest):
            raise truncated()
        taken, self._rest = self._rest[:size], self._rest[size:]
        return np.frombuffer(taken, dtype)

    def number(self) -> int:
        return int(self.take("<u8", 1)[0])

    def array(self, dtype: Any) -> np.ndarray:
        return self.take(dtype, self.number())

    def field(self, name: str, kind: int) -> Any:
        found = self.array("u1").tobytes(), *self.take("u1", 2).tolist()
        if found != (name.encode(), kind, name in _COUNTS):
            raise XGBoostError(f"the field {name} is missing.")
        if name in _COUNTS:
            return self.number()
        shape = self.number(), self.number()
        if name in _STRING_LISTS:
            return [self.array("u1").tobytes().decode() for _ in range(self.number())]
        return self.array(_TYPES[kind]).reshape(shape)
