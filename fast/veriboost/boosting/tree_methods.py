"""What each tree method does before a tree can grow: which cuts it finds, and how it searches."""

from dataclasses import replace

import numpy as np

from veriboost.data.batches import Batches, shard_of
from veriboost.data.binned_batches import bin_batches, streamed_cuts
from veriboost.data.bins import BinnedData, bin_dataset, binned_blocks, is_very_sparse
from veriboost.data.blocks import sorted_blocks
from veriboost.data.cuts import Cuts, plain_cuts, sorted_cuts, streaming_cuts
from veriboost.data.dataset import Dataset, SparseRows
from veriboost.data.quantiles import true_quantile_cuts
from veriboost.data.reading import row_weights
from veriboost.data.rebinning import Rebinner
from veriboost.data.zero_copy import ZeroCopyArray
from veriboost.growers.rules import adds_in_order
from veriboost.growers.searches import SplitSearch, column_search, histogram_search
from veriboost.kernels.growing.scalar_leaves import ScalarLeaves
from veriboost.kernels.growing.state import GrowingTree
from veriboost.kernels.histograms.bin_matrix import DenseBins
from veriboost.model.ensemble import Model
from veriboost.model.tree import AnyTree
from veriboost.settings.dialects import Dialect
from veriboost.settings.params import TreeParams
from veriboost.settings.thresholds import COLUMN_ENTRIES_PER_CUT


def hist_cuts(data: Dataset, params: TreeParams, dialect: Dialect, n_threads: int) -> Cuts:
    """Return the cuts that hist uses, which depend on the data alone."""
    if "imposed cuts" in data.derived:
        return data.derived["imposed cuts"]
    if not (params.order_free or isinstance(data.features, Batches)):
        return plain_cuts(data, params.max_bin, dialect, n_threads)
    build = None if params.order_free else (dialect.name, dialect.platform.name)
    key = ("lasting cuts", params.max_bin, build)
    if key not in data.derived and isinstance(data.features, ZeroCopyArray):
        (table,) = data.features.read()
        data.derived[key] = hist_cuts(replace(data, features=table), params, dialect, n_threads)
    if key not in data.derived:
        weights = row_weights(data, dialect)
        data.derived[key] = (
            true_quantile_cuts(data, weights, params.max_bin, n_threads)
            if params.order_free
            else streamed_cuts(data, weights, params.max_bin, dialect, n_threads)
        )
    return data.derived[key]


def impose_cuts(data: Dataset, cuts: Cuts) -> None:
    """Make hist use cuts that were found elsewhere."""
    data.derived["imposed cuts"] = cuts


def cut_parameters(params: TreeParams) -> tuple[str, int, bool]:
    """Return the parameters that decide the cuts."""
    return params.tree_method, params.max_bin, params.order_free


def remember_cuts(
    data: Dataset, params: TreeParams, model: Model, next_tree: AnyTree, cuts: Cuts | None
) -> None:
    """Keep the cuts that approx took from one tree's sample of rows, for a model with that tree.

    xgboost keeps them with the matrix, so training that goes on there does not sketch again.
    """
    if params.tree_method == "approx":
        key = "approx cuts", cut_parameters(params), model.dialect
        data.derived[key] = len(model.trees), next_tree.nodes["value"].tobytes(), cuts


def recall_cuts(data: Dataset, params: TreeParams, model: Model) -> Cuts | None:
    """Return the cuts that `remember_cuts` kept, if the model still has that tree."""
    key = "approx cuts", cut_parameters(params), model.dialect
    index, values, cuts = data.derived.get(key, (len(model.trees), None, None))
    has_tree = index < len(model.trees) and model.trees[index].nodes["value"].tobytes() == values
    return cuts if has_tree else None


