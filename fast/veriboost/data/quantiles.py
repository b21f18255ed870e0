"""Order-free cuts: the true weighted quantiles of each feature.

A float32 is read as an integer key of the same order. A tally gives the weight in each cell, which
is a range of keys. Every pass over the rows divides the cells that hold a quantile into narrower
ones, until each is a single value. Rows that are all at hand need only the last pass.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np

from veriboost.data.batches import Batches, count_all_rows, peers_of
from veriboost.data.cuts import Cuts, collect_cuts, make_results
from veriboost.data.dataset import Dataset
from veriboost.data.exact import grid_step
from veriboost.data.scan import categorical_flags, read_columns
from veriboost.kernels.readers import SparseColumns
from veriboost.settings.dialects import DIALECTS

_CELL_BITS = (14, 7, 0)  # in each pass, a cell is 2 to this power keys wide
_BOUNDS_DIALECT = DIALECTS["3.4"]  # whose outer bounds serve every dialect
_COLUMNS_PER_LINE = 16  # of a row-major matrix, in one cache line
_ROWS_IN_CACHE = 2048
_LEAST_THREADED_ROWS = 2**14  # below this, threads only fight for the GIL


class Tally(NamedTuple):
    keys: np.ndarray  # int32: where each cell begins, rising
    weights: np.ndarray  # int64, in steps of the weights' grid; never 0
    n_present: int
    greatest: float  # of all present values, whatever their weight


_NOTHING = Tally(np.empty(0, np.int32), np.empty(0, np.int64), 0, -np.inf)


def exact_cuts(data: Dataset, weights: np.ndarray, max_bin: int, n_threads: int) -> Cuts:
    """Return cuts that depend on the rows alone, not on their order. Empty weights are all 1."""
    steps = _in_steps(data, weights)
    if isinstance(data.features, Batches):
        tallies = _narrow_down(data, data.features, steps, max_bin, n_threads)
    else:
        tallies = _map_columns(
            lambda _, values, steps: _keep_chosen(_tally(values, steps, 0), max_bin),
            data,
            steps,
            n_threads,
        )
    return _as_cuts(tallies, categorical_flags(data), max_bin)


def choose(weights: np.ndarray, max_bin: int) -> np.ndarray:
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


def _in_steps(data: Dataset, weights: np.ndarray) -> np.ndarray | None:
    """Return the weights as whole numbers, which still fit a float32; None if all rows count 1."""
    if not len(weights) and data.weights is None:
        return None
    weights = weights.clip(0, np.finfo(np.float32).max)
    largest = peers_of(data).agree(weights.max(initial=0), max)
    return np.rint(weights / grid_step(largest, count_all_rows(data))).astype(np.float32)


def _narrow_down(
    data: Dataset, batches: Batches, steps: np.ndarray | None, max_bin: int, n_threads: int
) -> list[Tally]:
    search = _Search(data.n_features, max_bin)
    for bits in _CELL_BITS:
        tallies = [_NOTHING] * data.n_features

        def count(feature: int, values: np.ndarray, steps: np.ndarray | None) -> None:
            found = search.within_wanted(feature, _tally(values, steps, bits))  # noqa: B023
            tallies[feature] = _merge(tallies[feature], found)  # noqa: B023

        for rows, batch in batches:
            _map_columns(count, Dataset(batch), None if steps is None else steps[rows], n_threads)
            del batch
        search.wanted = peers_of(data).agree(tallies, _merge_each, search.refine)
        search.bits = bits
    return search.wanted or []


class _Search:
    """The cells known so far. Only the worker that draws the conclusions knows them all."""

    def __init__(self, n_features: int, max_bin: int) -> None:
        self._max_bin = max_bin
        self._passed_over = [_NOTHING] * n_features
        self.wanted: list[Tally] | None = None
        self.bits = 32  # of the wanted cells

    def within_wanted(self, feature: int, tally: Tally) -> Tally:
        if self.wanted is None:
            return tally
        firsts = self.wanted[feature].keys
        starts = tally.keys.searchsorted(firsts)
        sizes = tally.keys.searchsorted(firsts | np.int32(2**self.bits - 1), "right") - starts
        cells = np.arange(sizes.sum()) + np.repeat(starts - (sizes.cumsum() - sizes), sizes)
        return _take(tally, cells)

    def refine(self, tallies: list[Tally]) -> list[Tally]:
        wanted = []
        for feature, narrower in enumerate(tallies):
            known = _merge(self._passed_over[feature], narrower)
            chosen = choose(known.weights, self._max_bin)
            wanted.append(_take(known, chosen))
            others = _take(known, np.delete(np.arange(len(known.keys)), chosen))
            self._passed_over[feature] = others._replace(n_present=0)
        return wanted


def _take(tally: Tally, cells: np.ndarray) -> Tally:
    return tally._replace(keys=tally.keys[cells], weights=tally.weights[cells])


def _keep_chosen(tally: Tally, max_bin: int) -> Tally:
    return _take(tally, choose(tally.weights, max_bin))


def _ordered(bits: np.ndarray) -> np.ndarray:
    """Turn float32 bits into keys, or back."""
    return bits ^ ((bits >> 31) & 0x7FFFFFFF)


def _tally(values: np.ndarray, steps: np.ndarray | None, bits: int) -> Tally:
    """Tally one column, whose `values` may be reordered."""
    values += np.float32(0)  # turns -0.0 into 0.0
    if steps is None:
        values.sort()
        values = values[: values.searchsorted(np.float32(np.nan))]
        keys, running = _ordered(values.view(np.int32)), None
    else:
        present = values == values
        values, steps = values[present], steps[present]
        entries = _ordered(values.view(np.int32)).astype(np.int64) << 32 | steps.view(np.uint32)
        entries = np.sort(entries[steps > 0])
        keys = (entries >> 32).astype(np.int32)
        running = entries.astype(np.uint32).view(np.float32).astype(np.int64).cumsum()
    keys &= np.int32(-(2**bits))
    return Tally(*_add_runs(keys, running), len(values), values.max(initial=-np.inf))


def _add_runs(keys: np.ndarray, running: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct keys and their weights, from the running weight or else a count."""
    is_last = np.ones(len(keys), bool)
    np.not_equal(keys[1:], keys[:-1], out=is_last[:-1])
    (lasts,) = is_last.nonzero()
    return keys[lasts], np.diff(lasts + 1 if running is None else running[lasts], prepend=0)


