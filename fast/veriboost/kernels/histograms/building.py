"""Deciding how each new node gets its histogram, and building those of the large nodes.

Of two siblings, the smaller is built from its rows and the other is their parent's minus that. A
large node is built in chunks that are added up in order. The chunks depend on the data alone, so
the sums never depend on the number of threads.
"""

import numpy as np

from veriboost.kernels.growing.state import BUILD, NO_NODE, REDUCE, SEARCH, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, BinMatrix
from veriboost.kernels.tasks import MAX_TASKS, ceil_divide, part
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import clear

_REDUCED_AT_ONCE = 2048  # doubles

FAMILY = struct(
    built=np.int32,  # a node whose histogram comes from its rows
    derived=np.int32,  # its sibling, or NO_NODE if that has a family of its own
    built_place=np.int32,  # in the pool, or NONE if the histogram is not kept
    derived_place=np.int32,  # the parent's, which is overwritten
    first_chunk=np.int32,
    n_chunks=np.int32,  # 0 if the search itself builds the histogram
)
PLAN = struct(n_families=np.int64, n_chunks=np.int64, n_chunked=np.int64, n_places=np.int64)


class Histograms(Record):
    # The number of rows whose additions cost as much as one pass over a histogram.
    break_even_rows: int
    # Whether other workers hold other rows. All must then plan alike, whatever their own rows.
    distributed: bool
    plan: np.ndarray  # one PLAN
    families: np.ndarray  # FAMILY
    chunked: np.ndarray  # the families that have chunks
    chunk_families: np.ndarray
    chunks: np.ndarray
    pool: np.ndarray  # histograms kept for subtraction. Without a place, both children are built
    owners: np.ndarray  # the node at each place, or NO_NODE
    places: np.ndarray  # by node


@kernel
def plan_histograms(
    _task: int, _thread: int, tree: GrowingTree, layout: BinLayout, histograms: Histograms
) -> None:
    """List the families of as many new nodes as there is room for."""
    progress, plan = tree.progress[0], histograms.plan[0]
    _release_places(tree, histograms)
    plan.n_families = 0
    if progress.n_searched == 0:
        _add_family(tree, histograms, 0, NO_NODE)
        progress.n_searched = 1
    room = len(histograms.families)
    while progress.n_searched < progress.n_nodes and plan.n_families + 2 <= room:
        if tree.sums[progress.n_searched].searched:
            _add_siblings(tree, histograms, progress.n_searched)
        progress.n_searched += 2
    n_tiles = len(layout.tile_slots) - 1
    _cut_chunks(tree, histograms, n_tiles)
    tree.task_counts[BUILD] = plan.n_chunks * n_tiles
    tree.task_counts[REDUCE] = plan.n_chunked * _count_stretches(histograms)
    tree.task_counts[SEARCH] = plan.n_families * n_tiles


@inlined
def _count_rows(tree: GrowingTree, node: int) -> int:
    return tree.sums[node].stop - tree.sums[node].start


@inlined
def _release_places(tree: GrowingTree, histograms: Histograms) -> None:
    progress, plan = tree.progress[0], histograms.plan[0]
    if progress.n_searched == 0:
        plan.n_places = 0
    for place in range(plan.n_places):
        node = histograms.owners[place]
        if node == NO_NODE or node >= progress.first_new:
            continue
        if not tree.sums[node].queued and tree.nodes[node].left < progress.n_searched:
            histograms.owners[place] = NO_NODE


@inlined
def _add_siblings(tree: GrowingTree, histograms: Histograms, left: int) -> None:
    if histograms.places[tree.nodes[left].parent] == NONE:
        _add_family(tree, histograms, left, NO_NODE)
        _add_family(tree, histograms, left + 1, NO_NODE)
        return
    right_is_smaller = _count_rows(tree, left + 1) < _count_rows(tree, left)
    if histograms.distributed:
        right_is_smaller = tree.sums[left + 1].h < tree.sums[left].h
    _add_family(tree, histograms, left + right_is_smaller, left + 1 - right_is_smaller)


