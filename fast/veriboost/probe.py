"""The engine's inner stages, for the conformance harness. This is not a public interface."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

import numpy as np

from veriboost.data.batches import Shard
from veriboost.data.cuts import sorted_cuts, streaming_cuts
from veriboost.data.dataset import Dataset
from veriboost.data.peers import Peers
from veriboost.data.quantiles import exact_cuts
from veriboost.native.team import count_shared_jobs, resolve_threads
from veriboost.settings.dialects import DIALECTS

threaded_jobs = count_shared_jobs

# Ways of working that only large data calls for, each with a function that it alone calls.
PATHS = {
    "features bundled into lanes": "_list_codes",
    "sparse histograms": "_sparse_bins",
    "binned column search": "binned_blocks",
    "a tree regrown with more room": "Trainer._enlarge",
    "trees grown side by side": "Abreast.grow",
    "prediction by blocks": "BlockPredictor.add_margins",
}


@contextmanager
def watching_paths() -> Iterator[set[str]]:
    """Yield a set that, after the block, holds the PATHS that this thread took in it."""
    called: set[str] = set()
    taken: set[str] = set()

    def notice(frame: FrameType, *_: object) -> None:
        called.add(frame.f_code.co_qualname)

    earlier = sys.gettrace()
    sys.settrace(notice)
    try:
        yield taken
    finally:
        sys.settrace(earlier)
    taken.update(path for path, function in PATHS.items() if function in called)


def order_free_cuts(
    X: np.ndarray,
    weights: np.ndarray | None,
    max_bin: int,
    among: tuple[Peers, int] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Like a `Sketcher`'s. `among` has the other workers, if any, and the rows of all together."""
    features = np.ascontiguousarray(X, np.float32)
    data = Dataset(features, weights=None if weights is None else np.array(weights, np.float32))
    if among:
        shard = Shard(features.shape, lambda: [features], among[0], [], [], among[1])
        data.features = shard.as_features()
    given = np.empty(0, np.float32) if data.weights is None else data.weights
    return exact_cuts(
        data, given, max_bin, 1 if among else resolve_threads(None)
    ).with_lower_bounds()


class Sketcher:
    """Both sketches of one table. Results are laid out as by `get_quantile_cut`."""

    def __init__(self, X: np.ndarray, max_bin: int, dialect: str) -> None:
        self._data = Dataset(np.ascontiguousarray(X, np.float32))
        self._settings = (max_bin, DIALECTS[dialect], resolve_threads(None))

    def streaming(self, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ascontiguousarray([] if weights is None else weights, np.float32)
        return streaming_cuts(self._data, weights, *self._settings).with_lower_bounds()

    def sorted(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        weights = np.ascontiguousarray(weights, np.float32)
        return sorted_cuts(self._data, weights, *self._settings).with_lower_bounds()
