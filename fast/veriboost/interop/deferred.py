"""An estimator's QuantileDMatrix, which xgboost builds only if something needs it.

xgboost's sketch alone would take half as long as the engine's whole fit.
"""

import ctypes
import sys
import weakref
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost

from veriboost.api.inputs.features import is_sparse
from veriboost.api.matrices.quantile_dmatrix import ZeroCopyQuantileDMatrix
from veriboost.interop import matrices
from veriboost.interop.limits import Declined

_ROW_ARGUMENTS = ("label", "weight", "base_margin", "group", "qid", "feature_weights")


def _without_values(name: str) -> Any:
    """Return a method or property that the outline can answer for a matrix that is not built."""
    if isinstance(vars(xgboost.DMatrix)[name], property):
        setter = vars(xgboost.DMatrix)[name].fset
        return property(lambda self: getattr(self._built or self._outline, name), setter)
    return lambda self, *arguments: getattr(self._built or self._outline, name)(*arguments)


class DeferredMatrix(xgboost.QuantileDMatrix):
    """A QuantileDMatrix that is built when its handle is first read.

    xgboost checks the first row and the row data at once, and the engine checks the rest.
    """

    def __init__(
        self, estimator: Any, ref: Any, arguments: dict[str, Any], build: Callable[[], Any]
    ) -> None:
        self._build, self._built, self.lends_outline = build, None, False
        data, options = (
            arguments["data"],
            {"missing": arguments["missing"], "max_bin": estimator.max_bin},
        )
        known = None if ref is None else matrices.COPIES.get(ref)
        if not is_plain(data) or (ref is not None and known is None):
            raise Declined("xgboost reads this table")
        self._outline = matrices.empty_matrix(data.shape)
        self._first_row = _first_row(estimator, ref, arguments) or self._outline
        self._outline.set_info(
            feature_names=self._first_row.feature_names,
            feature_types=self._first_row.feature_types,
            **{name: arguments.get(name) for name in _ROW_ARGUMENTS},
        )
        categories = matrices.categories_of(self._first_row)
        ours = ZeroCopyQuantileDMatrix(
            data,
            nthread=estimator.n_jobs or xgboost.get_config()["nthread"],
            feature_types=self.feature_types,
            **options,
            ref=known.matrix if known else None,
            **matrices.row_data_of(self._outline),
        )
        ours._schema = replace(ours._schema, names=None, categories=categories)
        super().__init__(data=ctypes.c_void_p(), nthread=estimator.n_jobs, **options)
        matrices.COPIES[self] = matrices.Copy(ours, self.feature_names)
        self._dtypes = getattr(data, "dtypes", None)
        if ref is not None:
            self.ref = weakref.ref(ref)

    @property
    def handle(self) -> Any:
        if self._built is None and not self.lends_outline:
            self._built = self._build()
        return (self._built or self._outline).handle

    @handle.setter
    def handle(self, empty: Any) -> None:
        """The base class's constructor sets it."""

    def __del__(self) -> None:
        """The matrices behind it free their own handles."""

    def get_categories(self, export_to_arrow: bool = False) -> Any:
        return self._first_row.get_categories(export_to_arrow)

    feature_names = _without_values("feature_names")
    feature_types = _without_values("feature_types")
    num_row = _without_values("num_row")
    num_col = _without_values("num_col")
    get_label = _without_values("get_label")
    get_weight = _without_values("get_weight")
    get_group = _without_values("get_group")
    get_uint_info = _without_values("get_uint_info")


def _first_row(estimator: Any, ref: Any, arguments: dict[str, Any]) -> Any:
    """Return a matrix of one row, with the names, types and categories that xgboost finds."""
    data, types = arguments["data"], arguments["feature_types"]
    if not (
        isinstance(estimator.n_jobs, int | None) and isinstance(arguments["missing"], int | float)
    ):
        raise Declined("xgboost may refuse these arguments")
    if types is None and not hasattr(data, "iloc"):
        return None
    is_recoded = not isinstance(types, list | tuple | None)  # it names the categories to take
    if is_recoded and not _has_categories_of(data, getattr(ref, "_dtypes", None)):
        raise Declined("xgboost translates these categories")
    return xgboost.DMatrix(
        data.iloc[:1] if hasattr(data, "iloc") else data[:1],
        missing=arguments["missing"],
        nthread=1,
        feature_types=types,
        enable_categorical=arguments["enable_categorical"],
    )


def is_plain(data: Any) -> bool:
    """Say whether both libraries read the table alike."""
    pandas = sys.modules.get("pandas")
    if pandas and type(data) is pandas.DataFrame:
        dtypes = [each for each in set(data.dtypes) if each.name != "category"]
    elif type(data) is np.ndarray or (
        is_sparse(data) and data.format == "csr" and data.has_canonical_format
    ):
        dtypes = [data.dtype]
    else:
        return False
    has_cells = len(data.shape) == 2 and 0 not in data.shape
    return has_cells and all(
        isinstance(each, np.dtype) and each.kind in "biuf" and each.isnative for each in dtypes
    )


def _has_categories_of(frame: Any, dtypes: Any) -> bool:
    return dtypes is not None and all(
        ours.name == theirs.name == "category" and ours.categories.equals(theirs.categories)
        for ours, theirs in zip(frame.dtypes, dtypes, strict=True)
        if "category" in (ours.name, theirs.name)
    )