@compiled
def _add_family(tree: GrowingTree, histograms: Histograms, built: int, derived: int) -> None:
    family = histograms.families[histograms.plan[0].n_families]
    histograms.plan[0].n_families += 1
    family.built, family.derived = built, derived
    place = _find_place(histograms, built) if _is_worth_keeping(tree, histograms, built) else NONE
    family.built_place = histograms.places[built] = place
    if derived != NO_NODE:
        place = family.derived_place = histograms.places[tree.nodes[derived].parent]
        histograms.places[derived] = NONE
        if _is_worth_keeping(tree, histograms, derived):
            histograms.places[derived], histograms.owners[place] = place, derived


@inlined
def _is_worth_keeping(tree: GrowingTree, histograms: Histograms, node: int) -> bool:
    is_large = histograms.distributed or _count_rows(tree, node) > 2 * histograms.break_even_rows
    return is_large and tree.sums[node].depth + 1 < tree.rules[0].max_depth


@inlined
def _find_place(histograms: Histograms, node: int) -> int:
    plan = histograms.plan[0]
    for place in range(min(plan.n_places + 1, len(histograms.pool))):
        if place == plan.n_places or histograms.owners[place] == NO_NODE:
            histograms.owners[place] = node
            plan.n_places = max(plan.n_places, place + 1)
            return place
    return NONE


@inlined
def _cut_chunks(tree: GrowingTree, histograms: Histograms, n_tiles: int) -> None:
    plan, work = histograms.plan[0], 0
    for i in range(plan.n_families):
        work += _count_rows(tree, histograms.families[i].built) * n_tiles
    # Each chunk costs a pass over a histogram: 2% of its work, or 12% if tasks would be too few.
    unit = histograms.break_even_rows
    chunk_rows = max(min(max(work // 4, 8 * unit), 64 * unit), ceil_divide(work, MAX_TASKS), 1024)
    plan.n_chunks = plan.n_chunked = 0
    for i in range(plan.n_families):
        family = histograms.families[i]
        count = ceil_divide(_count_rows(tree, family.built), chunk_rows)
        family.first_chunk = plan.n_chunks
        family.n_chunks = count if count > 1 else histograms.distributed
        for _ in range(family.n_chunks):
            histograms.chunk_families[plan.n_chunks] = i
            plan.n_chunks += 1
        histograms.chunked[plan.n_chunked] = i
        plan.n_chunked += family.n_chunks > 1


@inlined
def tile_of(layout: BinLayout, histogram: np.ndarray, tile: int) -> np.ndarray:
    return histogram[2 * layout.tile_slots[tile] : 2 * layout.tile_slots[tile + 1]]


@kernel
def build_chunk(
    task: int,
    thread: int,
    tree: GrowingTree,
    layout: BinLayout,
    histograms: Histograms,
    bins: BinMatrix,
) -> None:
    chunk, tile = divmod(task, len(layout.tile_slots) - 1)
    family = histograms.families[histograms.chunk_families[chunk]]
    rows = tree.rows_of(family.built)
    start, stop = part(len(rows), family.n_chunks, chunk - family.first_chunk)
    histogram = tile_of(layout, histograms.chunks[chunk], tile)
    clear(histogram)
    bins.accumulate(tile, rows[start:stop], tree.gradients, histogram)


@inlined
def _count_stretches(histograms: Histograms) -> int:
    return ceil_divide(histograms.chunks.shape[1], _REDUCED_AT_ONCE)


@kernel
def add_chunks(task: int, thread: int, histograms: Histograms) -> None:
    """Add a stretch of a family's other chunks to its first."""
    index, stretch = divmod(task, _count_stretches(histograms))
    family = histograms.families[histograms.chunked[index]]
    start = stretch * _REDUCED_AT_ONCE
    stop = min(start + _REDUCED_AT_ONCE, histograms.chunks.shape[1])
    total = histograms.chunks[family.first_chunk][start:stop]
    for chunk in range(family.first_chunk + 1, family.first_chunk + family.n_chunks):
        addend = histograms.chunks[chunk][start:stop]
        for i in range(len(total)):
            total[i] += addend[i]