class TreeMethod:
    """The `tree_method` of one training, which supplies each tree's cuts and search."""

    def __init__(
        self,
        data: Dataset,
        params: TreeParams,
        dialect: Dialect,
        n_threads: int,
        cuts: Cuts | None = None,
    ) -> None:
        self._data, self._params, self._dialect, self._n_threads = data, params, dialect, n_threads
        self._rebinner = Rebinner(data, n_threads)
        self.cuts = cuts  # that every tree uses
        if params.tree_method == "hist":
            self.cuts = hist_cuts(data, params, dialect, n_threads)

    def count_categories(self) -> int:
        """Return the most codes that a categorical feature has."""
        data = self._data
        if data.categorical is None or not data.categorical.any():
            return 0
        cuts = self.cuts or hist_cuts(data, self._params, self._dialect, self._n_threads)
        return int(np.diff(cuts.starts)[data.categorical].max())

    def sketches_again(self, constant_hessian: bool) -> bool:
        return self._params.tree_method == "approx" and not constant_hessian

    def search(self, tree: GrowingTree, kept: np.ndarray, constant_hessian: bool) -> SplitSearch:
        """Return a search for a tree that has its gradients. `kept` marks exact's sample."""
        if self._params.tree_method == "exact":
            blocks = sorted_blocks(self._data, self._n_threads)
            return column_search(tree, blocks, kept, self._n_threads)
        if self.sketches_again(constant_hessian):
            return self._search_bins(tree, kept, self._sketch(tree, False), lasting=False)
        self.cuts = self.cuts or self._sketch(tree, True)
        return self._search_bins(tree, kept, self.cuts, lasting=True)

    def _sketch(self, tree: GrowingTree, streaming: bool) -> Cuts:
        """Weigh rows by hessian times weight, although the hessian holds the weight already."""
        weights, hessians = row_weights(self._data, self._dialect), tree.gradients[1::2]
        with np.errstate(over="ignore"):
            weights = hessians * weights if len(weights) else hessians.copy()
        if self._params.order_free:
            return true_quantile_cuts(self._data, weights, self._params.max_bin, self._n_threads)
        sketch = streaming_cuts if streaming else sorted_cuts
        return sketch(self._data, weights, self._params.max_bin, self._dialect, self._n_threads)

    def _search_bins(
        self, tree: GrowingTree, kept: np.ndarray, cuts: Cuts, lasting: bool
    ) -> SplitSearch:
        data, n_threads = self._data, self._n_threads
        if isinstance(tree.leaves, ScalarLeaves) and self._prefers_columns(cuts):
            blocks = binned_blocks(sorted_blocks(data, n_threads), cuts, n_threads)
            return column_search(tree, blocks, kept, n_threads, cuts)
        if not lasting:
            return histogram_search(tree, self._rebinner.bin(cuts))
        return histogram_search(tree, self._lasting_bins(cuts), distributed=bool(shard_of(data)))

    def _lasting_bins(self, cuts: Cuts) -> BinnedData:
        """Return the data in these bins, which stay with it for later trees and trainings."""
        data, bundle = self._data, not adds_in_order(self._params)
        # There is one entry, as fits may race.
        binned_by, is_bundled, binned = data.derived.get("binned", (None, None, None))
        if binned_by is not cuts or is_bundled != bundle:
            binning = bin_batches if isinstance(data.features, Batches) else bin_dataset
            binned = binning(data, cuts, self._n_threads, bundle)
            data.derived["binned"] = cuts, bundle, binned
        return binned

    def root_bins(self) -> np.ndarray | None:
        """Return each row's bin of the first feature, if the root's sums must be made from those.

        xgboost's hist does so when no value is missing.
        """
        if not (self.cuts and self._params.tree_method == "hist" and adds_in_order(self._params)):
            return None
        binned = self._lasting_bins(self.cuts)
        features = binned.layout.features
        if features["has_missing"].any() or not isinstance(binned.bins, DenseBins):
            return None
        return binned.bins.bundles[features[0]["bundle"]]

    def _prefers_columns(self, cuts: Cuts) -> bool:
        """Say whether sorted columns are searched sooner than histograms of so many bins."""
        data = self._data
        if not isinstance(data.features, SparseRows) or not is_very_sparse(data):
            return False
        if adds_in_order(self._params):
            return False
        entries_per_cut = len(data.features.values) / max(len(cuts.values), 1)
        return not (self.count_categories() or COLUMN_ENTRIES_PER_CUT.exceeded_by(entries_per_cut))
