"""Prediction on blocks of rows: packing the trees once, and running the blocks through them."""

from typing import Self

import numpy as np

from veriboost.data.dataset import Features
from veriboost.data.reading import read_rows
from veriboost.kernels.predicting import packing
from veriboost.kernels.predicting.blocks import Block, predict_blocks
from veriboost.kernels.predicting.keys import DenseKeys, KeySource, SparseKeys
from veriboost.kernels.predicting.walking import Trees
from veriboost.kernels.readers import DenseMatrix
from veriboost.kernels.sorting import GROUP, pair_keys
from veriboost.model.tree import NO_NODE
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import ONE_BYTE_KEYS, PACKED_COLUMNS, PACKED_KEYS, PACKED_ROUTES


class BlockPredictor:
    """A forest in packed form, which predicts many rows much sooner than walking does."""

    def __init__(self, packed: packing.PackedTrees) -> None:
        self._packed = packed

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """Pack the trees, or return None if they would take too much memory."""
        is_split = trees.nodes["left"] != NO_NODE
        ranking, n_routes = _rank_thresholds(trees.nodes, is_split), _count_routes(trees, is_split)
        n_keys = max(ranking.columns["count"].max() + 1, n_routes.max())
        sizes = {
            PACKED_ROUTES: n_routes.sum(),
            PACKED_COLUMNS: len(ranking.columns),
            PACKED_KEYS: n_keys,
        }
        if any(threshold.exceeded_by(size) for threshold, size in sizes.items()):
            return None
        key_type = np.int16 if ONE_BYTE_KEYS.exceeded_by(n_keys) else np.int8
        packed = packing.PackedTrees(trees, ranking, n_routes, key_type)
        job = packing.pack_tree(packed, ranking.node_columns, ranking.node_ranks)
        get_pool(1).run(job, len(trees.outputs))
        return cls(packed)

    def add_margins(self, features: Features, margins: np.ndarray, n_threads: int) -> None:
        """Add every tree's leaf to `margins`."""
        packed, block_rows, rows = self._packed, self._packed.block_rows, read_rows(features)
        task_rows = block_rows * max(1, min(len(margins) // (16 * n_threads), 8192) // block_rows)
        n_tasks = -(-len(margins) // task_rows)
        pool = get_pool(n_threads if n_tasks > 1 else 1)
        if isinstance(rows, DenseMatrix):
            source: KeySource = DenseKeys(rows)
        else:
            source = SparseKeys(rows, features.shape[1], packed.columns)
        pool.run(predict_blocks(source, Block(packed, margins, task_rows, pool.size)), n_tasks)


def _rank_thresholds(nodes: np.ndarray, is_split: np.ndarray) -> packing.Ranking:
    """List the columns that the trees read, and the distinct thresholds of each."""
    is_numeric = is_split & (nodes["categorical"] == 0)
    ways = np.where(is_numeric, nodes["default_left"], packing.CATEGORY)
    # Leaves read feature 0 as a category, to no effect.
    readings = np.where(is_split, nodes["feature"], 0).astype(np.int64) * packing.N_WAYS + ways
    values = np.where(is_numeric, nodes["value"] + np.float32(0), np.float32(np.inf))
    pairs, node_pairs = np.unique(pair_keys(readings, values), return_inverse=True)
    readings, firsts, owners, counts = np.unique_all(pairs >> 32)
    ranks = np.arange(len(pairs)) - firsts[owners]
    columns = np.zeros(len(readings), packing.COLUMN)
    columns["feature"], columns["way"] = np.divmod(readings, packing.N_WAYS)
    sizes = (counts // GROUP + 1) * GROUP
    columns["start"], columns["count"] = np.cumsum(sizes) - sizes, counts
    thresholds = aligned_empty(int(sizes.sum()), np.float32)
    thresholds[:] = np.inf
    thresholds[(columns["start"][owners] + ranks)[node_pairs]] = values
    return packing.Ranking(columns, thresholds, owners[node_pairs], ranks[node_pairs])


def _count_routes(trees: Trees, is_split: np.ndarray) -> np.ndarray:
    """Return the length of each node's table of routes: 0 unless it splits on categories."""
    nodes, sizes = trees.nodes, np.zeros(len(trees.nodes), np.int64)
    (chosen,) = np.nonzero(is_split & (nodes["categorical"] != 0))
    if len(chosen):
        tree = np.searchsorted(trees.node_starts, chosen, side="right") - 1
        stops = trees.category_starts[tree] + nodes["categories_stop"][chosen]
        sizes[chosen] = packing.FIRST_CODE + 2 + np.append(0, trees.categories)[stops]
    return sizes
