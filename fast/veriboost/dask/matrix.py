"""DaskDMatrix: a table whose partitions stay on the workers."""

from collections.abc import Sequence
from typing import Any

from distributed import Client

from veriboost.dask.cluster.partitions import client_or_default, compute, in_rows
from veriboost.settings.errors import XGBoostError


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
        if group is not None or qid is not None:
            raise XGBoostError("Ranking is not supported on Dask; leave out group and qid.")
        self._data = in_rows(data, "data")
        if self._data.ndim != 2:
            raise XGBoostError("data must have two dimensions, but has one.")
        self._options = {
            "missing": missing,
            "feature_names": feature_names,
            "feature_types": feature_types,
            "feature_weights": feature_weights,
            "enable_categorical": enable_categorical,
        }
        self._partitions = compute(
            client_or_default(client),
            self._data,
            label=label,
            weight=weight,
            base_margin=base_margin,
            label_lower_bound=label_lower_bound,
            label_upper_bound=label_upper_bound,
        )

    def num_col(self) -> int:
        return len(self._data.columns) if hasattr(self._data, "columns") else self._data.shape[1]


def require_dask_matrix(data: Any, what: str) -> DaskDMatrix:
    if not isinstance(data, DaskDMatrix):
        kind = f"{type(data).__module__}.{type(data).__name__}"
        raise TypeError(f"{what} must be a veriboost DaskDMatrix, not {kind}.")
    return data
