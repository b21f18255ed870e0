"""QuantileDMatrix: a DMatrix whose cuts are fixed when it is made."""

from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from veriboost.api.inputs import columns, rows
from veriboost.api.matrices.data_iter import DataIter
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.boosting.tree_methods import hist_cuts, impose_cuts
from veriboost.data.batches import Batches
from veriboost.data.binned_batches import BinnedBatches, batch_codes, count_categories
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, Features, SparseRows
from veriboost.data.reading import categorical_flags
from veriboost.data.zero_copy import ZeroCopyArray, wrap_without_copy
from veriboost.settings.config import get_config
from veriboost.settings.dialects import DIALECTS, Dialect
from veriboost.settings.errors import XGBoostError, wrong_type
from veriboost.settings.params import TreeParams
from veriboost.settings.parsing import parse_params
from veriboost.settings.thresholds import COPIED_CELLS
from veriboost.settings.values import pick


class QuantileDMatrix(DMatrix):
    """A matrix for `tree_method="hist"`, with at most `max_bin` bins for each feature.

    Of a `DataIter` or a large float32 array, it keeps each cell's bin and no copy of its value.
    With `ref`, it takes its cuts from that matrix. `max_quantile_batches` concerns only xgboost on
    a GPU. Other arguments are those of `DMatrix`.
    """

    __module__ = "veriboost.core"
    _keeps_values = False

    def __init__(
        self,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        max_quantile_batches: int | None = None,
        **arguments: Any,
    ) -> None:
        zero_copy = self._copies and ref is None and _is_too_large_to_copy(data, arguments)
        self._copies = self._copies and not zero_copy
        super().__init__(data, label, **arguments)
        if zero_copy and isinstance(table := self._data.features, np.ndarray):
            self._data = replace(
                self._data, features=wrap_without_copy(table, self._n_threads).as_features()
            )
        self._max_bin: int = parse_params({"max_bin": max_bin}).get("max_bin", TreeParams.max_bin)
        # The sketch waits for the first booster, because cuts depend on its dialect.
        self._sketched: Dataset = replace(self._data)  # apart from cuts imposed on `_data`
        self._ref = ref
        if ref is not None:
            self._use_cuts_of(require_matrix(ref, "ref"), max_bin is not None)
        if isinstance(self._data.features, BinnedBatches):  # its source may not last until training
            cuts = self._cuts()
            if isinstance(self._data.features, ZeroCopyArray):
                self._data.features.n_present[:] = cuts.n_present
            batch_codes(self._data, cuts, self._n_threads)
        if isinstance(self._data.features, ZeroCopyArray):
            self._data.features.hand_back()

    def _use_cuts_of(self, ref: DMatrix, max_bin_given: bool) -> None:
        self._widen_to(ref.num_col())
        columns.check_width(self._data.features, ref.num_col())
        if not ref.num_row():
            raise XGBoostError("ref has no rows, and so no cuts to give.")
        for ours, theirs in zip(self._schema.names or (), ref._schema.names or (), strict=False):
            if ours != theirs:
                raise XGBoostError(
                    f"feature_names mismatch: the data has {ours!r} where ref, the training data, "
                    f"has {theirs!r}; give both the same columns in the same order."
                )
        if isinstance(ref, QuantileDMatrix):
            if max_bin_given and self._max_bin != ref._max_bin:
                raise XGBoostError(f"max_bin is {self._max_bin}, but ref has {ref._max_bin}.")
            self._max_bin, self._sketched = ref._max_bin, ref._sketched
        else:
            self._sketched = ref._data

    def slice(self, rindex: Any, allow_groups: bool = False) -> NoReturn:
        raise XGBoostError("A QuantileDMatrix cannot be sliced; use a DMatrix.")

    def save_binary(self, fname: Any, silent: bool = True) -> NoReturn:
        raise XGBoostError("A QuantileDMatrix cannot be saved; use a DMatrix.")

    def _prepare_training(self, data: Dataset, params: TreeParams, dialect: Dialect) -> None:
        if params.updaters:
            raise XGBoostError(
                "process_type='update' needs a DMatrix, not a QuantileDMatrix; an estimator makes "
                "one if its tree_method is 'approx' or 'exact'."
            )
        if params.tree_method != "hist":
            raise XGBoostError(
                f"tree_method={params.tree_method!r} needs a DMatrix, not a QuantileDMatrix."
            )
        if params.max_bin != self._max_bin:
            raise XGBoostError(
                f"max_bin is {params.max_bin}, but the QuantileDMatrix has {self._max_bin}."
            )
        self._match_types(data)
        super()._prepare_training(data, params, dialect)
        sketched = self._sketched
        is_own = sketched.features is self._data.features and sketched.weights is data.weights
        if is_own and not isinstance(data.features, BinnedBatches):
            self._sketched = data if data.features is sketched.features else sketched
        else:
            cuts = self._cuts_in(dialect).with_codes(count_categories(data))  # ref may have fewer
            impose_cuts(data, replace(cuts, n_present=None))

    def _match_types(self, data: Dataset) -> None:
        """Cuts of numbers cannot bin categories, nor the other way round."""
        for feature in np.flatnonzero(categorical_flags(data) != categorical_flags(self._sketched)):
            if self._ref is not None:
                column = self._schema.column(int(feature))
                raise XGBoostError(f"Only one of the data and its ref has {column} as categorical.")
            if isinstance(data.features, BinnedBatches):
                raise XGBoostError(
                    "Say which features are categorical when making a QuantileDMatrix."
                )
            self._sketched = replace(self._sketched, categorical=data.categorical)

    def _as_evaluated(self, data: Dataset, dialect: Dialect) -> Dataset:
        if self._ref is not None and isinstance(data.features, BinnedBatches):
            batch_codes(data, self._cuts_in(dialect), self._n_threads)
        if self._ref is None or isinstance(data.features, Batches):
            return data
        starts, values = self._cuts_in(dialect).with_lower_bounds()
        low, high = values[starts[:-1]], np.nextafter(values[starts[1:] - 1], np.float32("-inf"))
        has_codes = categorical_flags(data) | categorical_flags(self._sketched)
        low[has_codes], high[has_codes] = -np.inf, np.inf
        # As in xgboost, a category past the last one in `ref` falls in that one's bin.
        is_coded = categorical_flags(data) & categorical_flags(self._sketched)
        high[is_coded] = values[starts[1:] - 1][is_coded] - 1
        return replace(data, features=_clipped(data.features, low, high))

    def _cuts(self) -> Cuts:
        trained = self._latest_training()
        return self._cuts_in(trained[2] if trained else DIALECTS[get_config()["dialect"]])

    def _cuts_in(self, dialect: Dialect) -> Cuts:
        sketched = self._sketched
        if "checked" not in sketched.derived:  # no booster need have seen it
            rows.check_weights(sketched)
            if sketched.categorical is not None and not isinstance(sketched.features, Batches):
                columns.check_codes(sketched.features, sketched.categorical, self._schema)
            sketched.derived["checked"] = True
        trained = self._latest_training()
        params = TreeParams(
            max_bin=self._max_bin, order_free=bool(trained and trained[1].order_free)
        )
        return hist_cuts(sketched, params, dialect, self._n_threads)

    def _latest_training(self) -> tuple[Dataset, TreeParams, Dialect] | None:
        return self._last_trained or (self._ref._last_trained if self._ref else None)


