"""Find where two models part. Numbers are compared as float32, with no tolerance."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..models.model import BIAS_KEYS, LEAF, Model, Tree, number
from ..report import Finding
from .names import in_terms_of

NUMBERS = ("cover", "gain", "leaf")  # the fields that rounding can change

# The fields that a message quotes by value. For the others it describes the whole node.
_SUBJECTS = {"cover": "cover", "gain": "gain", "leaf": "leaf value"}
_SUBJECTS |= {"output": "tree's output", "scale": "tree's DART weight"}
_SUBJECTS |= {"width": "number of values in a leaf"}


@dataclass(frozen=True)
class NodeDifference:
    """The first node at which two trees differ; each tree has its own id for it."""

    tree: int
    node_a: int
    node_b: int
    field: str


def model_differences(a: Model, b: Model) -> Iterator[Finding]:
    """Yield what differs outside the nodes."""
    facts = [
        ("objective", "the objective", a.objective, b.objective),
        ("features", "the number of features", a.n_features, b.n_features),
        ("outputs", "the number of outputs", a.n_outputs, b.n_outputs),
        ("trees", "the number of trees", len(a.trees), len(b.trees)),
        ("comparison", "whether equal values go left", a.equal_goes_left, b.equal_goes_left),
        ("file", "what keeps xgboost from loading the file", a.load_fault, b.load_fault),
    ]
    if len(a.trees) == len(b.trees):
        facts += _round_facts(a, b)
    if a.n_outputs == b.n_outputs:
        for output in np.flatnonzero(_unequal(a.intercept, b.intercept))[:1]:
            subject = "the intercept" + (f" of output {output}" if a.n_outputs > 1 else "")
            facts.append(("intercept", subject, a.intercept[output], b.intercept[output]))
    # The nodes are compared by name, but the order decides how a model reads an array.
    names = zip(a.feature_names, b.feature_names, strict=False)
    for feature in [feature for feature, (one, other) in enumerate(names) if one != other][:1]:
        labels = a.feature_names[feature], b.feature_names[feature]
        facts.append(("names", f"the name of feature {feature}", *labels))
    theirs = in_terms_of(replace(b, trees=[]), a).category_names
    for feature in sorted(a.category_names.keys() & theirs.keys()):
        subject = f"the list of categories of {a.feature_label(feature)}"
        facts.append(("categories", subject, a.category_names[feature], theirs[feature]))
    for check, subject, first, second in facts:
        if first != second:
            yield Finding(check, _contrast(subject, first, second), None, None, first, second)


def bias_differences(a: Model, b: Model) -> Iterator[Finding]:
    """Yield the first position bias that differs, if both models have them."""
    for key, one, other in zip(BIAS_KEYS, a.position_biases, b.position_biases, strict=False):
        if len(one) != len(other):
            subject, values = f"the number of biases {key}", (len(one), len(other))
        elif len(places := np.flatnonzero(_unequal(one, other))):
            subject = f"the bias {key} of position {places[0]}"
            values = one[places[0]].item(), other[places[0]].item()
        else:
            continue
        yield Finding("position_bias", _contrast(subject, *values), None, None, *values)
        return


def _round_facts(a: Model, b: Model) -> list[tuple[str, str, int, int]]:
    """Return where the rounds differ, as the same trees then predict otherwise."""
    for index, starts in enumerate(zip(a.round_starts, b.round_starts, strict=False)):
        if starts[0] != starts[1]:
            return [("rounds", f"the first tree of round {index}", *starts)]
    subject = "the number of rounds that an estimator predicts with"
    return [("best_iteration", subject, a.n_rounds_used, b.n_rounds_used)]


def one_sided_names(a: Model, b: Model) -> Iterator[str]:
    """Yield notes on names that only one model has, which decide how it reads a data frame."""
    kinds = {
        "features": (a.feature_names, b.feature_names),
        "categories": (a.category_names, b.category_names),
    }
    for kind, (first, second) in kinds.items():
        if bool(first) != bool(second):
            owner = "first" if first else "second"
            yield f"The names of the {kind}: only the {owner} model has any."


def first_difference(
    a: Model, b: Model, *, ignored: Collection[str] = ()
) -> tuple[NodeDifference | None, list[int]]:
    """Walk two models' trees level by level. Also return the nodes compared in each tree.

    DART's weights come last, since every later round has a part in them.
    """
    compared: list[int] = []
    for index, (one, other) in enumerate(zip(a.trees, in_terms_of(b, a).trees, strict=False)):
        # Until they differ, the trees have one shape, so their nodes pair up.
        count = min(len(one.nodes), len(other.nodes))
        unequal = _unequal_fields(one, one.nodes[:count], other, other.nodes[:count])
        unequal = {field: mask for field, mask in unequal.items() if field not in ignored}
        for at in np.flatnonzero(np.any(list(unequal.values()), axis=0))[:1].tolist():
            field = next(name for name, mask in unequal.items() if mask[at])
            nodes = int(one.nodes[at]), int(other.nodes[at])
            return NodeDifference(index, *nodes, field), [*compared, at + 1]
        compared.append(count)
    for index in np.flatnonzero(_unequal(*(m.scales[: len(compared)] for m in (a, b))))[
        :1
    ].tolist():
        return NodeDifference(index, 0, 0, "scale"), compared
    return None, compared


def describe(difference: NodeDifference, a: Model, b: Model) -> Finding:
    """Return a difference as a finding, with the two models' values."""
    index, field, remark = difference.tree, difference.field, ""
    sides = (a, a.trees[index], difference.node_a), (b, b.trees[index], difference.node_b)
    nodes = [model.describe_node(tree, node) for model, tree, node in sides]
    if field in ("shape", "categories"):
        values: list[Any] = nodes
    elif field in ("output", "scale"):
        values = [getattr(tree, field) for _, tree, _ in sides]
    elif field == "width":
        values = [len(tree.components) for _, tree, _ in sides]
    elif field == "leaf" and a.trees[index].vectors is not None:
        vectors = [tree.values[node] for _, tree, node in sides]
        output = int(_unequal(*vectors).argmax())
        values, remark = [vector[output].item() for vector in vectors], f" of output {output}"
    else:
        values = [tree.stored(field)[node].item() for _, tree, node in sides]
    if field in _SUBJECTS:
        message = _contrast(f"the {_SUBJECTS[field]}{remark}", *values)
    else:
        message = _contrast("the node" if field == "shape" else "the split", *nodes)
    return Finding(field, message, index, difference.node_a, *values)


