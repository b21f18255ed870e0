"""Growing one tree on several workers, each of which holds some of the rows.

All take the same steps. Between building and searching, their histograms are added up; one worker
searches the sum, and the others get its best splits.
"""

import operator

import numpy as np

from veriboost.data.communicator import Communicator
from veriboost.growers.grower import Grower, Steps
from veriboost.growers.searches import SplitSearch
from veriboost.kernels.growing.features import FeatureSampler
from veriboost.kernels.growing.state import SEARCH, GrowingTree
from veriboost.kernels.histograms.building import merge_chunks
from veriboost.native.thread_pool import ThreadPool


class DistributedGrower(Grower):
    """A grower that comes back to Python in each step, to allreduce its histograms."""

    def __init__(
        self, tree: GrowingTree, sampler: FeatureSampler, pool: ThreadPool, workers: Communicator
    ) -> None:
        super().__init__(tree, sampler, pool)
        self._workers = workers

    def use(self, search: SplitSearch) -> None:
        assert search.histograms is not None
        self._histograms = search.histograms
        self._histograms.chunks[:] = 0  # their padding is added up too
        self._found = [
            self.tree.best,
            self.tree.best_categories,
            *self.tree.leaves.found_by_threads(),
        ]
        *building, scanning = search.searching
        merging = merge_chunks(self._histograms), SEARCH
        self._build = Steps(self.tree, [*self._opening, *building, merging], self.pool)
        self._search = Steps(self.tree, [scanning], self.pool)
        self._split = Steps(self.tree, self._splitting + search.partitioning, self.pool)

    def _advance(self) -> None:
        self._build.run()
        if len(built := self._first_chunks()):
            own = self._histograms.chunks[built]
            self._adopt(self._workers.allreduce(own, operator.add, self._find_splits))
        self._split.run()

    def _first_chunks(self) -> np.ndarray:
        """Return the chunks that hold this step's finished histograms."""
        return self._histograms.pairs["first_chunk"][: self._histograms.plan["n_pairs"][0]]

    def _find_splits(self, totals: np.ndarray) -> list[bytes]:
        """Return each new node's best split among those of all threads, and what goes with it."""
        tree, progress = self.tree, self.tree.progress[0]
        self._histograms.chunks[self._first_chunks()] = totals
        self._histograms.pairs["n_chunks"] = 1
        self._search.run()
        found = tree.best[:, : progress["n_nodes"] - progress["first_new"]]
        best = np.lexsort((found["feature"], -found["gain"]), axis=0)[0], np.arange(found.shape[1])
        return [array[best].tobytes() for array in self._found]

    def _adopt(self, found: list[bytes]) -> None:
        """Take the searching worker's splits as if this worker's first thread had found them."""
        for array, content in zip(self._found, found, strict=True):
            array[0].ravel().view(np.uint8)[: len(content)] = np.frombuffer(content, np.uint8)
        self.tree.best["gain"][1:, : len(found[0]) // self.tree.best.itemsize] = 0
