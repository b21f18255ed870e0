"""Typed access to the same key of many trees at once."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from veriboost.model.files.columns import Arrays, StoredArrays, StoredObjects, into_runs
from veriboost.model.files.fields import Fields, to_float32
from veriboost.settings.errors import XGBoostError
from veriboost.settings.values import Reader


@dataclass
class TreeFields:
    """Some trees of a document, which have the same keys.

    Whatever is unusual about a key is left to `Fields`, which reads it tree by tree and names the
    fault.
    """

    columns: dict[str, Any]  # as in a Run
    first: int  # the position in the model of the columns' first tree
    rows: np.ndarray  # of the columns, for the chosen trees

    def __contains__(self, key: str) -> bool:
        return key in self.columns

    def __getitem__(self, chosen: Any) -> "TreeFields":
        return replace(self, rows=self.rows[chosen])

    @property
    def positions(self) -> np.ndarray:
        return self.first + self.rows

    def tree(self, index: int) -> Fields:
        row = self.rows[index]
        content = {key: column[row] for key, column in self.columns.items()}
        return Fields(content, f"tree {self.first + row}")

    def refuse_trees(self, wrong: np.ndarray, problem: str) -> None:
        if wrong.any():
            raise self.tree(int(wrong.argmax())).fault(problem)

    def refuse_nodes(self, sizes: np.ndarray, wrong: np.ndarray, problem: str) -> None:
        """Raise for the first wrong node. The problem may use {size}, that of the node's tree."""
        if wrong.any():
            place = wrong.argmax()
            index = int(sizes.cumsum().searchsorted(place, "right"))
            node = place - sizes[:index].sum()
            raise self.tree(index).fault(f"node {node} {problem.format(size=sizes[index])}")

    def values(self, key: str, kind: type) -> list[Any]:
        if key in self and set(map(type, items := self._items(key))) == {kind}:
            return items
        return [tree.get(key, kind) for tree in self._trees()]

    def parameters(self, key: str, read: Reader, *default: str) -> np.ndarray:
        """A whole number from each tree's `tree_param`."""
        blocks = self.values("tree_param", dict)
        with suppress(XGBoostError):
            texts = [block.get(key, *default) for block in blocks]
            if set(map(type, texts)) == {str}:
                numbers = {text: read(key, text) for text in set(texts)}
                return np.array([numbers[text] for text in texts])
        named = (Fields(b, f"tree {i}") for b, i in zip(blocks, self.positions, strict=True))
        return np.array([block.parameter(key, read, *default) for block in named])

    def require_integers(self, key: str, sizes: np.ndarray) -> None:
        """Check that the arrays have these sizes, if possible without reading them."""
        column = self.columns.get(key)
        if not (
            isinstance(column, StoredArrays) and np.array_equal(column.sizes[self.rows], sizes)
        ):
            self.integers(key, sizes)

    def integer_arrays(self, key: str, sizes: np.ndarray | None = None) -> Arrays:
        values, sizes = self._arrays(key, sizes, "iu", Fields.integers)
        return Arrays(values.astype(np.promote_types(values.dtype, np.int32), copy=False), sizes)

    def integers(self, key: str, sizes: np.ndarray) -> np.ndarray:
        return self.integer_arrays(key, sizes).values

    def flags(self, key: str, sizes: np.ndarray) -> np.ndarray:
        return self._arrays(key, sizes, "iu", Fields.integers).values != 0

    def float_arrays(self, key: str, sizes: np.ndarray | None = None) -> Arrays:
        values, sizes = self._arrays(key, sizes, "iuf", Fields.floats)
        return Arrays(to_float32(values), sizes)

    def floats(self, key: str, sizes: np.ndarray) -> np.ndarray:
        return self.float_arrays(key, sizes).values

    def _arrays(
        self, key: str, sizes: np.ndarray | None, kinds: str, read: Callable[..., np.ndarray]
    ) -> Arrays:
        column = self.columns.get(key)
        if isinstance(column, StoredArrays) and column.dtype.kind in kinds:
            found = column.take(self.rows)
            if sizes is None or np.array_equal(found.sizes, sizes):
                return found
        lengths = [None] * len(self.rows) if sizes is None else sizes.tolist()
        parts = [read(tree, key, n) for tree, n in zip(self._trees(), lengths, strict=True)]
        return Arrays(np.concatenate(parts), np.array(list(map(len, parts))))

    def _items(self, key: str) -> list[Any]:
        column = self.columns[key]
        return [column[row] for row in self.rows.tolist()]

    def _trees(self) -> Iterator[Fields]:
        return map(self.tree, range(len(self.rows)))


def with_the_same_keys(trees: StoredObjects | list[Any]) -> Iterator[TreeFields]:
    """Divide a document's trees wherever their keys change."""
    if isinstance(trees, list):
        objects = [Fields(tree, f"tree {position}").content for position, tree in enumerate(trees)]
        trees = StoredObjects(into_runs(objects))
    first = 0
    for length, columns in trees.runs:
        yield TreeFields(columns, first, np.arange(length))
        first += length
