"""Deciding how each new node gets its histogram.

Histogram subtraction: of two siblings, the smaller is built from its rows and the other is their
parent's minus that. xgboost does the same. It gives the sums of a direct build whenever float64
adds the gradients exactly, which float32 terms of similar size allow.

A large node is built in chunks of rows, which are added up in order. The chunks depend on the data
alone, so the sums never depend on the number of threads.
"""

import numpy as np

from veriboost.kernels.growing.state import BUILD, NO_NODE, SEARCH, GrowingTree
from veriboost.kernels.histograms.bin_matrix import NONE, BinLayout, Slots
from veriboost.kernels.tasks import MAX_TASKS, ceil_divide
from veriboost.native.kernel import compiled, inlined, kernel
from veriboost.native.layout import Record, aligned_empty, aligned_rows, struct
from veriboost.settings.thresholds import CACHED_HISTOGRAMS

_CACHE_BYTES = 2**28
# xgboost drops its histograms at this node, which ends a chain of splits on a residue.
MAX_CACHED_HIST_NODE = 2**16
MOST_PAIRS = 514  # two for each node of a step, and the margin that planning leaves

# Two new siblings, or a node on its own, and where their histograms go.
SIBLINGS = struct(
    built=np.int32,  # a node whose histogram comes from its rows
    derived=np.int32,  # its sibling, or NO_NODE if that is built from its rows too
    built_place=np.int32,  # in the cache, or NONE if the histogram is not kept
    derived_place=np.int32,  # the parent's, which is overwritten
    turn=np.int32,  # its place in the order of the search
    first_part=np.int32,  # a part is a chunk, or all the rows of a node that has none
    first_chunk=np.int32,
    n_chunks=np.int32,  # 0 if one task builds and searches the histogram
)
PLAN = struct(
    n_pairs=np.int64, n_parts=np.int64, n_chunks=np.int64, n_chunked=np.int64, n_places=np.int64
)


