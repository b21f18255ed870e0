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
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import (
    NODES_PER_COLUMN,
    ONE_BYTE_KEYS,
    PACKED_COLUMNS,
    PACKED_KEYS,
    PACKED_ROUTES,
)


class BlockPredictor:
    """A forest in packed form, which predicts many rows much sooner than walking does."""

    def __init__(self, packed: packing.PackedTrees, key_bits: int) -> None:
        self._packed, self._key_type = packed, f"int{key_bits}"

    @classmethod
    def of(cls, trees: Trees) -> Self | None:
        """Pack the trees, or return None if they would take too much memory."""
        survey = packing.Survey(trees)
        packing.survey_trees(survey).run()
        n_tests, n_routes, most_routes = survey.counts.item()
        ranking = packing.Ranking(survey.tests[:n_tests])
        n_keys = max(ranking.counts.max() + 1, most_routes)
        sizes = {PACKED_ROUTES: n_routes, PACKED_COLUMNS: len(ranking.columns), PACKED_KEYS: n_keys}
        if any(threshold.exceeded_by(size) for threshold, size in sizes.items()):
            return None
        key_bits = 16 if ONE_BYTE_KEYS.exceeded_by(n_keys) else 8
        packed = packing.PackedTrees(trees, ranking, n_routes, key_bits)
        packing.pack_trees(packed, ranking).run()
        return cls(packed, key_bits)

    def add_margins(
        self, features: Features, margins: np.ndarray, n_threads: int, trees: range
    ) -> None:
        """Add the leaves of a range of the trees to `margins`."""
        packed, block_rows, rows = self._packed, self._packed.block_rows, read_rows(features)
        task_rows = block_rows * max(1, min(len(margins) // (16 * n_threads), 8192) // block_rows)
        n_tasks = -(-len(margins) // task_rows)
        pool = get_pool(n_threads if n_tasks > 1 else 1)
        keys = aligned_empty((pool.size, len(packed.columns), packed.column_size), self._key_type)
        if isinstance(rows, DenseMatrix):
            source: KeySource = DenseKeys(rows, self._columns_read_by(trees))
        else:
            source = SparseKeys(rows, features.shape[1], packed.columns)
            goes_last = packed.columns["way"] == packing.MISSING_RIGHT
            keys[:] = np.where(goes_last, ~packed.first_key, packed.first_key)[
                :, None
            ]  # all missing
        pool.run(predict_blocks(source, Block(packed, trees, keys, margins, task_rows)), n_tasks)

    def _columns_read_by(self, trees: range) -> np.ndarray:
        """Return the columns that a range of the trees needs, and perhaps others."""
        packed, starts = self._packed, self._packed.trees.node_starts
        steps, n_columns = (
            packed.steps[starts[trees.start] : starts[trees.stop]],
            len(packed.columns),
        )
        if NODES_PER_COLUMN.exceeded_by(len(steps) / n_columns):
            return np.arange(n_columns)
        return np.bincount(steps["column"] // packed.column_size).nonzero()[0]