def _merge(first: Tally, second: Tally) -> Tally:
    keys = np.concatenate([first.keys, second.keys])
    order = keys.argsort(kind="stable")
    running = np.concatenate([first.weights, second.weights])[order].cumsum()
    n_present, greatest = first.n_present + second.n_present, max(first.greatest, second.greatest)
    return Tally(*_add_runs(keys[order], running), n_present, greatest)


def _merge_each(first: list[Tally], second: list[Tally]) -> list[Tally]:
    return list(map(_merge, first, second))


def _map_columns(
    function: Callable, data: Dataset, steps: np.ndarray | None, n_threads: int
) -> list:
    """Call `function(feature, values, steps)` with a copy of each column."""
    size = int(np.clip(data.n_features // (2 * n_threads), 1, _COLUMNS_PER_LINE))
    read = partial(_copy_columns, data, read_columns(data)[0], steps)

    def apply(first: int) -> list:
        features = range(first, min(first + size, data.n_features))
        return [function(*column) for column in read(features)]

    firsts = range(0, data.n_features, size)
    groups: Iterable[list] = map(apply, firsts)
    if n_threads > 1 and data.n_rows >= _LEAST_THREADED_ROWS:
        with ThreadPoolExecutor(n_threads) as pool:
            groups = list(pool.map(apply, firsts))
    return [result for group in groups for result in group]


def _copy_columns(
    data: Dataset, columns: object, steps: np.ndarray | None, features: range
) -> Iterator[tuple[int, np.ndarray, np.ndarray | None]]:
    if isinstance(columns, SparseColumns):
        for feature in features:
            entries = slice(*columns.starts[feature : feature + 2])
            own_steps = None if steps is None else steps[columns.rows[entries]]
            yield feature, columns.values[entries].copy(), own_steps
        return
    table = np.asarray(data.features)[:, features.start : features.stop].T
    copies = np.empty(table.shape, np.float32)
    for start in range(0, data.n_rows, _ROWS_IN_CACHE):
        copies[:, start : start + _ROWS_IN_CACHE] = table[:, start : start + _ROWS_IN_CACHE]
    for feature, values in zip(features, copies, strict=True):
        yield feature, values, steps


def _as_cuts(tallies: list[Tally], categorical: np.ndarray, max_bin: int) -> Cuts:
    lengths = np.array([len(tally.keys) for tally in tallies])
    results = make_results(lengths, categorical, max_bin, _BOUNDS_DIALECT)
    for column, start, tally in zip(results.columns, results.starts, tallies, strict=False):
        cuts = _ordered(tally.keys[1:]).view(np.float32)
        results.cuts[start : start + len(cuts)] = cuts
        column["n_cuts"], column["n_present"] = len(cuts), tally.n_present
        column["greatest"] = column["largest"] = tally.greatest if tally.n_present else 0
    return collect_cuts(results)
