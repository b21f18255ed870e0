"""A model's nodes as a pandas frame."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from veriboost.model.ensemble import AnyTree, VectorTree
from veriboost.model.schema import Schema
from veriboost.model.walking import Leaf, walk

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


def node_table(trees: Sequence[AnyTree], schema: Schema) -> Any:
    import pandas as pd

    rows = [row for index, tree in enumerate(trees) for row in _rows(index, tree, schema)]
    columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=False))
    table = {}
    for name, dtype in _COLUMNS.items():
        values: Any = columns.get(name, ())
        if dtype == "Float64":  # the float32's shortest digits, as a model file shows them
            values = np.array(values, np.float32).astype(str).astype(np.float64)
        table[name] = pd.Series(values, dtype=dtype)
    return pd.DataFrame(table)


def _rows(index: int, tree: AnyTree, schema: Schema) -> Iterator[tuple[Any, ...]]:
    """A vector leaf has a row for each target, and the splits above it belong to none."""
    target = None if isinstance(tree, VectorTree) else tree.output
    for node in sorted(walk(tree, schema), key=lambda node: node.id):
        place = node.id, f"{index}-{node.id}"
        if isinstance(node, Leaf):
            values = (
                enumerate(node.value) if isinstance(node.value, list) else [(target, node.value)]
            )
            for output, value in values:
                yield index, output, *place, "Leaf", *[None] * 4, value, node.cover, None
            continue
        codes = node.condition if isinstance(node.condition, list) else None
        threshold = node.threshold if isinstance(node.condition, int | float) else None
        children = [f"{index}-{child}" for child in (node.yes, node.no, node.missing)]
        yield index, target, *place, node.name, threshold, *children, node.gain, node.cover, codes
