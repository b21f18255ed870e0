"""Setting up prediction on blocks of rows."""

from typing import NamedTuple, Self

import numpy as np

from veriboost.data.dataset import Features, SparseRows
from veriboost.data.reading import flatten
from veriboost.kernels.predicting import packing
from veriboost.kernels.predicting.blocks import (
    LANES,
    BlockScratch,
    DenseBlocks,
    SparseBlocks,
    predict_blocks,
)
from veriboost.kernels.predicting.walking import DenseRows, Trees
from veriboost.kernels.sorting import ordered
from veriboost.model.tree import NO_NODE
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool

# A model beyond these is walked instead.
_MOST_ROUTES = 2**26
_MOST_COLUMNS = 2**19
_MOST_KEYS = 2**16
_DEEP_BLOCK_BYTES = 2**18  # deep trees do not stay in cache, so each is used on many rows


class BlockPredictor:
    def __init__(self, trees: Trees, packed: packing.PackedTrees) -> None:
        self._trees, self._packed = trees, packed

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """Pack the trees, or return None if they would take too much room."""
        is_split = trees.nodes["left"] != NO_NODE
        ranking, route_sizes = (
            _rank_thresholds(trees.nodes, is_split),
            _count_routes(trees, is_split),
        )
        n_keys = max(ranking.columns["count"].max() + 1, route_sizes.max())
        if (
            route_sizes.sum() > _MOST_ROUTES
            or len(ranking.columns) > _MOST_COLUMNS
            or n_keys > _MOST_KEYS
        ):
            return None
        packed = _make_room(trees, ranking, route_sizes, np.int8 if n_keys <= 256 else np.int16)
        largest = max(np.diff(trees.node_starts).max(), 2 * packing.CROWN_SIZE)
        job = packing.pack_tree(
            trees,
            ranking.node_columns,
            ranking.node_ranks,
            packed,
            np.empty((1, largest), np.int32),
        )
        get_pool(1).run(job, len(trees.outputs))
        return cls(trees, packed)

    def add_margins(self, features: Features, margins: np.ndarray, n_threads: int) -> None:
        packed, block_rows = self._packed, self._packed.block_rows
        task_rows = block_rows * max(1, min(len(margins) // (16 * n_threads), 8192) // block_rows)
        n_tasks = -(-len(margins) // task_rows)
        pool = get_pool(n_threads if n_tasks > 1 else 1)
        shape = pool.size, len(packed.columns), packed.column_size
        keys = aligned_empty(shape, packed.crown_keys.dtype)
        goes_last = packed.columns["way"] == packing.MISSING_RIGHT
        keys[:] = np.where(goes_last, ~packed.first_key, packed.first_key)[:, None]  # all missing
        scratch = BlockScratch(
            keys=keys.reshape(pool.size, -1),
            totals=aligned_empty((pool.size, margins.shape[1], block_rows), np.float32),
            choices=aligned_empty((pool.size, 8 * LANES), np.int8),
            nodes=aligned_empty((pool.size, block_rows), np.int32),
            active=aligned_empty((pool.size, block_rows), np.int32),
        )
        source = self._source(features)
        pool.run(predict_blocks(task_rows, self._trees, packed, source, scratch, margins), n_tasks)

    def _source(self, features: Features) -> DenseBlocks | SparseBlocks:
        if not isinstance(features, SparseRows):
            return DenseBlocks(DenseRows(*flatten(features)))
        used = self._packed.columns
        columns = np.zeros((features.shape[1], packing.N_WAYS), np.int32)
        columns[used["feature"], used["way"]] = np.arange(1, len(used) + 1)
        return SparseBlocks(features.starts, features.columns, features.values, columns)


class _Ranking(NamedTuple):
    columns: np.ndarray
    thresholds: np.ndarray
    node_columns: np.ndarray
    node_ranks: np.ndarray  # of each split's threshold within its column


def _rank_thresholds(nodes: np.ndarray, is_split: np.ndarray) -> _Ranking:
    """List the columns that the trees read, and the distinct thresholds of each."""
    is_numeric = is_split & (nodes["categorical"] == 0)
    ways = np.where(is_numeric, nodes["default_left"], packing.CATEGORY)
    # Leaves read feature 0 as a category, to no effect.
    readings = np.where(is_split, nodes["feature"], 0).astype(np.int64) * packing.N_WAYS + ways
    values = np.where(is_numeric, nodes["value"] + np.float32(0), np.float32(np.inf))
    pairs = (readings << 32) + 2**31 + ordered(values.view(np.int32))
    pairs, node_pairs = np.unique(pairs, return_inverse=True)
    readings, firsts, owners, counts = np.unique_all(pairs >> 32)
    ranks = np.arange(len(pairs)) - firsts[owners]
    columns = np.zeros(len(readings), packing.COLUMN)
    columns["feature"], columns["way"] = np.divmod(readings, packing.N_WAYS)
    sizes = (counts // packing.FAN + 1) * packing.FAN
    columns["start"] = np.cumsum(sizes) - sizes
    thresholds = aligned_empty(int(sizes.sum()), np.float32)
    thresholds[:] = np.inf
    thresholds[(columns["start"][owners] + ranks)[node_pairs]] = values
    columns["count"] = counts
    return _Ranking(columns, thresholds, owners[node_pairs], ranks[node_pairs])


def _fan_ends(ranking: _Ranking) -> np.ndarray:
    places = np.minimum(
        np.arange(1, packing.FAN + 1) * packing.FAN - 1, ranking.columns["count"][:, None]
    )
    return ranking.thresholds[ranking.columns["start"][:, None] + places]


def _count_routes(trees: Trees, is_split: np.ndarray) -> np.ndarray:
    """Return the length of each node's table of routes: 0 unless it splits on categories."""
    nodes, sizes = trees.nodes, np.zeros(len(trees.nodes), np.int64)
    (chosen,) = np.nonzero(is_split & (nodes["categorical"] != 0))
    if len(chosen):
        tree = np.searchsorted(trees.node_starts, chosen, side="right") - 1
        stops = trees.category_starts[tree] + nodes["categories_stop"][chosen]
        sizes[chosen] = packing.FIRST_CODE + 2 + np.append(0, trees.categories)[stops]
    return sizes


def _make_room(
    trees: Trees, ranking: _Ranking, route_sizes: np.ndarray, key_type: type[np.signedinteger]
) -> packing.PackedTrees:
    n_trees, n_nodes, block_rows = len(trees.outputs), len(trees.nodes), LANES
    if n_nodes > 2 * packing.CROWN_SIZE * n_trees:
        block_rows *= int(np.clip(_DEEP_BLOCK_BYTES // (LANES * len(ranking.columns)), 1, 32))
    routes = np.zeros(n_nodes, packing.ROUTE)
    ends = len(packing.NUMERIC_ROUTES) + np.cumsum(route_sizes)
    routes["start"] = np.where(route_sizes, ends - route_sizes, 0)
    routes["last"] = np.where(route_sizes, route_sizes - 1, 1)
    goes_right = np.zeros(ends[-1], np.uint8)
    goes_right[: len(packing.NUMERIC_ROUTES)] = packing.NUMERIC_ROUTES
    crown_shape = n_trees, packing.CROWN_SIZE
    return packing.PackedTrees(
        first_key=np.iinfo(key_type).min,
        block_rows=block_rows,
        column_size=block_rows + 64,  # an odd number of cache lines spreads columns over the cache
        columns=ranking.columns,
        thresholds=ranking.thresholds,
        fan_ends=_fan_ends(ranking),
        shapes=np.zeros(n_trees, packing.SHAPE),
        crown_columns=np.empty(crown_shape, np.uint32),
        crown_keys=np.empty(crown_shape, key_type),
        exits=np.empty(crown_shape, np.int32),
        exit_values=np.empty(crown_shape, np.float32),
        steps=np.empty(n_nodes, packing.STEP),
        routes=routes,
        goes_right=goes_right,
    )
