"""Setting up prediction on blocks of rows."""

from typing import Self

import numpy as np

from veriboost.data.dataset import Features, SparseRows
from veriboost.data.scan import flatten
from veriboost.kernels.predicting import packing
from veriboost.kernels.predicting.blocks import (
    LANES,
    BlockScratch,
    DenseBlocks,
    SparseBlocks,
    predict_blocks,
)
from veriboost.kernels.predicting.walking import DenseRows, Trees
from veriboost.model.tree import NO_NODE
from veriboost.native.layout import aligned_empty
from veriboost.native.team import team_of

_MOST_ROUTES = 2**26  # bytes; a model with huge category codes is walked instead
_MOST_COLUMNS = 2**20
_DEEP_BLOCK_BYTES = 2**19  # deep trees do not stay in cache, so each is used on many rows
_MISSING_KEYS = np.array([2**31 - 1, -(2**31), 0], np.int32)  # by way of reading


class BlockPredictor:
    def __init__(self, trees: Trees, packed: packing.PackedTrees) -> None:
        self._trees, self._packed = trees, packed

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """Pack the trees, or return None if they would take too much room."""
        nodes = trees.nodes
        is_split = nodes["left"] != NO_NODE
        splits = nodes[is_split]
        ways = np.where(splits["categorical"], packing.CATEGORY, splits["default_left"])
        # Leaves point at column 0, so there must be one.
        readings = np.append(splits["feature"].astype(np.int64) * packing.N_WAYS + ways, 0)
        readings, columns = np.unique(readings, return_inverse=True)
        route_sizes = _count_routes(trees, is_split)
        if route_sizes.sum() > _MOST_ROUTES or len(readings) > _MOST_COLUMNS:
            return None
        node_columns = np.zeros(len(nodes), np.int64)
        node_columns[is_split] = columns[:-1]
        packed = _make_room(trees, readings, route_sizes)
        largest = max(np.diff(trees.node_starts).max(), 2 * packing.CROWN_SIZE)
        job = packing.pack_tree(trees, node_columns, packed, np.empty((1, largest), np.int32))
        team_of(1).run(job, len(trees.outputs))
        return cls(trees, packed)

    def add_margins(self, features: Features, margins: np.ndarray, n_threads: int) -> None:
        packed, block_rows = self._packed, self._packed.block_rows
        task_rows = block_rows * max(1, min(len(margins) // (16 * n_threads), 8192) // block_rows)
        n_tasks = -(-len(margins) // task_rows)
        team = team_of(n_threads if n_tasks > 1 else 1)
        keys = aligned_empty((team.size, len(packed.ways), packed.column_size), np.int32)
        keys[:] = _MISSING_KEYS[packed.ways, None]
        scratch = BlockScratch(
            keys=keys.reshape(team.size, -1),
            totals=aligned_empty((team.size, margins.shape[1], block_rows), np.float32),
            choices=aligned_empty((team.size, 8 * LANES), np.int32),
            nodes=aligned_empty((team.size, block_rows), np.int32),
            active=aligned_empty((team.size, block_rows), np.int32),
        )
        source = self._source(features)
        team.run(predict_blocks(task_rows, self._trees, packed, source, scratch, margins), n_tasks)

    def _source(self, features: Features) -> DenseBlocks | SparseBlocks:
        if not isinstance(features, SparseRows):
            return DenseBlocks(DenseRows(*flatten(features)))
        packed = self._packed
        columns = np.zeros((features.shape[1], packing.N_WAYS), np.int32)
        columns[packed.features, packed.ways] = np.arange(1, len(packed.ways) + 1)
        return SparseBlocks(features.starts, features.columns, features.values, columns)


def _count_routes(trees: Trees, is_split: np.ndarray) -> np.ndarray:
    """Return the length of each node's table of routes: 0 unless it splits on categories."""
    nodes, sizes = trees.nodes, np.zeros(len(trees.nodes), np.int64)
    (chosen,) = np.nonzero(is_split & (nodes["categorical"] != 0))
    if len(chosen):
        tree = np.searchsorted(trees.node_starts, chosen, side="right") - 1
        stops = trees.category_starts[tree] + nodes["categories_stop"][chosen]
        sizes[chosen] = packing.FIRST_CODE + 2 + np.append(0, trees.categories)[stops]
    return sizes


def _make_room(trees: Trees, readings: np.ndarray, route_sizes: np.ndarray) -> packing.PackedTrees:
    n_trees, n_nodes = len(trees.outputs), len(trees.nodes)
    block_rows = 2 * LANES if len(readings) < 1024 else LANES
    if n_nodes > 2 * packing.CROWN_SIZE * n_trees:
        block_rows = LANES * int(np.clip(_DEEP_BLOCK_BYTES // (4 * LANES * len(readings)), 1, 32))
    routes = np.zeros(n_nodes, packing.ROUTE)
    ends = len(packing.NUMERIC_ROUTES) + np.cumsum(route_sizes)
    routes["start"] = np.where(route_sizes, ends - route_sizes, 0)
    routes["last"] = np.where(route_sizes, route_sizes - 1, 1)
    goes_right = np.zeros(ends[-1], np.uint8)
    goes_right[: len(packing.NUMERIC_ROUTES)] = packing.NUMERIC_ROUTES
    crowns = np.zeros((3, n_trees, packing.CROWN_SIZE), np.int32)
    return packing.PackedTrees(
        block_rows=block_rows,
        column_size=block_rows + 16,  # an odd number of cache lines spreads columns over the cache
        features=readings // packing.N_WAYS,
        ways=readings % packing.N_WAYS,
        shapes=np.zeros(n_trees, packing.SHAPE),
        crown_columns=crowns[0],
        crown_keys=crowns[1],
        exits=crowns[2],
        steps=np.empty(n_nodes, packing.STEP),
        routes=routes,
        goes_right=goes_right,
    )
