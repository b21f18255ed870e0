"""A model's nodes as a pandas frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from veriboost.model.batches import boundaries
from veriboost.model.digits import as_shown_in_files
from veriboost.model.schema import Schema
from veriboost.model.tree import AnyTree
from veriboost.model.walking import Listing, listings

_COLUMNS = {
    "Tree": "Int64",
    "Target": "Int64",
    "Node": "Int64",
    "ID": "string",
    "Feature": "string",
    "Split": "Float64",
    "Yes": "string",
    "No": "string",
    "Missing": "string",
    "Gain": "Float64",
    "Cover": "Float64",
    "Category": "object",
}
_ABSENT = -1


def node_table(trees: Sequence[AnyTree], schema: Schema) -> Any:
    import pandas as pd

    frames = [pd.DataFrame(_columns(listing), copy=False) for listing in listings(trees, schema)]
    if not frames:
        return pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in _COLUMNS.items()})
    return pd.concat(frames, ignore_index=True)


def _columns(listing: Listing) -> dict[str, Any]:
    """A vector leaf has a row for each target, and the splits above it belong to none."""
    import pandas as pd

    batch, splits, leaves = listing.batch, listing.splits, listing.leaves
    n_rows = np.zeros(len(batch.nodes), np.int64)
    n_rows[splits.places], n_rows[leaves.places] = 1, batch.leaf_size
    first_rows = boundaries(n_rows)
    split_rows = first_rows[splits.places]
    leaf_rows = first_rows[leaves.places, None] + np.arange(batch.leaf_size)
    places = np.arange(len(n_rows)).repeat(n_rows)
    nodes, trees = places - batch.roots[places], batch.starts.searchsorted(places, "right") - 1

    def merged(of_splits: Any, of_leaves: Any, dtype: type = np.int64) -> np.ndarray:
        column: np.ndarray = np.empty(len(places), dtype)
        column[split_rows], column[leaf_rows] = of_splits, of_leaves
        return column

    def child(ids: np.ndarray) -> Any:
        rows = first_rows[splits.places - splits.ids + ids]
        return names.take(merged(rows, _ABSENT), allow_fill=True)

    def decimals(of_splits: Any, of_leaves: Any) -> Any:
        return pd.array(as_shown_in_files(merged(of_splits, of_leaves, np.float32)), "Float64")

    if batch.has_vector_leaves:
        targets = merged(_ABSENT, np.arange(batch.leaf_size))
    else:
        targets = np.array([tree.output for tree in batch.trees], np.int64)[trees]
    names = pd.array(_node_names(batch.positions, trees, nodes), "string")
    features = pd.array([*splits.names, "Leaf"], "string")
    has_threshold = ~(splits.categorical | splits.indicator)
    sets = np.full(len(places), None)
    sets[split_rows[splits.categorical]] = np.fromiter(splits.category_sets, object)
    return {
        "Tree": pd.array(batch.positions.start + trees, "Int64"),
        "Target": pd.arrays.IntegerArray(targets, targets == _ABSENT),
        "Node": pd.array(nodes, "Int64"),
        "ID": names,
        "Feature": features.take(merged(splits.name_indices, len(splits.names))),
        "Split": decimals(np.where(has_threshold, splits.thresholds, np.nan), np.nan),
        "Yes": child(splits.yes),
        "No": child(splits.no),
        "Missing": child(splits.missing),
        "Gain": decimals(splits.gains, leaves.values),
        "Cover": decimals(splits.covers, leaves.covers[:, None]),
        "Category": pd.Series(sets, dtype=object),
    }


def _node_names(positions: range, trees: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    prefixes = np.array([f"{position}-" for position in positions], object)
    return prefixes[trees] + np.array(list(map(str, range(nodes.max() + 1))), object)[nodes]
