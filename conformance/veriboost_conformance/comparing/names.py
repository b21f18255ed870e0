"""Match two models' features, and their categories, by name."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..models.model import Model, Tree


def renumbering(names: Sequence[Any], known: Sequence[Any]) -> dict[int, int]:
    """Return the names' new numbers, if they take those of `known`. Unknown names come last.

    Lists that share no name, or repeat one, can only be matched by position.

    >>> renumbering(["c", "b", "d"], ["a", "b", "c"])
    {0: 2, 2: 3}
    """
    if set(names).isdisjoint(known) or any(len(set(own)) < len(own) for own in (names, known)):
        return {}
    numbers = {name: number for number, name in enumerate(dict.fromkeys([*known, *names]))}
    return {old: numbers[name] for old, name in enumerate(names) if numbers[name] != old}


def share_names(a: Model, b: Model) -> bool:
    return not set(a.feature_names).isdisjoint(b.feature_names)


def counterpart(feature: int, model: Model, other: Model) -> int | None:
    """Return the other model's number for one of this model's features, if it has it."""
    number = renumbering(model.feature_names, other.feature_names).get(feature, feature)
    return number if number < other.n_features else None


def in_terms_of(model: Model, other: Model) -> Model:
    """Return a model whose trees number their features and categories as the other's do."""
    features = renumbering(model.feature_names, other.feature_names)
    names = {features.get(old, old): own for old, own in model.category_names.items()}
    codes = {f: renumbering(own, other.category_names.get(f, [])) for f, own in names.items()}
    if not features and not any(codes.values()):
        return model
    trees = [_renumbered(tree, features, codes) for tree in model.trees]
    return replace(model, trees=trees, category_names=names)


def _renumbered(tree: Tree, features: dict[int, int], codes: dict[int, dict[int, int]]) -> Tree:
    feature = [features.get(old, old) for old in tree.feature.tolist()]
    sets = {
        node: tuple(sorted(codes.get(feature[node], {}).get(code, code) for code in members))
        for node, members in tree.categories.items()
    }
    return replace(tree, feature=np.array(feature), categories=sets)


def with_features_of_both(a: Model, b: Model) -> Model:
    """Return the first model with the second's further features, to read a file for the two."""
    if not share_names(a, b):
        return a
    names = list(dict.fromkeys(a.feature_names + b.feature_names))
    further = {f: own for f, own in in_terms_of(b, a).category_names.items() if f >= a.n_features}
    categories = {**a.category_names, **further}
    return replace(a, feature_names=names, n_features=len(names), category_names=categories)


def columns_in_words(a: Model, b: Model) -> str | None:
    """Say how two lists of named features differ, if they do."""
    if not share_names(a, b) or a.feature_names == b.feature_names:
        return None
    clauses = []
    for owner, own, other in (("first", a, b), ("second", b, a)):
        known = set(other.feature_names)
        if further := [name for name in own.feature_names if name not in known]:
            rest = f" and {len(further) - 3:,} more" if len(further) > 3 else ""
            clauses.append(f"only the {owner} has {', '.join(map(repr, further[:3]))}{rest}")
    shared = set(a.feature_names) & set(b.feature_names)
    one, other_order = ([name for name in m.feature_names if name in shared] for m in (a, b))
    if not clauses:
        return "The two models have the same columns in another order."
    clauses += ["those that they share are in another order"] * (one != other_order)
    return f"The two models have other columns: {', and '.join(clauses)}."
