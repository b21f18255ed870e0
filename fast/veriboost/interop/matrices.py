"""The engine's copy of an xgboost matrix, and the cuts that xgboost would keep on the original."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import xgboost
from scipy.sparse import csr_matrix

from veriboost.api.matrices.dmatrix import DMatrix, ZeroCopyDMatrix
from veriboost.boosting.tree_methods import impose_cuts
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Features, SparseRows
from veriboost.interop.limits import Declined
from veriboost.model.schema import Categories, Schema

_ROW_FIELDS = ("weight", "label_lower_bound", "label_upper_bound")
_TABLE_FIELDS = ("label", "base_margin")
# A QuantileDMatrix may have been chosen to save memory, and reading it takes 12 bytes a value.
_MOST_BINNED_VALUES = 2**28
_LEAST_DENSE_SHARE = 0.25


class Copy:
    """An xgboost matrix as the engine holds it. It has no reference to the original."""

    def __init__(self, matrix: DMatrix, names: Any) -> None:
        self.matrix, self.names = matrix, names
        self.users: set[Callable[[str], None]] = set()  # to call before the original changes
        # Trains the round in which xgboost would have left its cuts on the original.
        self.owed_round: Callable[[xgboost.DMatrix], None] | None = None

    def outline(self) -> xgboost.DMatrix:
        """Return an xgboost matrix with the same shape and row data, but no values."""
        ours = self.matrix
        info = {field: ours.get_float_info(field) for field in _ROW_FIELDS}
        info |= {"label": ours.get_label(), "group": ours.get_group()}
        outline = empty_matrix((ours.num_row(), ours.num_col()))
        outline.set_info(**{field: values for field, values in info.items() if values.size})
        return outline


COPIES: WeakKeyDictionary[xgboost.DMatrix, Copy] = WeakKeyDictionary()


def empty_matrix(shape: tuple[int, int]) -> xgboost.DMatrix:
    """On one thread, since xgboost's others would go on spinning while the engine's work."""
    return xgboost.DMatrix(csr_matrix(shape, dtype=np.float32), nthread=1)


def copy_of(original: xgboost.DMatrix) -> Copy:
    """Return the copy of a matrix, which is made once and lasts until the original changes."""
    known = COPIES.get(original)
    names, types = original.feature_names, original.feature_types
    if known and (known.names, known.matrix.feature_types) == (names, types):
        return known
    leave_cuts(original)
    schema = Schema(None, tuple(types) if types else None, categories_of(original))
    matrix = ZeroCopyDMatrix(_values_of(original, schema), **row_data_of(original))
    matrix._set_schema(schema)
    if isinstance(original, xgboost.QuantileDMatrix):
        impose_cuts(matrix._data, cuts_of(original))
    COPIES[original] = copy = Copy(matrix, names)
    return copy


def _values_of(original: xgboost.DMatrix, schema: Schema) -> Any:
    """Read the features. A QuantileDMatrix gives one value for each bin, which it predicts by."""
    n_values = original.num_nonmissing()
    if not isinstance(original, xgboost.QuantileDMatrix):
        try:  # nothing else tells a DMatrix that is in external memory
            original.slice(np.zeros(1, np.int32), allow_groups=True)
        except xgboost.core.XGBoostError:
            raise Declined("a matrix is empty, or in external memory") from None
    elif n_values > _MOST_BINNED_VALUES:
        raise Declined("reading so large a QuantileDMatrix would take too much memory")
    rows = original.get_data()
    if not rows.has_canonical_format:
        raise Declined("a row of a sparse matrix repeats a column")
    n_cells = rows.shape[0] * rows.shape[1]
    if n_values == n_cells:
        return rows.data.reshape(rows.shape)
    if n_values < _LEAST_DENSE_SHARE * n_cells and schema.categories is None:
        return rows
    table = np.full(rows.shape, np.nan, np.float32)
    table[rows.tocoo(copy=False).coords] = rows.data
    return table


def row_data_of(original: xgboost.DMatrix) -> dict[str, Any]:
    """Return the labels, weights and so on, as arguments of a DMatrix."""
    fields = (*_ROW_FIELDS, *_TABLE_FIELDS, "feature_weights")
    found = {field: original.get_float_info(field) for field in fields}
    for field in _TABLE_FIELDS:
        found[field] = found[field].reshape(original.num_row() or 1, -1)
    return found | {"group": original.get_group()}


def categories_of(original: xgboost.DMatrix) -> tuple[Categories | None, ...] | None:
    if original.get_categories().empty():
        return None
    columns = [names for _, names in original.get_categories(export_to_arrow=True).to_arrow()]
    for names in filter(None, columns):
        names.validate(full=True)  # xgboost 3.2 cuts names short, even inside a character
    return tuple(
        None if names is None else names.to_numpy(zero_copy_only=False).copy() for names in columns
    )


def check_codes(copy: Copy) -> None:
    """xgboost refuses some codes that are fractions, where the engine rounds them all down."""
    features, is_categorical = copy.matrix._data.features, copy.matrix._data.categorical
    if is_categorical is None or copy.matrix._schema.categories:
        return
    if isinstance(features, SparseRows):
        codes = features.values[is_categorical[features.columns]]
    else:
        codes = features[:, is_categorical]
    if (codes > np.floor(codes)).any():
        raise Declined("a categorical feature has fractions")


def check_categories(copy: Copy, trained: Schema, for_training: bool) -> None:
    """Decline unless xgboost would translate the codes as the engine does, and not refuse them."""
    given = copy.matrix._schema.categories
    if given is trained.categories or (given is None and not for_training):
        return
    for ours, theirs in zip_longest(given or (), trained.categories or ()):
        if ours is None or theirs is None or ours.dtype != theirs.dtype:
            agrees = ours is theirs
        else:
            agrees = np.array_equal(ours, theirs) if for_training else set(ours) <= set(theirs)
        if not agrees:
            raise Declined("a matrix has other categories than the model")


def has_negative_zero(features: Features) -> bool:
    values = features.values if isinstance(features, SparseRows) else features
    return bool(values.view(np.int32).min(initial=0) == -(2**31))  # the sign bit alone


def cuts_of(original: xgboost.DMatrix) -> Cuts:
    """Return the cuts that xgboost keeps on a matrix."""
    (starts, values), types = original.get_quantile_cut(), original.feature_types
    edges = np.split(values, starts[1:-1].astype(np.intp))
    for feature, kind in enumerate(types or ()):
        if kind == "c":
            edges[feature] = np.arange(len(edges[feature]) + 1, dtype=np.float32)
    cuts = [each[1:] for each in edges]
    bounds = np.array([each[0] for each in edges])
    return Cuts(np.cumsum([0, *map(len, cuts)]), np.concatenate(cuts), bounds, None)


def check_kept_cuts(original: xgboost.DMatrix, cuts: Cuts) -> None:
    """xgboost goes on using the cuts of an earlier fit, even after the weights have changed."""
    copy = COPIES[original]
    owed, copy.owed_round = copy.owed_round, None  # or reading the cuts would make them
    try:
        kept = cuts_of(original)
    except xgboost.core.XGBoostError:  # it has none
        return
    finally:
        copy.owed_round = owed
    if not (np.array_equal(kept.starts, cuts.starts) and np.array_equal(kept.values, cuts.values)):
        raise Declined("the matrix keeps other cuts from an earlier fit")


def leave_cuts(original: xgboost.DMatrix) -> None:
    """Have xgboost sketch the matrix as it would have in the engine's latest fit on it."""
    if (copy := COPIES.get(original)) and (owed := copy.owed_round):
        copy.owed_round = None
        with ThreadPoolExecutor(1) as pool:  # so that this thread's generator stays as it is in 3.2
            pool.submit(owed, original).result()


def before_change(original: xgboost.DMatrix) -> None:
    """Give xgboost all that depends on the matrix as it is now, and forget the copy."""
    if copy := COPIES.get(original):
        for give_back in list(copy.users):
            give_back("a matrix was changed during the fit")
        leave_cuts(original)
        COPIES.pop(original, None)
