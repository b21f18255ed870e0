"""Binning a data set, and laying its codes out for histograms."""

from dataclasses import dataclass, replace

import numpy as np

from veriboost.data.bundles import Bundles, bundle_features, unbundled
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.data.reading import categorical_flags, read_columns
from veriboost.kernels.bins import binning
from veriboost.kernels.bins.bundling import lay_out_tiles
from veriboost.kernels.columns.blocks import Blocks, bin_entries
from veriboost.kernels.histograms.bin_matrix import (
    CODES_AT_ONCE,
    FEATURE,
    BinLayout,
    BinMatrix,
    DenseBins,
    SparseBins,
)
from veriboost.kernels.readers import SparseColumns
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.layout import aligned_empty
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import (
    DENSE_CELLS_PER_ENTRY,
    ONE_BYTE_CODES,
    ONE_TILE_BUNDLES,
    SPARSE_TILE_SLOTS,
)

_LEAST_SPARSE_TILE_ENTRIES = 8  # in an average row
_SECTION_SLOTS = 512  # about a microsecond of searching


@dataclass(frozen=True)
class BinnedData:
    """A data set as the histogram search reads it: its codes, and where each adds."""

    layout: BinLayout
    bins: BinMatrix
    additions_per_row: float


def bin_dataset(data: Dataset, cuts: Cuts, n_threads: int, bundle: bool = True) -> BinnedData:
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


def binned_blocks(blocks: Blocks, cuts: Cuts, n_threads: int) -> Blocks:
    """Return the sorted columns with bins in place of values."""
    binned = replace(blocks, entries=np.empty_like(blocks.entries))
    job = bin_entries(blocks, cuts.starts, cuts.values, binned)
    get_pool(n_threads).run(job, len(blocks.task_starts) - 1)
    return binned


def is_very_sparse(data: Dataset) -> bool:
    """Say whether the data is so sparse that its codes are best kept sparse too."""
    features = data.features
    if not isinstance(features, SparseRows):
        return False
    return DENSE_CELLS_PER_ENTRY.exceeded_by(
        data.n_rows * data.n_features / max(len(features.values), 1)
    )


def code_type(n_slots: np.ndarray) -> np.dtype:
    """Return the narrowest type for the codes. 256 bins and missing values need two bytes."""
    ONE_BYTE_CODES.record(n_slots.max())
    return np.min_scalar_type(int(n_slots.max()) - 1)


def describe_features(cuts: Cuts, has_missing: np.ndarray, categorical: np.ndarray) -> np.ndarray:
    """Return a FEATURE for each feature, filled in but for its bundle and its slots."""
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
    work = binning.Binning(task_rows, cuts.starts, cuts.values, codes, n_threads)
    job = binning.bin_values(columns, work)
    n_tasks = -(-data.n_rows // max(task_rows, 1)) * -(-data.n_features // binning.TASK_FEATURES)
    get_pool(n_threads).run(job, n_tasks)
    return codes


def dense_bins(
    codes: np.ndarray, features: np.ndarray, cuts: Cuts, n_threads: int, bundle: bool
) -> BinnedData:
    """Lay out codes of shape (features, rows). This fills in `features`."""
    bundles = bundle_features(codes, features, n_threads) if bundle else unbundled(codes, features)
    n_bundles, n_rows = bundles.codes.shape
    n_tiles = ONE_TILE_BUNDLES.count_parts(n_bundles)
    width = -(-n_bundles // n_tiles)
    tiles = aligned_empty((n_tiles, n_rows * width + CODES_AT_ONCE), codes.dtype)
    get_pool(n_threads).run(lay_out_tiles(bundles.codes, width, tiles), count_row_tasks(n_rows))
    bundle_tiles, bundle_places = np.divmod(np.arange(n_bundles), width)
    bundle_slots = np.zeros((n_tiles, ONE_TILE_BUNDLES.limit), np.uint32)
    layout, bundle_slots[bundle_tiles, bundle_places] = _lay_out(
        bundles, bundle_tiles, features, cuts
    )
    return BinnedData(layout, DenseBins(width, tiles, bundles.codes, bundle_slots), n_bundles)


def _lay_out(
    bundles: Bundles, bundle_tiles: np.ndarray, features: np.ndarray, cuts: Cuts
) -> tuple[BinLayout, np.ndarray]:
    """Give each bundle its slots. Return the layout, and where each begins within its tile."""
    slot_starts = np.append(0, np.cumsum(bundles.n_codes))
    tiles = np.arange(bundle_tiles[-1] + 2)
    tile_slots = slot_starts[np.searchsorted(bundle_tiles, tiles)]
    bundle_slots = slot_starts[:-1] - tile_slots[bundle_tiles]
    is_first = np.append(True, np.diff(bundle_slots // _SECTION_SLOTS) | np.diff(bundle_tiles) != 0)
    sections = np.cumsum(is_first)[features["bundle"]] - 1
    features["first_slot"] = bundle_slots[features["bundle"]]
    features["n_codes"] = bundles.n_codes[features["bundle"]]
    order = np.argsort(sections, kind="stable")
    layout = BinLayout(
        features=features,
        cuts=cuts.values,
        tile_slots=tile_slots,
        tile_sections=np.searchsorted(bundle_tiles[is_first], tiles),
        section_tiles=bundle_tiles[is_first],
        section_slots=slot_starts[np.append(is_first, True)],
        section_features=order,
        section_feature_starts=np.append(0, np.cumsum(np.bincount(sections))),
        slot_of_code=bundles.slot_of_code,
        list_starts=bundles.list_starts,
        listed_codes=bundles.listed_codes,
    )
    return layout, bundle_slots


def _spread(
    columns: SparseColumns, codes: np.ndarray, n_bins: np.ndarray, n_rows: int
) -> np.ndarray:
    """Return a code for every cell of a sparse table. The absent ones get that for missing."""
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
) -> BinnedData:
    """Keep the codes of the present cells only, in tiles of consecutive features."""
    per_row = len(codes) / n_rows
    most_tiles = int(per_row / _LEAST_SPARSE_TILE_ENTRIES)
    n_tiles = (
        min(SPARSE_TILE_SLOTS.count_parts(len(cuts.values)), most_tiles) if most_tiles > 1 else 1
    )
    tiles = np.unique(cuts.starts[:-1] * n_tiles // len(cuts.values), return_inverse=True)[1]
    bundles = unbundled(codes, features)._replace(n_codes=np.diff(cuts.starts))
    layout, _ = _lay_out(bundles, tiles, features, cuts)
    slot_type = code_type(np.diff(layout.tile_slots))
    bins = SparseBins(columns, codes, (tiles[-1] + 1, n_rows + 1), slot_type)
    get_pool(n_threads).run(binning.list_rows(layout, bins), tiles[-1] + 1)
    return BinnedData(layout, bins, max(per_row, 1))
