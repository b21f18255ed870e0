"""Make sure that a walk from a tree's root stays in its arrays and ends."""

from ..errors import InputError
from .model import LEAF, Tree


def check_links(tree: Tree, place: str, n_features: int) -> None:
    left, right, feature = tree.left.tolist(), tree.right.tolist(), tree.feature.tolist()
    seen, waiting = {0}, [0]
    while waiting:
        node = waiting.pop()
        if left[node] == LEAF:
            continue
        here = f"{place}, node {node}"
        for child in (left[node], right[node]):
            if not 0 <= child < len(left):
                raise InputError(f"{here} has child {child}, but there are {len(left)} nodes")
            if child in seen:
                raise InputError(f"{here} has child {child}, which is already in the tree")
            seen.add(child)
            waiting.append(child)
        if not 0 <= feature[node] < n_features:
            raise InputError(f"{here} splits on feature {feature[node]} of {n_features}")
