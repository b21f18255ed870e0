"""Read LightGBM's text format. Splits keep their numbers as node ids, and the leaves follow."""

import re

import numpy as np
from veriboost.probe import MAX_OUTPUTS

from ..errors import InputError
from .fields import Fields
from .model import LEAF, Model, Tree

# The bits of `decision_type`.
CATEGORICAL, DEFAULT_LEFT, ZERO_IS_MISSING, NAN_IS_MISSING = 1, 2, 4, 8
STANDS_FOR_INFINITY = 1e300


def looks_like(start: str) -> bool:
    return start.split()[:1] == ["tree"]


def read_text(text: str) -> Model:
    """Return the model in a file's text, or raise a clause that says what is wrong with it."""
    body, _, tail = text.replace("\r\n", "\n").partition("\nend of trees\n")
    if "\nend of parameters" not in tail:
        raise InputError("it is cut short, or lacks LightGBM's list of parameters")
    head, *blocks = body.split("\nTree=")
    top = _fields(head, "the header")
    n_features = top.count("max_feature_idx") + 1
    n_outputs = top.count("num_tree_per_iteration", most=MAX_OUTPUTS)
    if not blocks or not n_outputs or len(blocks) % n_outputs:
        raise InputError(f"its {len(blocks)} trees do not make up rounds of {n_outputs}")
    names = top.text("feature_names").split(" ")
    if len(names) != n_features:
        raise top.fault("feature_names", f"is not a list of {n_features} names")
    trees = [_fields(block, f"tree {index}") for index, block in enumerate(blocks)]
    return Model(
        trees=[_tree(fields, i % n_outputs, n_features) for i, fields in enumerate(trees)],
        round_starts=list(range(0, len(trees) + 1, n_outputs)),
        objective=_objective(top, n_outputs),
        intercept=np.zeros(n_outputs),  # it is in the leaves of the first round
        n_features=n_features,
        library="LightGBM",
        equal_goes_left=True,
        feature_names=[] if names == [f"Column_{i}" for i in range(n_features)] else names,
        stored_params=dict(re.findall(r"^\[(\w+): (.*)\]$", tail, re.MULTILINE)),
        rates=tuple(_numbers(fields, "shrinkage", 1)[0] for fields in trees),
    )


def _fields(block: str, place: str) -> Fields:
    pairs = [line.partition("=")[::2] for line in block.split("\n") if line]
    if len(dict(pairs)) < len(pairs):
        raise InputError(f"{place} has a field twice")
    return Fields(dict(pairs), place)


def _objective(top: Fields, n_outputs: int) -> str:
    if "average_output" in top:
        raise InputError("it is a random forest, and only LightGBM's boosting is supported")
    name = top.text("objective", "custom")
    known = {"regression": "reg:squarederror", "binary sigmoid:1": "binary:logistic"}
    if n_outputs > 1:
        known = {f"multiclass num_class:{n_outputs}": "multi:softprob"}
    return known.get(name, repr(name))


def _numbers(fields: Fields, key: str, length: int, dtype: type = np.float64) -> np.ndarray:
    try:
        values: np.ndarray = np.array(fields.text(key).split(), dtype)
    except (ValueError, OverflowError):
        raise fields.fault(key, "is missing, or not a list of numbers") from None
    return fields.of_length(key, values, length)


def _tree(fields: Fields, output: int, n_features: int) -> Tree:
    n_leaves = fields.count("num_leaves")
    leaf_values = _numbers(fields, "leaf_value", max(n_leaves, 1))
    n_splits = len(leaf_values) - 1

    def of_splits(key: str, dtype: type = np.float64) -> np.ndarray:
        return np.append(_numbers(fields, key, n_splits, dtype), np.zeros(n_splits + 1, dtype))

    def of_nodes(key: str) -> np.ndarray:
        if not n_splits:  # releases differ in what they write for a lone root
            return np.zeros(1)
        splits = _numbers(fields, f"internal_{key}", n_splits)
        return np.append(splits, _numbers(fields, f"leaf_{key}", n_leaves))

    def children(key: str) -> np.ndarray:
        ids = _numbers(fields, key, n_splits, np.int32).astype(np.int64)
        return np.append(np.where(ids < 0, n_splits + ~ids, ids), np.full(n_splits + 1, LEAF))

    decisions, threshold = of_splits("decision_type", np.int64), of_splits("threshold")
    _refuse_other_kinds(fields, decisions)
    tree = Tree(
        left=children("left_child"),
        right=children("right_child"),
        feature=of_splits("split_feature", np.int64),
        threshold=np.where(threshold >= STANDS_FOR_INFINITY, np.inf, threshold),
        # Where training saw no missing value, one is read as 0.
        default_left=np.where(
            decisions & NAN_IS_MISSING, decisions & DEFAULT_LEFT != 0, threshold >= 0
        ),
        value=np.append(np.zeros(n_splits), leaf_values),
        gain=of_splits("split_gain"),
        cover=of_nodes("weight"),
        counts=of_nodes("count") if n_splits else None,
        output=output,
    )
    tree.check_links(fields.place, n_features)
    return tree


def _refuse_other_kinds(fields: Fields, decisions: np.ndarray) -> None:
    kinds = {
        "linear leaves": fields.text("is_linear", "0") != "0",
        "categorical splits": (decisions & CATEGORICAL).any(),
        "zeros as missing values": (decisions & ZERO_IS_MISSING).any(),
    }
    for kind in filter(kinds.get, kinds):
        raise InputError(f"{fields.place} has {kind}, which are not supported for LightGBM")
