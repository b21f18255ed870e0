"""Building the histograms that a step has planned, from rows and by subtraction."""

import numpy as np

from veriboost.kernels.growing.state import ROWS_AHEAD
from veriboost.kernels.histograms.bin_matrix import BinMatrix, Slots, slots_of
from veriboost.kernels.histograms.planning import Histograms
from veriboost.kernels.tasks import part
from veriboost.native.kernel import inlined, kernel
from veriboost.native.primitives import clear, copy
from veriboost.native.programs import Call


@kernel
def build_histograms(
    task: int, thread: int, histograms: Histograms, bins: BinMatrix, search: Call
) -> None:
    """Build one tile of a chunk's histogram, or of a small node's.

    A small node is searched at once, while its tile is in cache. Writes `histograms`.
    Reference: `method.splits.histogram`.
    """
    tree, layout = histograms.tree, histograms.layout
    tile, number = divmod(task, histograms.plan[0].n_parts)
    pair = histograms.pairs[histograms.part_pairs[number]]
    sums, built = tree.sums[pair.built], histograms.built_tile(pair, tile, thread)
    start, stop = part(sums.stop - sums.start, max(pair.n_chunks, 1), number - pair.first_part)
    if pair.n_chunks:
        chunk = histograms.chunks[pair.first_chunk + number - pair.first_part]
        built = Slots(chunk, layout.tile_slots[tile])
    rows = tree.padded_rows[sums.start + start : sums.start + stop + ROWS_AHEAD]
    for target in range(tree.leaves.n_targets):
        slots = slots_of(built, target, 0, layout.tile_slots[tile + 1] - layout.tile_slots[tile])
        clear(slots)
        bins.accumulate(tile, rows, tree.target_gradients[target], slots)
    if pair.n_chunks == 0:
        for section in range(layout.tile_sections[tile], layout.tile_sections[tile + 1]):
            search.run(pair.turn * len(layout.section_tiles) + section, thread)


@inlined
def add_chunks(histograms: Histograms, pair: np.record, section: int, totals: Slots) -> None:
    """Add up one section of a node's chunks, in order. Writes `totals`."""
    first, stop = (
        histograms.layout.section_slots[section],
        histograms.layout.section_slots[section + 1],
    )
    for target in range(len(totals.histogram)):
        total = slots_of(totals, target, 0, stop - first)
        copy(histograms.chunks[pair.first_chunk, target][2 * first : 2 * stop], total)
        for chunk in range(pair.first_chunk + 1, pair.first_chunk + pair.n_chunks):
            addend = histograms.chunks[chunk, target][2 * first :]
            for i in range(len(total)):
                total[i] += addend[i]


@kernel
def merge_chunks(task: int, thread: int, histograms: Histograms) -> None:
    """Add one section of a node's other chunks to its first. Writes `histograms.chunks`."""
    slots = histograms.layout.section_slots
    index, section = divmod(task, len(slots) - 1)
    pair = histograms.pairs[index]
    add_chunks(
        histograms, pair, section, Slots(histograms.chunks[pair.first_chunk], slots[section])
    )
