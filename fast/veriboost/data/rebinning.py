"""Binning one data set by other cuts for every tree, as approx does."""

import numpy as np

from veriboost.data.bins import (
    BinnedData,
    bin_dataset,
    code_type,
    dense_bins,
    describe_features,
    is_very_sparse,
)
from veriboost.data.blocks import sorted_blocks
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset
from veriboost.data.reading import categorical_flags
from veriboost.kernels.columns.recoding import Recoding, recode
from veriboost.native.thread_pool import get_pool


class Rebinner:
    """Bins for one tree after another. Each result is of no more use once the next is made."""

    def __init__(self, data: Dataset, n_threads: int) -> None:
        self._data, self._n_threads = data, n_threads
        self._work: Recoding | None = None

    def bin(self, cuts: Cuts) -> BinnedData:
        """Bin the data. If its columns are sorted, only cells that change bins are written."""
        data, n_threads = self._data, self._n_threads
        if "blocks" not in data.derived or is_very_sparse(data):
            return bin_dataset(data, cuts, n_threads, bundle=False)
        blocks, n_bins = sorted_blocks(data, n_threads), np.diff(cuts.starts)
        has_missing = blocks.lengths < data.n_rows
        work, dtype, most_bins = self._work, code_type(n_bins + has_missing), int(n_bins.max())
        if not work or work.codes.dtype != dtype or work.ends.shape[1] < most_bins:
            work = self._work = Recoding(blocks, data.n_rows, most_bins, dtype)
        get_pool(n_threads).run(recode(work, cuts.starts, cuts.values), len(blocks.task_starts) - 1)
        features = describe_features(cuts, has_missing, categorical_flags(data))
        return dense_bins(work.codes, features, cuts, n_threads, bundle=False)
