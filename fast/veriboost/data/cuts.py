"""Finding each feature's cuts, by the streaming sketch or the sorted one."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from veriboost.data.blocks import sorted_blocks
from veriboost.data.dataset import Dataset
from veriboost.data.reading import categorical_flags, read_columns, row_weights
from veriboost.kernels.cuts import streaming, survey
from veriboost.kernels.cuts.presorted import SortedSketch, sketch_blocks
from veriboost.kernels.cuts.results import CutResults, close_gaps
from veriboost.kernels.cuts.summaries import ENTRY
from veriboost.kernels.cuts.ties import introsort_of
from veriboost.kernels.readers import Columns, DenseMatrix
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.thread_pool import get_pool
from veriboost.settings.dialects import Dialect
from veriboost.settings.platforms import Platform

_MARGIN = np.float32(1e-5)
COLUMNS_PER_LINE = 16  # of a row-major matrix, in one cache line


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
    key = ("cuts", max_bin, dialect.cuts_by_pruning, dialect.platform.name)
    if key not in data.derived:
        data.derived[key] = streaming_cuts(
            data, row_weights(data, dialect), max_bin, dialect, n_threads
        )
    return data.derived[key]


def streaming_cuts(
    data: Dataset, weights: np.ndarray, max_bin: int, dialect: Dialect, n_threads: int
) -> Cuts:
    """Return the cuts of the streaming sketch, which takes the rows in their order."""
    columns, starts = read_columns(data)
    results = CutResults(np.diff(starts), categorical_flags(data), max_bin, dialect.cuts_by_pruning)
    given = weights if (weights != 1).any() else None
    features = survey_batches(results, [(columns, given)], data.n_rows, n_threads)
    if len(features):
        is_by_row = isinstance(columns, DenseMatrix) and columns.column_step == 1
        n_tasks = count_sketch_tasks(results, len(features), n_threads, is_by_row)
        introsort = None if given is None else introsort_of(dialect.platform)
        sketch = streaming.Sketch(results, features, n_tasks, n_threads, introsort, resident=False)
        stages = streaming.COUNT * sketch.can_count() | streaming.FEED | streaming.FINISH
        job = streaming.sketch_columns(stages, columns, given, sketch)
        get_pool(n_threads).run(job, n_tasks)
    return collect_cuts(results, dialect.platform)


def survey_batches(
    results: CutResults,
    batches: Iterable[tuple[Columns, np.ndarray | None]],
    n_rows: int,
    n_threads: int,
) -> np.ndarray:
    """Survey batches with their weights, and return the features that need a sketch."""
    n_feature_tasks, pool = -(-len(results.columns) // survey.TASK_FEATURES), get_pool(n_threads)
    n_parts = min(count_row_tasks(n_rows), -(-2 * n_threads // max(n_feature_tasks, 1)))
    found = survey.Survey(results, n_parts, n_threads)
    for batch in batches:
        pool.run(survey.survey_columns(*batch, found), n_feature_tasks * n_parts)
        del batch
    pool.run(survey.close_survey(found), n_feature_tasks)
    return np.flatnonzero(found.has_many & ~results.categorical)


def count_sketch_tasks(
    results: CutResults, n_sketched: int, n_threads: int, is_by_row: bool
) -> int:
    """Return how many tasks share the sketched columns.

    Neighbours in a row share cache lines, so they are read together. Their levels then take no more
    than half the memory that the codes of the table will take afterwards.
    """
    if not is_by_row:
        return n_sketched
    n_present = results.columns["n_present"]
    size, n_levels = results.stream_size(int(n_present.max()))
    affordable = int(n_present.sum()) // (2 * n_threads * size * (n_levels + 1) * ENTRY.itemsize)
    per_task = min(max(affordable, 1), COLUMNS_PER_LINE)
    tasks_per_thread = max(-(-n_sketched // (n_threads * per_task)), 2)  # columns differ in cost
    return min(n_threads * tasks_per_thread, n_sketched)


def sorted_cuts(
    data: Dataset, weights: np.ndarray, max_bin: int, dialect: Dialect, n_threads: int
) -> Cuts:
    """Return the cuts of the sorted sketch, which takes each column in rising order."""
    blocks = sorted_blocks(data, n_threads)
    results = CutResults(blocks.lengths, categorical_flags(data), max_bin, dialect.cuts_by_pruning)
    job = sketch_blocks(SortedSketch(blocks, weights, max_bin, n_threads), results)
    get_pool(n_threads).run(job, len(blocks.task_starts) - 1)
    return collect_cuts(results, dialect.platform)


def collect_cuts(results: CutResults, platform: Platform) -> Cuts:
    """Close up the gaps between the features' cuts, and add the outer bounds."""
    columns, categorical = results.columns, results.categorical
    n_bins = np.where(categorical, columns["largest"], columns["n_cuts"].astype(float))
    starts = np.append(0, np.cumsum(n_bins.astype(np.int64) + 1))
    values = np.empty(starts[-1], np.float32)
    close_gaps(results, starts, values).run()
    lower_bounds, last_cuts = _outer_bounds(columns, results.by_pruning, platform)
    values[starts[1:][~categorical] - 1] = last_cuts[~categorical]
    return Cuts(starts, values, lower_bounds, columns["n_present"].copy())


@np.errstate(over="ignore")
def _outer_bounds(
    columns: np.ndarray, are_finite: bool, platform: Platform
) -> tuple[np.ndarray, np.ndarray]:
    """Return xgboost's bounds below each feature's least value and above its greatest."""
    least, greatest = columns["least"], columns["greatest"]
    upper = greatest + (abs(greatest) + _MARGIN)
    if not are_finite:
        return np.full(len(columns), -np.inf, np.float32), upper
    lower = (least.astype(float) - abs(least) - _MARGIN).astype(np.float32)
    if not platform.float32_upper_edge:
        upper = (greatest + (abs(greatest).astype(float) + _MARGIN)).astype(np.float32)
    is_empty = columns["n_present"] == 0
    return np.where(is_empty, _MARGIN, lower), np.where(is_empty, 3 * _MARGIN, upper)
