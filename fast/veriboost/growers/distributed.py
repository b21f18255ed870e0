"""Growing one tree on several workers, each of which holds some of the rows.

All take the same steps. Between building and searching, their histograms are added up; one worker
searches the sum, and the others get its best splits.
"""

import operator

import numpy as np

from veriboost.data.communicator import Communicator
from veriboost.growers.grower import Grower, Search, Steps
from veriboost.growers.histograms import HistogramSearch
from veriboost.kernels.growing.features import FeatureSampler
from veriboost.kernels.growing.state import SEARCH, SPLIT, GrowingTree
from veriboost.model.tree import Tree
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.params import TreeParams


class DistributedGrower(Grower):
    def __init__(
        self,
        tree: GrowingTree,
        sampler: FeatureSampler,
        params: TreeParams,
        pool: ThreadPool,
        communicator: Communicator,
    ) -> None:
        super().__init__(tree, sampler, params, pool)
        self._communicator = communicator

    def use(self, search: Search) -> None:
        assert isinstance(search, HistogramSearch)
        self._histograms, phases = search.histograms, self.phases(search)
        self._histograms.chunks[:] = 0  # their padding is added up too
        middle = [kind for _, kind in phases].index(SEARCH)
        self._build, self._search, self._split = (
            Steps(self.tree, part, self.pool)
            for part in (phases[:middle], phases[middle : middle + 1], phases[middle + 1 :])
        )

    def grow(self, output: int) -> Tree | None:
        histograms = self._histograms
        while not self.tree.progress["finished"][0]:
            self._build.run()
            if len(built := self._first_chunks()):
                own = histograms.chunks[built]
                self._adopt(*self._communicator.allreduce(own, operator.add, self._find_splits))
            self._split.run()
        return self.finish(output)

    def _first_chunks(self) -> np.ndarray:
        return self._histograms.families["first_chunk"][: self._histograms.plan["n_families"][0]]

    def _find_splits(self, totals: np.ndarray) -> tuple[bytes, bytes]:
        """Return each new node's best split among those of all threads, and its categories."""
        tree, progress = self.tree, self.tree.progress[0]
        self._histograms.chunks[self._first_chunks()] = totals
        self._search.run()
        found = tree.found[:, : progress["n_nodes"] - progress["first_new"]]
        best = np.lexsort((found["feature"], -found["gain"]), axis=0)[0], np.arange(found.shape[1])
        return found[best].tobytes(), tree.found_categories[best].tobytes()

    def _adopt(self, splits: bytes, categories: bytes) -> None:
        found = np.frombuffer(splits, SPLIT)
        self.tree.found[0, : len(found)] = found
        self.tree.found["gain"][1:, : len(found)] = 0
        words = np.frombuffer(categories, np.int64)
        self.tree.found_categories[0].ravel()[: len(words)] = words
