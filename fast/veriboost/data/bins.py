"""Binning a data set, and laying its codes out for histograms."""

from dataclasses import dataclass

import numpy as np

from veriboost.data.bundles import Lanes, bundled_lanes, single_lanes
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.data.reading import categorical_flags, read_columns
from veriboost.kernels.bins import binning
from veriboost.kernels.bins.bundling import lay_out_tiles
from veriboost.kernels.histograms.bin_matrix import (
    CODES_AT_ONCE,
    FEATURE,
    TILE_LANES,
    BinLayout,
    BinMatrix,
    DenseBins,
    SparseBins,
)
from veriboost.kernels.readers import SparseColumns
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool

_SPARSE_TILE_SLOTS = 2**15  # half a megabyte of histogram
_LEAST_SPARSE_TILE_ENTRIES = 8  # in an average row
_DENSE_CELLS_PER_ENTRY = 12  # sparse data this full is quicker in lanes, and no larger


@dataclass(frozen=True)
class Binned:
    layout: BinLayout
    bins: BinMatrix
    additions_per_row: float


def bin_dataset(data: Dataset, cuts: Cuts, n_threads: int, bundle: bool = True) -> Binned:
    """Bin the data. Bundling pays only if the result serves many trees."""
    n_bins = np.diff(cuts.starts)
    has_missing = (
        np.full(data.n_features, True) if cuts.n_present is None else cuts.n_present < data.n_rows
    )
    features = describe_features(cuts, has_missing, categorical_flags(data))
    codes = bin_values(data, cuts, code_type(n_bins + has_missing), n_threads)
    columns, _ = read_columns(data)
    if isinstance(columns, SparseColumns):
        if is_very_sparse(data):
            return _sparse_bins(columns, codes, features, cuts, data.n_rows, n_threads)
        codes = _spread(columns, codes, n_bins, data.n_rows)
    return dense_bins(
        codes.reshape(data.n_features, data.n_rows), features, cuts, n_threads, bundle
    )


def is_very_sparse(data: Dataset) -> bool:
    features = data.features
    if not isinstance(features, SparseRows):
        return False
    return data.n_rows * data.n_features > _DENSE_CELLS_PER_ENTRY * len(features.values)


def code_type(n_slots: np.ndarray) -> np.dtype:
    """Return the narrowest type for the codes. 256 bins and missing values need two bytes."""
    return np.min_scalar_type(int(n_slots.max()) - 1)


def describe_features(cuts: Cuts, has_missing: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    features = np.zeros(len(has_missing), FEATURE)
    features["first_cut"], features["n_bins"] = cuts.starts[:-1], np.diff(cuts.starts)
    features["lower_bound"] = cuts.lower_bounds
    features["has_missing"], features["categorical"] = has_missing, categorical
    return features


def bin_values(data: Dataset, cuts: Cuts, dtype: np.dtype, n_threads: int) -> np.ndarray:
    """Return the code of every cell, or of every entry if sparse, column after column."""
    columns, starts = read_columns(data)
    codes = np.empty(starts[-1], dtype)
    task_rows = data.n_rows if isinstance(columns, SparseColumns) else binning.TASK_ROWS
    padded = aligned_empty((n_threads, binning.PADDED_CUTS), np.float32)
    job = binning.bin_values(columns, task_rows, cuts.starts, cuts.values, padded, codes)
    n_tasks = -(-data.n_rows // max(task_rows, 1)) * -(-data.n_features // binning.TASK_FEATURES)
    get_pool(n_threads).run(job, n_tasks)
    return codes


def dense_bins(
    codes: np.ndarray, features: np.ndarray, cuts: Cuts, n_threads: int, bundle: bool
) -> Binned:
    """Lay out codes of shape (features, rows). This fills in `features`."""
    lanes = bundled_lanes(codes, features, n_threads) if bundle else single_lanes(codes, features)
    n_lanes, n_rows = lanes.codes.shape
    n_tiles = -(-n_lanes // TILE_LANES)
    width = -(-n_lanes // n_tiles)
    tiles = aligned_empty((n_tiles, n_rows * width + CODES_AT_ONCE), codes.dtype)
    get_pool(n_threads).run(lay_out_tiles(lanes.codes, width, tiles), count_row_tasks(n_rows))
    lane_tiles, lane_places = np.divmod(np.arange(n_lanes), width)
    lane_slots = np.zeros((n_tiles, TILE_LANES), np.uint32)
    layout, lane_slots[lane_tiles, lane_places] = _lay_out(lanes, lane_tiles, features, cuts)
    return Binned(layout, DenseBins(width, tiles, lanes.codes, lane_slots), n_lanes)


def _lay_out(
    lanes: Lanes, lane_tiles: np.ndarray, features: np.ndarray, cuts: Cuts
) -> tuple[BinLayout, np.ndarray]:
    """Give each lane its slots. Return the layout, and each lane's first slot within its tile."""
    slot_starts = np.append(0, np.cumsum(lanes.n_codes))
    tiles = np.arange(lane_tiles[-1] + 2)
    tile_slots = slot_starts[np.searchsorted(lane_tiles, tiles)]
    lane_slots = slot_starts[:-1] - tile_slots[lane_tiles]
    features["first_slot"] = lane_slots[features["lane"]]
    features["n_codes"] = lanes.n_codes[features["lane"]]
    feature_tiles = lane_tiles[features["lane"]]
    order = np.argsort(feature_tiles, kind="stable")
    layout = BinLayout(
        features=features,
        cuts=cuts.values,
        tile_slots=tile_slots,
        tile_features=order,
        tile_feature_starts=np.searchsorted(feature_tiles[order], tiles),
        slot_of_code=lanes.slot_of_code,
        list_starts=lanes.list_starts,
        listed_codes=lanes.listed_codes,
    )
    return layout, lane_slots


def _spread(
    columns: SparseColumns, codes: np.ndarray, n_bins: np.ndarray, n_rows: int
) -> np.ndarray:
    dense = np.empty((len(n_bins), n_rows), codes.dtype)
    dense[:] = n_bins.astype(codes.dtype)[:, None]
    for feature, start in enumerate(columns.starts[:-1]):
        stop = columns.starts[feature + 1]
        dense[feature, columns.rows[start:stop]] = codes[start:stop]
    return dense


def _sparse_bins(
    columns: SparseColumns,
    codes: np.ndarray,
    features: np.ndarray,
    cuts: Cuts,
    n_rows: int,
    n_threads: int,
) -> Binned:
    per_row = len(codes) / n_rows
    n_tiles = max(
        1,
        min(-(-len(cuts.values) // _SPARSE_TILE_SLOTS), int(per_row / _LEAST_SPARSE_TILE_ENTRIES)),
    )
    tiles = np.unique(cuts.starts[:-1] * n_tiles // len(cuts.values), return_inverse=True)[1]
    lanes = single_lanes(codes, features)._replace(n_codes=np.diff(cuts.starts))
    layout, _ = _lay_out(lanes, tiles, features, cuts)
    bins = SparseBins(
        row_starts=np.zeros((tiles[-1] + 1, n_rows + 1), np.int64),
        row_slots=np.empty(len(codes), code_type(np.diff(layout.tile_slots))),
        column_starts=columns.starts,
        column_rows=columns.rows,
        column_codes=codes,
    )
    get_pool(n_threads).run(binning.list_rows(layout, bins), tiles[-1] + 1)
    return Binned(layout, bins, max(per_row, 1))
