"""DMatrix: a table of features with its labels, weights and names."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from veriboost.api.inputs import columns, rows
from veriboost.api.inputs.features import read_features
from veriboost.api.inputs.sparse import as_sparse_rows
from veriboost.api.matrices.categories import Categories
from veriboost.api.matrices.data_iter import DataIter
from veriboost.api.matrices.iteration import read_iterator
from veriboost.api.threads import thread_count
from veriboost.boosting.tree_methods import hist_cuts
from veriboost.data.batches import in_one_array
from veriboost.data.binned_batches import BinnedBatches
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.model.files.atomic import Path
from veriboost.model.schema import Schema
from veriboost.settings.config import default_dialect
from veriboost.settings.dialects import Dialect
from veriboost.settings.errors import XGBoostError, invalid, wrong_type
from veriboost.settings.params import TreeParams
from veriboost.settings.values import one_of, pick

_READING_ARGUMENTS = ("missing", "nthread", "enable_categorical")
_FLOAT_FIELDS = [name for name in rows.FIELDS if name not in ("group", "qid")]


class DMatrix:
    """Data to train on or predict from.

    `data` is a numpy array, a list of rows, a pandas, polars or Arrow table, a scipy sparse
    matrix, a `DataIter`, "file?format=libsvm", "file?format=csv" or a file from `save_binary`.
    NaN, nulls, masked entries, absent sparse entries and the value `missing` all count as missing.
    The data is copied into memory, so later changes to it have no effect.
    """

    __module__ = "veriboost.core"
    _copies = True
    _keeps_values = True  # of an iterator's dense batches
    _width_in_file: int | None = None  # a text file does not state how many columns it has
    _n_batches = 1  # that it came in

    def __init__(
        self,
        data: Any,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | Categories | None = None,
        nthread: int | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
        data_split_mode: int = 0,
    ) -> None:
        if data_split_mode != 0:
            raise invalid("data_split_mode", "0, which splits by rows", data_split_mode)
        self._n_threads = thread_count(nthread)
        self._recoded: tuple[Dataset, Schema, Dataset] | None = None
        self._last_trained: tuple[Dataset, TreeParams, Dialect] | None = None
        info = pick(locals(), rows.INFO_ARGUMENTS)
        if isinstance(data, DataIter):
            self._read_batches(data, info | pick(locals(), _READING_ARGUMENTS))
            return
        in_file: dict[str, Any] = {}
        schema = None
        if isinstance(data, str | os.PathLike):
            data, schema, in_file = self._read_file(os.fsdecode(data))
        features, found = read_features(
            data, missing, self._n_threads, copy=self._copies, categories=enable_categorical
        )
        self._schema = schema or found
        if isinstance(data, SparseRows):
            self._width_in_file = data.shape[1]
        if isinstance(feature_types, Categories):
            features, self._schema = info.pop("feature_types")._impose(features, self._schema)
        # Never changed in place: whoever caches results for a Dataset can trust its identity.
        self._data = rows.with_info(Dataset(features), **in_file)
        self.set_info(**info)

    def _read_file(self, address: str) -> tuple[Any, Schema | None, dict[str, Any]]:
        from veriboost.api.inputs import binary, text

        if "?" not in address or os.path.isfile(address):
            return binary.read_binary(address)
        features, in_file = text.read_text(address, self._n_threads)
        return features, None, in_file

    def _read_batches(self, iterator: DataIter, arguments: dict[str, Any]) -> None:
        data, schema, self._n_batches = read_iterator(iterator, DMatrix, arguments)
        features = in_one_array(data.features) if self._keeps_values else data.features
        self._set_schema(schema, replace(data, features=features))

    def set_info(
        self,
        *,
        label: Any = None,
        weight: Any = None,
        base_margin: Any = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
    ) -> None:
        """Set any of the constructor's arguments that describe rows or columns."""
        schema = self._schema
        data = rows.with_info(self._data, **pick(locals(), rows.FIELDS))
        if feature_names is not None:
            schema = replace(schema, names=columns.read_names(feature_names, self.num_col()))
        if feature_types is not None:
            schema = replace(schema, types=columns.read_types(feature_types, self.num_col()))
        self._set_schema(schema, data)

    def set_label(self, label: Any) -> None:
        self.set_info(label=label)

    def set_weight(self, weight: Any) -> None:
        """Set a weight for each row or, if there are groups, for each group."""
        self.set_info(weight=weight)

    def set_base_margin(self, margin: Any) -> None:
        """Set each row's starting margin, which replaces the model's intercept."""
        self.set_info(base_margin=margin)

    def set_group(self, group: Any) -> None:
        """Divide the rows into consecutive queries of these sizes."""
        self.set_info(group=group)

    def set_float_info(self, field: str, data: Any) -> None:
        self.set_info(**{one_of("The field", field, _FLOAT_FIELDS): data})

    set_float_info_npy2d = set_float_info

    def set_uint_info(self, field: str, data: Any) -> None:
        self.set_info(**{one_of("The field", field, ["group", "qid"]): data})

    def get_float_info(self, field: str) -> np.ndarray:
        """Return a copy of a field, which is empty if it was never set."""
        values = getattr(self._data, rows.FIELDS[one_of("The field", field, _FLOAT_FIELDS)][0])
        if values is None:
            return np.empty(0, np.float32)
        return values.flatten() if values.shape[1:] == (1,) else values.copy()

    def get_uint_info(self, field: str) -> np.ndarray:
        """Return "group_ptr": the first row of each query, then the row count."""
        one_of("The field", field, ["group_ptr"])
        starts = self._data.query_starts
        return np.array([] if starts is None else starts, np.uint32)

    def get_label(self) -> np.ndarray:
        return self.get_float_info("label")

    def get_weight(self) -> np.ndarray:
        return self.get_float_info("weight")

    def get_base_margin(self) -> np.ndarray:
        return self.get_float_info("base_margin")

    def get_group(self) -> np.ndarray:
        return np.diff(self.get_uint_info("group_ptr"))

    def get_data(self) -> Any:
        """Return the features as a scipy CSR matrix whose absent entries are the missing ones."""
        from scipy.sparse import csr_matrix

        features = as_sparse_rows(in_one_array(self._data.features))
        parts = features.values, features.columns, features.starts
        return csr_matrix(parts, features.shape, copy=True)

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the names behind the codes of the categorical features."""
        return Categories(self._schema, self.num_col(), export_to_arrow)

    def save_binary(self, fname: Path, silent: bool = True) -> None:
        """Save the matrix in a file that `DMatrix(fname)` opens, in veriboost or in xgboost."""
        from veriboost.api.inputs.binary import write_binary

        features = as_sparse_rows(in_one_array(self._data.features))
        write_binary(fname, features, self._data, self._schema, default_dialect())

    def get_quantile_cut(self) -> tuple[np.ndarray, np.ndarray]:
        """Return where each feature starts, and its lower bound followed by its `hist` cuts.

        A categorical feature has its codes and no bound.
        """
        starts, values = self._cuts().with_lower_bounds()
        if self._data.categorical is not None:
            edges = np.split(values, starts[1:-1])
            for feature in np.flatnonzero(self._data.categorical):
                edges[feature] = np.arange(len(edges[feature]) - 1, dtype=np.float32)
            starts, values = np.cumsum([0, *map(len, edges)]), np.concatenate(edges)
        return starts.astype(np.uint64), values

    def num_row(self) -> int:
        return self._data.n_rows

    def num_col(self) -> int:
        return self._data.n_features

    def num_nonmissing(self) -> int:
        features = self._data.features
        if isinstance(features, SparseRows):
            return len(features.values)
        if isinstance(features, BinnedBatches):
            return int(features.n_present.sum())
        return int(np.count_nonzero(features == features))

    def slice(self, rindex: Any, allow_groups: bool = False) -> Self:
        """Return a new matrix of these rows. Groups and their weights are left behind."""
        if self._data.query_starts is not None and not allow_groups:
            raise XGBoostError("Slicing would lose the groups; pass allow_groups=True to allow it.")
        chosen = np.asarray(rindex)
        if chosen.ndim != 1 or (chosen.size and chosen.dtype.kind not in "iu"):
            raise XGBoostError("rindex must be a list of row numbers.")
        outside = (chosen < 0) | (chosen >= self.num_row())
        rows.refuse_rows(outside, chosen, f"Row {{value}} is not among the {self.num_row()} rows.")
        part = object.__new__(type(self))
        vars(part).update(vars(self), _recoded=None, _last_trained=None)
        part._data = rows.take(self._data, chosen.astype(np.intp))
        return part

    @property
    def feature_names(self) -> list[str] | None:
        return list(self._schema.names or ()) or None

    @feature_names.setter
    def feature_names(self, names: Sequence[str] | None) -> None:
        self._schema = replace(self._schema, names=columns.read_names(names, self.num_col()))

    @property
    def feature_types(self) -> list[str] | None:
        return list(self._schema.types or ()) or None

    @feature_types.setter
    def feature_types(self, types: Sequence[str] | None) -> None:
        self._set_schema(replace(self._schema, types=columns.read_types(types, self.num_col())))

    def __reduce__(self) -> Any:
        raise XGBoostError("A DMatrix cannot be pickled; pickle the data that it was made from.")

    def _set_schema(self, schema: Schema, data: Dataset | None = None) -> None:
        """Change the schema and the data in one step, which no interrupt can divide."""
        data, mask = data or self._data, columns.categorical_mask(schema)
        if mask is not None or data.categorical is not None:
            data = replace(data, categorical=mask)
        vars(self).update(_schema=schema, _data=data)

    def _widen_to(self, n_features: int) -> None:
        """Give a text file's matrix as many of a model's columns as its rows leave out."""
        data, schema = self._data, self._schema
        is_described = schema.names or schema.types or data.feature_weights is not None
        if self._width_in_file is None or is_described:
            return
        assert isinstance(data.features, SparseRows)
        shape = data.n_rows, max(n_features, self._width_in_file)
        if shape != data.features.shape:
            self._data = replace(data, features=replace(data.features, shape=shape))

    def _coded_for(self, trained: Schema) -> Dataset:
        """The data with a model's category codes."""
        data, recoded = self._data, self._recoded  # read once: other threads have other models
        if trained.categories is None and self._schema.categories is None:
            return data
        if not (recoded and recoded[0] is data and recoded[1] is trained):
            features = columns.recode(data.features, self._schema, trained)
            coded = data if features is data.features else replace(data, features=features)
            recoded = self._recoded = data, trained, coded
        return recoded[2]

    def _prepare_training(self, data: Dataset, params: TreeParams, dialect: Dialect) -> None:
        """Called with the result of `_coded_for` before trees are grown on it."""
        if params.tree_method == "hist":
            self._last_trained = data, params, dialect

    def _as_evaluated(self, data: Dataset, dialect: Dialect) -> Dataset:
        """The result of `_coded_for` as evaluation during training sees it."""
        return data

    def _cuts(self) -> Cuts:
        if self._last_trained is None:
            raise XGBoostError("A DMatrix has cuts only after training on it with 'hist'.")
        return hist_cuts(*self._last_trained, self._n_threads)


class ZeroCopyDMatrix(DMatrix):
    """A DMatrix that does not outlive one call, and so need not copy the user's array."""

    _copies = False


def require_matrix(data: Any, what: str) -> DMatrix:
    if not isinstance(data, DMatrix):
        raise wrong_type(what, "a veriboost DMatrix", data)
    return data
