"""Order-free cuts: the true weighted quantiles of each feature.

Every pass over the rows divides the cells that hold a quantile into narrower ones, until each is a
single value. A short column that is all at hand is simply sorted.
"""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain

import numpy as np

from veriboost.data.batches import Batches, communicator_of, count_all_rows
from veriboost.data.cuts import COLUMNS_PER_LINE, Cuts, collect_cuts
from veriboost.data.dataset import Dataset
from veriboost.data.exact_sums import grid_step
from veriboost.data.reading import categorical_flags, read_columns
from veriboost.data.tallies import NOTHING, Tally, merge, tally, tally_within
from veriboost.kernels.cuts.results import CutResults
from veriboost.kernels.readers import Columns, SparseColumns
from veriboost.settings.platforms import LINUX
from veriboost.settings.thresholds import SERIAL_QUANTILE_ROWS, SORTED_QUANTILE_ROWS

Column = tuple[int, np.ndarray, np.ndarray]  # a feature, a copy of its values, and their steps

_CELL_BITS = (14, 7, 0)  # in each pass
_ROWS_IN_CACHE = 1024


def true_quantile_cuts(data: Dataset, weights: np.ndarray, max_bin: int, n_threads: int) -> Cuts:
    """Return cuts that depend on the rows alone, not on their order. Empty weights are all 1."""
    steps = _in_steps(data, weights)
    if isinstance(data.features, Batches):
        chosen = _search_batches(data, data.features, steps, max_bin, n_threads)
    else:
        chosen = _map_columns(partial(_search_column, max_bin), data, steps, n_threads)
    return _as_cuts(chosen, categorical_flags(data), max_bin)


def _choose(weights: np.ndarray, max_bin: int) -> np.ndarray:
    """Return the cells that begin a bin: the first, and the one in which each quantile lies.

    A cell that holds two quantiles gets a bin to itself, so the next cell begins one too.
    """
    if len(weights) <= max_bin:
        return np.arange(len(weights))
    running, k = weights.cumsum(), np.arange(max_bin)
    whole, remainder = divmod(running[-1], max_bin)
    cells = running.searchsorted(k * whole + k * remainder // max_bin, "right")
    cells[1:] += cells[1:] == cells[:-1]
    return np.unique(cells[cells < len(weights)])


def _in_steps(data: Dataset, weights: np.ndarray) -> np.ndarray:
    """Return the weights as whole numbers of steps of their grid, which still fit a float32."""
    if not len(weights) and data.weights is None:
        return weights
    weights = weights.clip(0, np.finfo(np.float32).max)
    largest = communicator_of(data).allreduce(weights.max(initial=0), max)
    steps = np.rint(weights / grid_step(largest, count_all_rows(data)))
    return np.maximum(steps, weights > 0).astype(np.float32)


class _Search:
    """One feature's cells. Of several workers, only the one that concludes knows them all."""

    def __init__(self, max_bin: int) -> None:
        self._max_bin, self._passed_over = max_bin, NOTHING
        self.wanted = NOTHING

    def tally(self, turn: int, values: np.ndarray, steps: np.ndarray) -> Tally:
        if turn == 0:
            return tally(values, steps, _CELL_BITS[0])
        return tally_within(values, steps, _CELL_BITS[turn], self.wanted.keys, _CELL_BITS[turn - 1])

    def choose(self, narrower: Tally) -> Tally:
        """Return the cells to divide next, given the parts of those that were wanted."""
        known = merge(self._passed_over, narrower)
        chosen = _choose(known.weights, self._max_bin)
        self._passed_over = known.take(np.delete(np.arange(len(known.keys)), chosen))
        return known.take(chosen)


def _search_column(max_bin: int, column: Column) -> Tally:
    _, values, steps = column
    if not SORTED_QUANTILE_ROWS.exceeded_by(len(values)):
        every_value = tally(values, steps, 0)
        return every_value.take(_choose(every_value.weights, max_bin))
    search = _Search(max_bin)
    for turn in range(len(_CELL_BITS)):
        search.wanted = search.choose(search.tally(turn, values.copy(), steps))
    return search.wanted


def _search_batches(
    data: Dataset, batches: Batches, steps: np.ndarray, max_bin: int, n_threads: int
) -> list[Tally]:
    searches = [_Search(max_bin) for _ in range(data.n_features)]

    def add(turn: int, totals: list[Tally], column: Column) -> Tally:
        feature, values, steps = column
        return merge(totals[feature], searches[feature].tally(turn, values, steps))

    for turn in range(len(_CELL_BITS)):
        totals = [NOTHING] * data.n_features
        for rows, batch in batches:
            totals = _map_columns(
                partial(add, turn, totals), Dataset(batch), steps[rows], n_threads
            )
            del batch
        wanted = communicator_of(data).allreduce(
            totals,
            lambda ours, theirs: list(map(merge, ours, theirs)),
            lambda whole: list(map(_Search.choose, searches, whole)),
        )
        for search, cells in zip(searches, wanted, strict=True):
            search.wanted = cells
    return wanted


def _map_columns(
    function: Callable[[Column], Tally], data: Dataset, steps: np.ndarray, n_threads: int
) -> list[Tally]:
    size = _columns_per_task(data, n_threads)
    groups = [range(data.n_features)[first:][:size] for first in range(0, data.n_features, size)]
    columns = read_columns(data)[0]

    def apply(features: range) -> list[Tally]:
        return list(map(function, _copy_columns(data, columns, steps, features)))

    if n_threads == 1 or not SERIAL_QUANTILE_ROWS.exceeded_by(data.n_rows):
        return list(chain.from_iterable(map(apply, groups)))
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        return list(chain.from_iterable(pool.map(apply, groups)))


def _copy_columns(
    data: Dataset, columns: Columns, steps: np.ndarray, features: range
) -> Iterator[Column]:
    if isinstance(columns, SparseColumns):
        for feature in features:
            entries = slice(*columns.starts[feature : feature + 2])
            own_steps = steps[columns.rows[entries]] if len(steps) else steps
            yield feature, columns.values[entries].copy(), own_steps
        return
    table = np.asarray(data.features)[:, features.start : features.stop].T
    copies = np.empty(table.shape, np.float32)
    for start in range(0, data.n_rows, _ROWS_IN_CACHE):
        copies[:, start : start + _ROWS_IN_CACHE] = table[:, start : start + _ROWS_IN_CACHE]
    for feature, values in zip(features, copies, strict=True):
        yield feature, values, steps


def _as_cuts(chosen: list[Tally], categorical: np.ndarray, max_bin: int) -> Cuts:
    lengths = np.array([len(cells.keys) for cells in chosen])
    results = CutResults(lengths, categorical, max_bin, by_pruning=False)  # in every dialect
    for column, start, cells in zip(results.columns, results.starts, chosen, strict=False):
        cuts = cells.values()[1:]
        results.cuts[start : start + len(cuts)] = cuts
        column["n_cuts"], column["n_present"] = len(cuts), cells.n_present
        column["greatest"] = column["largest"] = cells.greatest if cells.n_present else 0
    return collect_cuts(results, LINUX)


def _columns_per_task(data: Dataset, n_threads: int) -> int:
    """Return how many neighbouring columns to read together, while leaving each thread some."""
    return int(np.clip(data.n_features // (2 * n_threads), 1, COLUMNS_PER_LINE))
