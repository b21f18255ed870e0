"""The values that reach each node, and those among them that are worth trying there.

A probe is a node and a value of its feature. A row holds a probe if it reaches that node with that
value. A leaf has one probe, which any row that reaches it holds.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..auditing.rounded import FLOAT32_MAX
from ..models.model import LEAF, Model
from .forest import Forest

# Each row is built for probes of one kind, so that a wrong row says something by itself.
KINDS = ("leaf", "boundary", "missing", "zero", "large")
_MOST_OUTSIDE = 128  # categories to try at one split, besides those in its set
_MOST_UNLISTED = 4096  # categories of a feature to choose those from


class Region(NamedTuple):
    """The values of one feature that reach a node. It holds no number if `low` > `high`."""

    low: float = -FLOAT32_MAX
    high: float = FLOAT32_MAX
    has_missing: bool = True
    codes: np.ndarray | None = None  # of a categorical feature; `low` and `high` are one of them


class Paths(NamedTuple):
    """For each node, its parent and the region of the parent's feature that reaches it."""

    parent: np.ndarray  # LEAF at a root
    low: np.ndarray
    high: np.ndarray
    has_missing: np.ndarray
    is_reachable: np.ndarray


class Probes(NamedTuple):
    """Probes in the order of their nodes, and then of their values."""

    nodes: np.ndarray
    values: np.ndarray

    def where(self, chosen: np.ndarray) -> "Probes":
        return Probes(self.nodes[chosen], self.values[chosen])


def category_codes(model: Model, forest: Forest) -> dict[int, np.ndarray]:
    """Return the codes to try for each categorical feature. The last is one that it never had."""
    owners, codes = forest.feature.repeat(np.diff(forest.code_starts)), {}
    for feature in model.categorical:
        listed = np.unique(forest.codes[owners == feature])
        count = max(len(model.category_names.get(feature, [])), int(listed.max(initial=0)) + 1)
        codes[feature] = np.union1d(listed, [*range(min(count, _MOST_UNLISTED)), count])
    return codes


def find_probes(
    forest: Forest, codes: dict[int, np.ndarray], random: np.random.RandomState
) -> tuple[Paths, dict[str, Probes]]:
    """Return the way to each node, and the probes of each kind."""
    size = len(forest.left)
    bounds = np.zeros((2, size), np.float32)
    paths = Paths(np.full(size, LEAF), bounds[0], bounds[1], *np.zeros((2, size), bool))
    found: dict[str, tuple[list, list]] = {kind: ([], []) for kind in KINDS}
    splitter = _Splitter(forest, random)
    anywhere = {feature: Region(codes=own) for feature, own in codes.items()}
    waiting: list[tuple[int, dict[int, Region]]] = [(root, {}) for root in forest.roots.tolist()]
    while waiting:
        node, regions = waiting.pop()
        paths.is_reachable[node] = True
        tried: Iterator[tuple[str, list[float]]] = iter([("leaf", [0.0])])
        if (left := int(forest.left[node])) != LEAF:
            feature = int(forest.feature[node])
            region = regions.get(feature) or anywhere.get(feature) or Region()
            tried = splitter.values_to_try(node, region)
            for child, side in enumerate(splitter.sides(node, region), left):
                paths.parent[child] = node
                paths.low[child], paths.high[child], paths.has_missing[child], _ = side
                if side.low <= side.high or side.has_missing:
                    waiting.append((child, regions | {feature: side}))
        for kind, values in tried:
            found[kind][0].extend([node] * len(values))
            found[kind][1].extend(values)
    return paths, {kind: _in_order(*lists) for kind, lists in found.items()}


def _in_order(nodes: list[int], values: list[float]) -> Probes:
    probes = Probes(np.array(nodes, np.int64), np.array(values, np.float32))
    return probes.where(np.argsort(probes.nodes, kind="stable"))


class _Splitter:
    """What each split does with the region that reaches it."""

    def __init__(self, forest: Forest, random: np.random.RandomState) -> None:
        self.forest, self.random = forest, random
        at = forest.threshold.astype(np.float32)
        below, above = (np.nextafter(at, np.float32(end)) for end in (-np.inf, np.inf))
        self.around = np.column_stack([below, at, above])

    def sides(self, node: int, region: Region) -> tuple[Region, Region]:
        """Return the regions that go left and right."""
        default_left = bool(self.forest.default_left[node])
        left, right = region.has_missing and default_left, region.has_missing and not default_left
        if region.codes is not None:
            listed = self._go_right(node, region.codes)
            return self._of(region.codes[~listed], left), self._of(region.codes[listed], right)
        below, at, _ = self.around[node].tolist()
        return (
            Region(region.low, min(region.high, below), left),
            Region(max(region.low, at), region.high, right),
        )

    def values_to_try(self, node: int, region: Region) -> Iterator[tuple[str, list[float]]]:
        """Yield kinds of probe, each with its values in rising order."""
        low, high, has_missing, codes = region
        if has_missing:
            yield "missing", [np.nan]
        if codes is not None:
            is_tried = self._go_right(node, codes)
            is_tried[self.random.permutation(np.flatnonzero(~is_tried))[:_MOST_OUTSIDE]] = True
            is_tried[-1:] = True  # the unseen one, if it comes this far
            yield "boundary", codes[is_tried].tolist()
        elif low <= high:
            yield "boundary", sorted({min(max(v, low), high) for v in self.around[node].tolist()})
            yield "zero", [0.0] * (low <= 0 <= high)
            yield "large", sorted({end for end in (low, high) if abs(end) == FLOAT32_MAX})

    def _go_right(self, node: int, codes: np.ndarray) -> np.ndarray:
        forest = self.forest
        listed = forest.codes[forest.code_starts[node] : forest.code_starts[node + 1]]
        return np.isin(codes, listed, assume_unique=True) | (codes >= forest.threshold[node])

    def _of(self, codes: np.ndarray, has_missing: bool) -> Region:
        """Return a categorical region. Its one code is not the last, which may be the unseen."""
        if not len(codes):
            return Region(np.inf, -np.inf, has_missing, codes)
        code = codes[self.random.randint(max(len(codes) - 1, 1))]
        return Region(code, code, has_missing, codes)
