"""Finding each feature's cuts, by the streaming sketch or the sorted one."""

from dataclasses import dataclass, replace

import numpy as np

from veriboost.data.blocks import sorted_blocks
from veriboost.data.dataset import Dataset
from veriboost.data.reading import categorical_flags, read_columns, row_weights
from veriboost.kernels.cuts import streaming
from veriboost.kernels.cuts.presorted import sketch_blocks
from veriboost.kernels.cuts.results import COLUMN, CutResults, close_gaps
from veriboost.kernels.cuts.summaries import ENTRY
from veriboost.kernels.readers import DenseColumns
from veriboost.kernels.sorting import SORT_COUNTERS
from veriboost.native.thread_pool import get_pool
from veriboost.settings.dialects import Dialect

_MARGIN = np.float32(1e-5)
_COLUMNS_PER_LINE = 16  # of a row-major matrix, in one cache line


@dataclass(frozen=True)
class Cuts:
    """Each feature's rising cuts, one for each bin. A categorical feature's are 1, 2, 3, …"""

    starts: np.ndarray
    values: np.ndarray
    lower_bounds: np.ndarray
    n_present: np.ndarray | None  # of each feature, in the data that was sketched

    def with_lower_bounds(self) -> tuple[np.ndarray, np.ndarray]:
        """Return starts and values as xgboost's `get_quantile_cut` lays them out."""
        values = np.insert(self.values, self.starts[:-1], self.lower_bounds)
        return self.starts + np.arange(len(self.starts)), values

    def with_codes(self, n_codes: np.ndarray) -> "Cuts":
        """Return cuts in which each categorical feature has at least that many bins."""
        (short,) = np.nonzero(n_codes > np.diff(self.starts))
        if not len(short):
            return self
        parts = np.split(self.values, self.starts[1:-1])
        for feature in short:
            parts[feature] = np.arange(1, n_codes[feature] + 1, dtype=np.float32)
        return replace(self, starts=np.cumsum([0, *map(len, parts)]), values=np.concatenate(parts))


def plain_cuts(data: Dataset, max_bin: int, dialect: Dialect, n_threads: int) -> Cuts:
    """Return the cuts that hist uses, which depend on the data alone."""
    key = ("cuts", max_bin, dialect.cuts_by_pruning)
    if key not in data.derived:
        data.derived[key] = streaming_cuts(
            data, row_weights(data, dialect), max_bin, dialect, n_threads
        )
    return data.derived[key]


def streaming_cuts(
    data: Dataset, weights: np.ndarray, max_bin: int, dialect: Dialect, n_threads: int
) -> Cuts:
    columns, starts = read_columns(data)
    lengths = np.diff(starts)
    results = make_results(lengths, categorical_flags(data), max_bin, dialect)
    is_by_row = isinstance(columns, DenseColumns) and columns.column_step == 1
    shares_tasks = is_by_row or data.n_features > 1024
    group_size = int(np.clip(data.n_features // (2 * n_threads), 1, _COLUMNS_PER_LINE))
    streams = make_streams(
        results, int(lengths.max()), group_size if shares_tasks else 1, n_threads
    )
    stages = streaming.SURVEY | streaming.FEED | streaming.FINISH
    job = streaming.sketch_columns(stages, columns, weights, streams, results)
    get_pool(n_threads).run(job, -(-data.n_features // streams.group_size))
    return collect_cuts(results)


def sorted_cuts(
    data: Dataset, weights: np.ndarray, max_bin: int, dialect: Dialect, n_threads: int
) -> Cuts:
    blocks = sorted_blocks(data, n_threads)
    results = make_results(blocks.lengths, categorical_flags(data), max_bin, dialect)
    longest = int(blocks.lengths.max())
    job = sketch_blocks(
        blocks,
        weights,
        np.empty((n_threads, longest + 1), np.float64),
        np.empty((n_threads, longest), np.int32),
        np.empty((2 * n_threads, min(max_bin, longest) + 3), ENTRY),
        results,
    )
    get_pool(n_threads).run(job, len(blocks.task_starts) - 1)
    return collect_cuts(results)


def make_results(
    lengths: np.ndarray, categorical: np.ndarray, max_bin: int, dialect: Dialect
) -> CutResults:
    starts = np.append(0, np.cumsum(np.clip(lengths, 1, max_bin)))
    return CutResults(
        max_bin=max_bin,
        by_pruning=dialect.cuts_by_pruning,
        categorical=categorical,
        columns=np.zeros(len(lengths), COLUMN),
        starts=starts,
        cuts=np.empty(starts[-1], np.float32),
    )


def make_streams(
    results: CutResults, longest: int, group_size: int, n_threads: int, resident: bool = False
) -> streaming.Streams:
    """Make room to sketch columns of up to `longest` values."""
    size, n_levels = results.stream_size(longest)
    n_slots = len(results.columns) if resident else n_threads * group_size
    buffer_size = max(min(2 * size, longest), streaming.MAX_FEW) + 1
    return streaming.Streams(
        group_size=group_size,
        resident=resident,
        states=np.zeros(n_slots, streaming.STREAM),
        distinct=np.zeros((n_slots, streaming.HASH_SLOTS), np.int32),
        buffers=np.empty((n_slots, buffer_size), np.int64),
        levels=np.empty((n_slots, n_levels + 2, size + 1), ENTRY),
        level_sizes=np.zeros((n_slots, n_levels + 2), np.int64),
        summaries=np.empty((2 * n_threads, buffer_size + 1), ENTRY),
        spare=np.empty((n_threads, 2 * buffer_size), np.int64),
        counters=np.empty((n_threads, SORT_COUNTERS), np.uint32),
    )


def collect_cuts(results: CutResults) -> Cuts:
    """Close up the gaps between the features' cuts, and add the outer bounds."""
    columns, categorical = results.columns, results.categorical
    n_bins = np.where(categorical, columns["largest"], columns["n_cuts"].astype(float))
    starts = np.append(0, np.cumsum(n_bins.astype(np.int64) + 1))
    values = np.empty(starts[-1], np.float32)
    close_gaps(results, starts, values).run()
    lower_bounds, last_cuts = _outer_bounds(columns, results.by_pruning)
    values[starts[1:][~categorical] - 1] = last_cuts[~categorical]
    return Cuts(starts, values, lower_bounds, columns["n_present"].copy())


@np.errstate(over="ignore")
def _outer_bounds(columns: np.ndarray, are_finite: bool) -> tuple[np.ndarray, np.ndarray]:
    least, greatest = columns["least"], columns["greatest"]
    if not are_finite:
        return np.full(len(columns), -np.inf, np.float32), greatest + (abs(greatest) + _MARGIN)
    lower = (least.astype(float) - abs(least) - _MARGIN).astype(np.float32)
    upper = (greatest + (abs(greatest).astype(float) + _MARGIN)).astype(np.float32)
    is_empty = columns["n_present"] == 0
    return np.where(is_empty, _MARGIN, lower), np.where(is_empty, 3 * _MARGIN, upper)