def _unequal_fields(a: Tree, i: np.ndarray, b: Tree, j: np.ndarray) -> dict[str, np.ndarray]:
    """For paired nodes, which differ in each field, the most telling field first."""
    split, same_width = a.left[i] != LEAF, len(a.components) == len(b.components)
    numeric, other_sets = split, np.zeros_like(split)
    if a.categories or b.categories:
        sets = [(a.categories.get(m), b.categories.get(n)) for m, n in zip(i, j, strict=True)]
        numeric = split & np.array([first is None for first, _ in sets])
        other_sets = np.array([first != second for first, second in sets])
    return {
        "output": np.full(len(i), a.output != b.output),
        "width": np.full(len(i), not same_width),
        "shape": split != (b.left[j] != LEAF),
        "feature": split & (a.feature[i] != b.feature[j]),
        "categories": other_sets,
        "threshold": numeric & _unequal(a.threshold[i], b.threshold[j]),
        "default_left": split & (a.default_left[i] != b.default_left[j]),
        "cover": _unequal(a.cover[i], b.cover[j]),
        "gain": split & _unequal(a.gain[i], b.gain[j]),
        "leaf": ~split & _unequal(a.values[i], b.values[j]).any(axis=1) if same_width else split,
    }


def _unequal(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    with np.errstate(over="ignore"):
        return (a.astype(np.float32) != b.astype(np.float32)) & ~(np.isnan(a) & np.isnan(b))


def _contrast(subject: str, first: object, second: object) -> str:
    first, second = (number(v) if isinstance(v, float) else v for v in (first, second))
    return f"{subject} is {first} in the first model and {second} in the second"
