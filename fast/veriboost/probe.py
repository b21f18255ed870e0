"""The one module through which the conformance harness reaches past the engine's public names.

It offers the inner stages that the suite checks, and the plumbing that is not worth writing twice.
It is not a public interface.
"""

import importlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from veriboost.data.batches import Shard
from veriboost.data.communicator import Communicator
from veriboost.data.cuts import sorted_cuts, streaming_cuts
from veriboost.data.dataset import Dataset
from veriboost.data.quantiles import true_quantile_cuts
from veriboost.model.files import json_text, old_binary, ubjson
from veriboost.model.files.atomic import write_atomically
from veriboost.model.files.fields import MAX_FILE_BYTES, too_deep
from veriboost.native.caching import cached_property
from veriboost.native.thread_pool import count_shared_jobs, resolve_threads
from veriboost.settings.config import IS_PATCH_SUSPENDED
from veriboost.settings.decimals import read_decimal
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import DivergedError, XGBoostError
from veriboost.settings.params import MAX_OUTPUTS
from veriboost.settings.platforms import PLATFORMS
from veriboost.settings.thresholds import THRESHOLDS

if TYPE_CHECKING:
    from veriboost.dask.cluster.actor import WorkerContext
    from veriboost.dask.cluster.group import WorkerGroup, WorkerGroupLost
    from veriboost.dask.cluster.partitions import client_or_default, compute, is_frame, release

__all__ = [
    "MAX_FILE_BYTES",
    "MAX_OUTPUTS",
    "THRESHOLDS",
    "DivergedError",
    "Sketcher",
    "WorkerContext",
    "WorkerGroup",
    "WorkerGroupLost",
    "XGBoostError",
    "cached_property",
    "client_or_default",
    "compute",
    "is_frame",
    "json_text",
    "lowered_thresholds",
    "old_binary",
    "order_free_cuts",
    "read_decimal",
    "release",
    "resolve_threads",
    "threaded_jobs",
    "too_deep",
    "ubjson",
    "unpatched_xgboost",
    "watching_thresholds",
    "write_atomically",
]


def __getattr__(name: str) -> Any:
    """Import the names that need Dask when they are first used, since it is optional."""
    for module in ("actor", "group", "partitions") if name in __all__ else ():
        if found := vars(importlib.import_module(f"veriboost.dask.cluster.{module}")).get(name):
            return found
    raise AttributeError(f"module 'veriboost.probe' has no attribute {name!r}")


threaded_jobs = count_shared_jobs


@contextmanager
def unpatched_xgboost() -> Iterator[None]:
    """Let xgboost train its own fits in this thread, even under `patch_xgboost`."""
    token = IS_PATCH_SUSPENDED.set(True)
    try:
        yield
    finally:
        IS_PATCH_SUSPENDED.reset(token)


@contextmanager
def watching_thresholds() -> Iterator[set[tuple[str, bool]]]:
    """Yield a set that, after the block, has each threshold's name with the sides taken in it."""
    taken: set[tuple[str, bool]] = set()
    for threshold in THRESHOLDS:
        threshold.sides.clear()
    try:
        yield taken
    finally:
        taken.update((each.name, side) for each in THRESHOLDS for side in each.sides)


@contextmanager
def lowered_thresholds(names: Collection[str]) -> Iterator[None]:
    """Put these thresholds at their least, so that small data takes the paths for large data."""
    limits = {each: each.limit for each in THRESHOLDS}
    try:
        for each in THRESHOLDS:
            if each.name in names and each.least is not None:
                each.limit = each.least
        yield
    finally:
        for each, limit in limits.items():
            each.limit = limit


def order_free_cuts(
    X: np.ndarray,
    weights: np.ndarray | None,
    max_bin: int,
    among: tuple[Communicator, int] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Like a `Sketcher`'s. `among` has the other workers, if any, and the rows of all together."""
    features = np.ascontiguousarray(X, np.float32)
    data = Dataset(features, weights=None if weights is None else np.array(weights, np.float32))
    if among:
        shard = Shard(features.shape, lambda: [features], among[0], [], [], among[1])
        data.features = shard.as_features()
    given = np.empty(0, np.float32) if data.weights is None else data.weights
    return true_quantile_cuts(
        data, given, max_bin, 1 if among else resolve_threads(None)
    ).with_lower_bounds()


class Sketcher:
    """Both sketches of one table. Results are laid out as by `get_quantile_cut`."""

    def __init__(self, X: np.ndarray, max_bin: int, dialect: str, platform: str) -> None:
        self._data = Dataset(np.ascontiguousarray(X, np.float32))
        rules = replace(DIALECTS[dialect], platform=PLATFORMS[platform])
        self._settings = (max_bin, rules, resolve_threads(None))

    def streaming(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ascontiguousarray([] if weights is None else weights, np.float32)
        return streaming_cuts(self._data, weights, *self._settings).with_lower_bounds()

    def sorted(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ascontiguousarray(weights, np.float32)
        return sorted_cuts(self._data, weights, *self._settings).with_lower_bounds()