class Histograms(Record):
    """The memory for one tree's histograms, and the plan for those of the current step."""

    def __init__(
        self, tree: GrowingTree, layout: BinLayout, additions_per_row: float, distributed: bool
    ) -> None:
        n_slots, n_tiles = int(layout.tile_slots[-1]), len(layout.tile_slots) - 1
        self.tree, self.layout = tree, layout
        self.distributed = distributed  # all workers must then plan alike, whatever their own rows
        # Whether the lighter sibling is always built and the other subtracted, as in xgboost.
        self.always_subtracts = distributed or bool(tree.rules[0]["adds_in_order"])
        # The number of rows whose additions cost as much as one pass over a histogram.
        self.break_even_rows = int(n_slots / additions_per_row) + 1
        size, most = (
            64 * ceil_divide(2 * n_slots, 64),
            CACHED_HISTOGRAMS.cap(len(tree.nodes) // 2 + 1),
        )
        n_targets = tree.leaves.n_targets
        n_places = int(np.clip(_CACHE_BYTES // (8 * n_targets * size), 2, most))
        self.cache = aligned_empty((n_places, n_targets, size), np.float64)  # kept for subtraction
        self.owners = np.empty(n_places, np.int32)  # the node at each place there, or NO_NODE
        self.places = np.empty(len(tree.nodes), np.int32)  # by node, or NONE
        self.plan = np.zeros(1, PLAN)
        self.pairs = np.empty(min(n_places, MOST_PAIRS) if distributed else MOST_PAIRS, SIBLINGS)
        self.order = np.empty(MOST_PAIRS, np.int32)  # those with chunks first, the others last
        # A chunk is planned for at least eight times the break-even, and on average is half full.
        n_chunks = min(2 * MAX_TASKS // n_tiles, len(tree.rows) // (4 * self.break_even_rows) + 1)
        n_chunks += len(self.pairs) * distributed  # where even a small node needs a chunk
        self.chunks = aligned_empty((n_chunks, n_targets, size), np.float64)
        self.part_pairs = np.empty(n_chunks + MOST_PAIRS, np.int32)  # the pair of each part
        most_slots = int(np.diff(layout.tile_slots).max())
        # Scratch, by thread and target.
        self.tiles = aligned_rows((len(tree.best), n_targets), 2 * most_slots, np.float64)

    @inlined
    def built_tile(self, pair: np.record, tile: int, thread: int) -> Slots:
        """Return where one tile of the histogram of a pair's built node belongs."""
        if pair.built_place != NONE:
            return Slots(self.cache[pair.built_place], self.layout.tile_slots[tile])
        return Slots(self.tiles[thread], 0)


@kernel
def plan_histograms(_task: int, _thread: int, histograms: Histograms) -> None:
    """List the next pairs of new nodes to search, and set the tasks of the phases that follow.

    Nodes that do not fit the list wait for the next step. Writes `histograms`,
    `histograms.tree.task_counts` and `histograms.tree.progress`.
    """
    tree, layout = histograms.tree, histograms.layout
    progress, plan = tree.progress[0], histograms.plan[0]
    _release_places(tree, histograms)
    plan.n_pairs = 0
    if progress.n_searched == 0:
        _add_pair(tree, histograms, 0, NO_NODE)
        progress.n_searched = 1
    limit = len(histograms.pairs)
    while progress.n_searched < progress.n_nodes and plan.n_pairs + 2 <= limit:
        if tree.sums[progress.n_searched].searched:
            _add_siblings(tree, histograms, progress.n_searched)
        progress.n_searched += 2
    n_tiles = len(layout.tile_slots) - 1
    _cut_chunks(tree, histograms, n_tiles)
    tree.task_counts[BUILD] = plan.n_parts * n_tiles
    tree.task_counts[SEARCH] = plan.n_chunked * len(layout.section_tiles)


@inlined
def _count_rows(tree: GrowingTree, node: int) -> int:
    """Return how many of this worker's rows reach the node."""
    return tree.sums[node].stop - tree.sums[node].start


@inlined
def _release_places(tree: GrowingTree, histograms: Histograms) -> None:
    """Free the cached histograms that no child will need. Writes `histograms`."""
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
    """Plan two siblings. Unless their parent's histogram is cached, both are built.

    Writes `histograms`.
    """
    is_past_limit = tree.rules[0].adds_in_order and left + 1 >= MAX_CACHED_HIST_NODE
    if histograms.places[tree.nodes[left].parent] == NONE or is_past_limit:
        _add_pair(tree, histograms, left, NO_NODE)
        _add_pair(tree, histograms, left + 1, NO_NODE)
        return
    right_is_smaller = _count_rows(tree, left + 1) < _count_rows(tree, left)
    if histograms.always_subtracts:
        right_is_smaller = tree.sums[left + 1].h < tree.sums[left].h
    _add_pair(tree, histograms, left + right_is_smaller, left + 1 - right_is_smaller)


@compiled
def _add_pair(tree: GrowingTree, histograms: Histograms, built: int, derived: int) -> None:
    """Append a pair to the plan, and give its nodes their places in the cache.

    Writes `histograms`.
    """
    pair = histograms.pairs[histograms.plan[0].n_pairs]
    histograms.plan[0].n_pairs += 1
    pair.built, pair.derived = built, derived
    place = _find_place(histograms, built) if _is_worth_keeping(tree, histograms, built) else NONE
    pair.built_place = histograms.places[built] = place
    if derived != NO_NODE:
        place = pair.derived_place = histograms.places[tree.nodes[derived].parent]
        histograms.places[derived] = NONE
        if _is_worth_keeping(tree, histograms, derived):
            histograms.places[derived], histograms.owners[place] = place, derived


@inlined
def _is_worth_keeping(tree: GrowingTree, histograms: Histograms, node: int) -> bool:
    """Say whether the node's children would be quicker by subtraction."""
    is_large = _count_rows(tree, node) > 2 * histograms.break_even_rows
    has_children_to_search = tree.sums[node].depth + 1 < tree.rules[0].max_depth
    return (is_large or histograms.always_subtracts) and has_children_to_search


@inlined
def _find_place(histograms: Histograms, node: int) -> int:
    """Claim a free place in the cache, or return NONE. Writes `histograms`."""
    plan = histograms.plan[0]
    for place in range(min(plan.n_places + 1, len(histograms.cache))):
        if place == plan.n_places or histograms.owners[place] == NO_NODE:
            histograms.owners[place] = node
            plan.n_places = max(plan.n_places, place + 1)
            return place
    return NONE


@inlined
def _cut_chunks(tree: GrowingTree, histograms: Histograms, n_tiles: int) -> None:
    """Divide the rows of each large node into chunks. Writes `histograms`."""
    plan, work = histograms.plan[0], 0
    for i in range(plan.n_pairs):
        work += _count_rows(tree, histograms.pairs[i].built) * n_tiles
    # Each chunk costs a pass over a histogram: 2% of its work, or 12% if tasks would be too few.
    unit = histograms.break_even_rows
    chunk_rows = max(min(max(work // 8, 8 * unit), 64 * unit), ceil_divide(work, MAX_TASKS), 1024)
    if tree.rules[0].adds_in_order:
        chunk_rows = max(chunk_rows, len(tree.rows))
    plan.n_chunks = plan.n_chunked = plan.n_parts = 0
    for i in range(plan.n_pairs):
        pair = histograms.pairs[i]
        count = max(ceil_divide(_count_rows(tree, pair.built), chunk_rows), 1)
        pair.first_chunk, pair.first_part = plan.n_chunks, plan.n_parts
        pair.n_chunks = count if count > 1 else histograms.distributed
        for _ in range(count):
            histograms.part_pairs[plan.n_parts] = i
            plan.n_parts += 1
        pair.turn = plan.n_chunked if pair.n_chunks else plan.n_pairs - 1 - i + plan.n_chunked
        histograms.order[pair.turn] = i
        plan.n_chunks += pair.n_chunks
        plan.n_chunked += pair.n_chunks > 0
