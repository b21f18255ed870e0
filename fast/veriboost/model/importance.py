"""How much a model relies on each feature."""

import numpy as np

from veriboost.model.ensemble import Model
from veriboost.model.tree import NO_NODE, NODE
from veriboost.settings.errors import unknown_choice

KINDS = ("weight", "gain", "cover", "total_gain", "total_cover")


def importances(model: Model, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """The features that are split on, and the float32 score of each."""
    if kind not in KINDS:
        raise unknown_choice("importance_type", kind, KINDS)
    # Joining bytes skips numpy's slow comparison of one structured type per tree.
    nodes = np.frombuffer(b"".join([tree.nodes.tobytes() for tree in model.trees]), NODE)
    splits = np.flatnonzero(nodes["left"] != NO_NODE)
    features = nodes["feature"][splits]
    counts = np.bincount(features).astype(np.float32)
    used = np.flatnonzero(counts)
    if kind == "weight":
        return used, counts[used]
    totals = np.zeros_like(counts)
    np.add.at(totals, features, nodes[kind.removeprefix("total_")][splits])
    return used, totals[used] if kind.startswith("total_") else totals[used] / counts[used]