class ExtMemQuantileDMatrix(QuantileDMatrix):
    """A QuantileDMatrix of a `DataIter`. Its bins stay in memory, where xgboost's go to a cache."""

    __module__ = "veriboost.core"

    def __init__(
        self,
        data: DataIter,
        *,
        missing: float | None = None,
        nthread: int | None = None,
        max_bin: int | None = None,
        ref: DMatrix | None = None,
        enable_categorical: bool = True,
        max_quantile_batches: int | None = None,
        cache_host_ratio: float | None = None,
    ) -> None:
        if not isinstance(data, DataIter):
            raise wrong_type("The data of an ExtMemQuantileDMatrix", "a veriboost DataIter", data)
        used = ("missing", "nthread", "max_bin", "ref", "enable_categorical")
        super().__init__(data, **pick(locals(), used))


class ZeroCopyQuantileDMatrix(QuantileDMatrix):
    """A QuantileDMatrix that does not outlive one call, and so need not copy the user's array."""

    _copies = False


def _is_too_large_to_copy(data: Any, arguments: dict[str, Any]) -> bool:
    is_plain = type(data) is np.ndarray and data.dtype == np.float32
    return (
        is_plain and COPIED_CELLS.exceeded_by(data.size) and arguments.get("feature_types") is None
    )


def _clipped(features: Features, low: np.ndarray, high: np.ndarray) -> Features:
    """Values moved into the outermost bins, which is where xgboost's binned evaluation has them.

    It matters at a split of present against missing, whose threshold is the edge of those bins.
    """
    if isinstance(features, SparseRows):
        inside = features.values.clip(low[features.columns], high[features.columns])
        return replace(features, values=inside)
    outside = (features > high).any() or (np.isfinite(low).any() and (features < low).any())
    return features.clip(low, high) if outside else features
