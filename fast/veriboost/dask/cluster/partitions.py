"""Dask collections as lists of partitions that belong together."""

import math
import sys
from typing import Any

import dask.array
from dask.delayed import Delayed
from distributed import Client, Future

from veriboost.settings.errors import XGBoostError, invalid, wrong_type


def client_or_default(client: Client | None) -> Client:
    if client is None:
        try:
            client = Client.current()
        except ValueError:
            raise XGBoostError("There is no Dask client; start one with Client().") from None
    if not isinstance(client, Client):
        raise invalid("client", "a dask.distributed Client or None", client)
    if client.asynchronous:
        raise XGBoostError("An asynchronous Client is not supported.")
    return client


def is_frame(data: Any) -> bool:
    frames = sys.modules.get("dask.dataframe")  # whoever holds a frame has imported this
    return frames is not None and isinstance(data, frames.DataFrame | frames.Series)


def in_rows(data: Any, what: str) -> Any:
    """Return the collection with each partition holding whole rows."""
    if is_frame(data):
        return data
    if not isinstance(data, dask.array.Array):
        raise wrong_type(what, "a Dask array, data frame or series", data)
    if data.ndim not in (1, 2):
        raise XGBoostError(f"{what} must have one or two dimensions, but has shape {data.shape}.")
    return data.rechunk({1: -1}) if data.ndim == 2 and data.numblocks[1] > 1 else data


def row_counts(data: Any) -> tuple[float, ...]:
    """Return each partition's number of rows, or NaN where only computing it would tell."""
    return (math.nan,) * data.npartitions if is_frame(data) else data.chunks[0]


def split(data: Any, **others: Any) -> list[dict[str, Delayed]]:
    """Return each partition of `data` with those of the other collections that were given."""
    data = in_rows(data, "data")
    collections = {"data": data}
    for name, other in others.items():
        if other is not None:
            collections[name] = _aligned(in_rows(other, name), name, row_counts(data))
    # Optimising a frame may merge its partitions, and a table's otherwise than its labels'.
    pieces = [list(_flat(each.to_delayed(optimize_graph=False))) for each in collections.values()]
    return [dict(zip(collections, row, strict=True)) for row in zip(*pieces, strict=True)]


def compute(client: Client, data: Any, **others: Any) -> list[dict[str, Future]]:
    """Start to compute what `split` gives. Dask keeps it for as long as the futures live."""
    partitions = split(data, **others)
    futures = iter(client.compute([piece for each in partitions for piece in each.values()]))
    return [{name: next(futures) for name in each} for each in partitions]


def release(partitions: list[dict[str, Future]]) -> None:
    """Let go of what `compute` gave. After an error, its traceback would keep the futures alive."""
    for partition in partitions:
        for piece in partition.values():
            piece.release()


def _flat(pieces: Any) -> Any:
    return getattr(pieces, "flat", pieces)


def _aligned(other: Any, name: str, wanted: tuple[float, ...]) -> Any:
    found = row_counts(other)
    if not math.isnan(sum(found) + sum(wanted)):
        if sum(found) != sum(wanted):
            raise XGBoostError(f"{name} has {sum(found)} rows, but data has {sum(wanted)}.")
        return other.rechunk({0: wanted})
    if len(found) != len(wanted):
        raise XGBoostError(
            f"{name} has {len(found)} partitions, but data has {len(wanted)}; divide them alike."
        )
    return other
