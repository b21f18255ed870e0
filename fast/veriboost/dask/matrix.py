"""DaskDMatrix: a table whose partitions stay on the workers."""

from collections.abc import Sequence
from typing import Any

from distributed import Client

from veriboost.api.inputs.batches import ROW_ARGUMENTS
from veriboost.dask.cluster.partitions import client_or_default, compute, in_rows
from veriboost.settings.errors import XGBoostError, wrong_type
from veriboost.settings.params import TreeParams
from veriboost.settings.parsing import parse_params
from veriboost.settings.values import pick

_COLUMN_OPTIONS = (
    "missing",
    "feature_names",
    "feature_types",
    "feature_weights",
    "enable_categorical",
)


class DaskDMatrix:
    """A Dask array or data frame with its labels and weights, which are Dask collections too.

    Dask starts to compute the partitions, and keeps them for as long as this matrix lives. Other
    arguments are those of `DMatrix`.
    """

    __module__ = "veriboost.dask"

    def __init__(
        self,
        client: Client | None,
        data: Any,
        label: Any = None,
        *,
        weight: Any = None,
        base_margin: Any = None,
        missing: float | None = None,
        silent: bool = False,
        feature_names: Sequence[str] | None = None,
        feature_types: Sequence[str] | None = None,
        group: Any = None,
        qid: Any = None,
        label_lower_bound: Any = None,
        label_upper_bound: Any = None,
        feature_weights: Any = None,
        enable_categorical: bool = True,
    ) -> None:
        client = client_or_default(client)
        if group is not None or qid is not None:
            raise XGBoostError("Ranking is not supported on Dask; leave out group and qid.")
        self._data = in_rows(data, "data")
        if self._data.ndim != 2:
            raise XGBoostError("data must have two dimensions, but has one.")
        self._options = pick(locals(), _COLUMN_OPTIONS)
        self._partitions = compute(client, self._data, **pick(locals(), ROW_ARGUMENTS))

    def num_col(self) -> int:
        return len(self._data.columns) if hasattr(self._data, "columns") else self._data.shape[1]


class DaskQuantileDMatrix(DaskDMatrix):
    """A DaskDMatrix for a training with this `max_bin`.

    It gives the same model and scores, so `ref` has no effect.
    """

    __module__ = "veriboost.dask"

    def __init__(
        self,
        client: Client | None,
        data: Any,
        label: Any = None,
        *,
        max_bin: int | None = None,
        ref: DaskDMatrix | None = None,
        **arguments: Any,
    ) -> None:
        if ref is not None:
            require_dask_matrix(ref, "ref")
        self._max_bin: int = parse_params({"max_bin": max_bin}).get("max_bin", TreeParams.max_bin)
        super().__init__(client, data, label, **arguments)


def require_dask_matrix(data: Any, what: str) -> DaskDMatrix:
    if not isinstance(data, DaskDMatrix):
        raise wrong_type(what, "a veriboost DaskDMatrix", data)
    return data
