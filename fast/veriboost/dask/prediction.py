"""Lazy predictions, partition by partition."""

from collections.abc import Callable
from functools import partial
from typing import Any

import dask.array
import numpy as np
from distributed import Client, Future

from veriboost.api.booster.booster import Booster
from veriboost.api.inputs.batches import located
from veriboost.api.matrices.dmatrix import DMatrix
from veriboost.dask.cluster.partitions import (
    client_or_default,
    in_rows,
    is_frame,
    row_counts,
    split,
)
from veriboost.dask.matrix import DaskDMatrix
from veriboost.settings.errors import invalid

# From a booster and one partition's `data` and perhaps `base_margin`, to an array.
Predict = Callable[..., np.ndarray]


def predict(
    client: Client | None,
    model: Booster | dict[str, Any] | Future,
    data: Any,
    *,
    missing: float = np.nan,
    **request: Any,
) -> Any:
    """Like `Booster.predict` and with its keywords, for a DaskDMatrix, Dask array or Dask frame.

    `model` is a booster, a future of one, or the result of `train`. A frame gives a series or a
    frame with the same index, unless the result has more than two dimensions; anything else gives
    a Dask array.
    """
    client_or_default(client)
    if not isinstance(data, DaskDMatrix):
        function = partial(_predict_matrix, {"missing": missing}, request)
        return map_model(function, _booster_of(model), data, keep_index=True)
    partitions = [
        {name: partition[name] for name in partition.keys() & {"data", "base_margin"}}
        for partition in data._partitions
    ]
    function = partial(_predict_matrix, data._options, request)
    return _as_array(function, _booster_of(model), data._data, partitions)


def inplace_predict(
    client: Client | None,
    model: Booster | dict[str, Any] | Future,
    data: Any,
    *,
    base_margin: Any = None,
    **request: Any,
) -> Any:
    """Like `Booster.inplace_predict` and with its keywords. Results are as `predict`'s."""
    client_or_default(client)
    function = partial(Booster.inplace_predict, **request)
    return map_model(function, _booster_of(model), data, base_margin, keep_index=True)


def map_model(
    function: Predict, booster: Booster, data: Any, base_margin: Any = None, *, keep_index: bool
) -> Any:
    data = in_rows(data, "data")
    partitions = split(data, base_margin=base_margin)
    if not (keep_index and is_frame(data)):
        return _as_array(function, booster, data, partitions)
    sample = _sample_result(function, booster, data)
    if sample.ndim > 2:
        return _as_array(function, booster, data, partitions)
    from dask.dataframe import from_delayed

    pieces = [
        dask.delayed(_with_index)(result, partition["data"])
        for result, partition in zip(
            _results(function, booster, partitions), partitions, strict=True
        )
    ]
    divisions = data.divisions if data.known_divisions else None
    return from_delayed(pieces, _with_index(sample[:0], data._meta), divisions, verify_meta=False)


def _booster_of(model: Any) -> Booster:
    model = model.result() if isinstance(model, Future) else model
    booster = model.get("booster") if isinstance(model, dict) else model
    if not isinstance(booster, Booster):
        raise invalid("model", "a veriboost Booster or the result of train", model)
    return booster


def _predict_matrix(
    options: dict[str, Any], request: dict[str, Any], booster: Booster, **partition: Any
) -> np.ndarray:
    matrix = DMatrix(**partition, **options, nthread=1)
    return booster.predict(matrix, **request)


def _sample_result(function: Predict, booster: Booster, data: Any) -> np.ndarray:
    """Predict for no rows, which checks the request and gives the result's shape and type."""
    return function(booster, data=data._meta if is_frame(data) else np.empty((0, data.shape[1])))


def _as_array(function: Predict, booster: Booster, data: Any, partitions: list[Any]) -> Any:
    sample = _sample_result(function, booster, data)
    pieces = [
        dask.array.from_delayed(result, (n_rows, *sample.shape[1:]), meta=sample)
        for result, n_rows in zip(
            _results(function, booster, partitions), row_counts(data), strict=True
        )
    ]
    return dask.array.concatenate(pieces)


def _results(function: Predict, booster: Booster, partitions: list[Any]) -> list[Any]:
    twin = booster.copy()  # the graph runs later
    twin.set_param("nthread", 1)  # Dask runs a partition on each of a worker's threads
    shared = dask.delayed(twin, traverse=False)  # unlike scattered data, this outlives a worker
    return [
        dask.delayed(_predict_partition)(function, shared, index, partition)
        for index, partition in enumerate(partitions)
    ]


def _predict_partition(
    function: Predict, booster: Booster, index: int, partition: dict[str, Any]
) -> np.ndarray:
    with located(f"partition {index}"):
        return function(booster, **partition)


def _with_index(values: np.ndarray, frame: Any) -> Any:
    import pandas as pd

    return (pd.Series if values.ndim == 1 else pd.DataFrame)(values, index=frame.index)
