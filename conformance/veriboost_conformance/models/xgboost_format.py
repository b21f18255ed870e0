"""Read the document that xgboost 1.7 and later save, as JSON or UBJSON.

Whatever xgboost could read in another way is refused, or the model checked would not be the one
that predicts.
"""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from veriboost.probe import MAX_OUTPUTS

from ..errors import InputError
from .fields import Fields
from .model import BIAS_KEYS, LEAF, MOST_CATEGORIES, Model, Tree
from .xgboost_loader import load_fault

_CATEGORY_TYPES = dict(enumerate(["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"], start=9))
# xgboost reads each of an objective's parameters from one block, and ignores it in any other.
_BLOCK_OF = {
    "aft_": "aft_loss_param",
    "expectile_alpha": "expectile_loss_param",
    "huber_slope": "pseudo_huber_param",
    "lambdarank_": "lambdarank_param",
    "max_delta_step": "poisson_regression_param",
    "ndcg_exp_gain": "lambdarank_param",
    "num_class": "softmax_multiclass_param",
    "quantile_alpha": "quantile_loss_param",
    "scale_pos_weight": "reg_loss_param",
    "tweedie_variance_power": "tweedie_regression_param",
}
_NUMBER = r"-?(?:\d+(?:\.\d+)?(?:e[-+]?\d+)?|nan|inf|infinity)"
_INTERCEPT = re.compile(rf"{_NUMBER}|\[{_NUMBER}(?:, ?{_NUMBER})*\]", re.ASCII | re.IGNORECASE)


def read_document(document: Any, any_node_ids: bool = False) -> Model:
    """Return the model in a parsed file, or raise a clause that says what is wrong with it."""
    top = Fields(document, "the document")
    learner = top.child("learner")
    if "learner_train_param" in learner:
        raise InputError("it is a save_config(), which holds parameters and no trees")
    shape, attributes = learner.child("learner_model_param"), learner.child("attributes", {})
    n_features = shape.count("num_feature")
    n_classes = shape.count("num_class", "0", MAX_OUTPUTS)
    n_outputs = max(n_classes, shape.count("num_target", "1", MAX_OUTPUTS), 1)
    forest, scales = _forest(learner.child("gradient_booster"))
    trees = _trees(forest, scales, n_features, n_outputs)
    if not any_node_ids:
        _check_siblings(trees)
    n_parallel = max(forest.child("gbtree_model_param").count("num_parallel_tree", "1"), 1)
    objective = learner.child("objective")
    types = _per_feature(learner, "feature_types", n_features)
    categorical = {feature for feature, kind in enumerate(types) if kind == "c"}
    categorical.update(int(tree.feature[node]) for tree in trees for node in tree.categories)
    version = tuple(top.integers("version", default=[]).tolist())
    has_vectors = any(tree.vectors is not None for tree in trees)
    stopped_early = "best_iteration" in attributes
    stored = {**_objective_params(objective), "num_parallel_tree": n_parallel}
    if trees and trees[-1].vectors is not None:
        stored["multi_strategy"] = "multi_output_tree"
    if learner.child("gradient_booster").text("name") == "dart":
        stored["booster"] = "dart"
    if version >= (3, 5):  # Poisson no longer has it, and a file keeps it only for older readers
        stored.pop("max_delta_step", None)
    return Model(
        trees=trees,
        round_starts=_round_starts(
            forest, len(trees), n_parallel * (1 if has_vectors else n_outputs)
        ),
        objective=objective.text("name"),
        intercept=_intercept(shape, n_outputs),
        n_features=n_features,
        version=version,
        declared_dialect=attributes.text("veriboost_dialect", "") or None,
        intercept_was_given=shape.text("boost_from_average", "1") == "0",
        best_iteration=attributes.count("best_iteration") if stopped_early else None,
        best_score=attributes.text("best_score", "") or None,
        feature_names=_per_feature(learner, "feature_names", n_features),
        categorical=frozenset(categorical),
        category_names=_category_names(forest.child("cats", {})),
        stored_params=stored,
        weighs_trees=scales is not None and len(scales) > 0,
        position_biases=tuple(objective.reals(key) for key in BIAS_KEYS if key in objective),
        declared_missing=_missing_marker(attributes),
        load_fault=None if has_vectors and version < (3, 2) else load_fault(top, forest, version),
    )


def _forest(booster: Fields) -> tuple[Fields, np.ndarray | None]:
    """Return the object that holds the trees, and DART's weights from any of their places."""
    name = booster.text("name")
    if name not in ("gbtree", "dart"):
        raise InputError(f"its booster is {name!r}, and only tree boosters are supported")
    places = [booster, booster.child("gbtree")] if name == "dart" else [booster]
    forest = places[-1].child("model")
    scales = [place.reals("weight_drop") for place in (*places, forest) if "weight_drop" in place]
    if not all(np.array_equal(other, scales[0]) for other in scales[1:]):
        raise InputError("it has two lists of DART weights, which differ")
    return forest, scales[0] if scales else None


def _missing_marker(attributes: Fields) -> float | None:
    """Return the marker that the engine's estimators save, as those of xgboost 1.7 did."""
    try:
        marker = dict(json.loads(attributes.text("scikit_learn", "") or "{}")).get("missing")
        return None if marker is None or np.isnan(float(marker)) else float(marker)
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise attributes.fault("scikit_learn", "is damaged") from None


def _trees(
    forest: Fields, scales: np.ndarray | None, n_features: int, n_outputs: int
) -> list[Tree]:
    entries = forest.items("trees")
    declared = forest.child("gbtree_model_param").count("num_trees")
    if declared != len(entries):
        raise InputError(f"it declares {declared} trees but holds {len(entries)}")
    outputs = forest.integers("tree_info", len(entries))
    if ((outputs < 0) | (outputs >= n_outputs)).any():
        raise forest.fault("tree_info", f"names an output beyond the model's {n_outputs}")
    if scales is None:
        scales = np.ones(len(entries))
    if len(scales) != len(entries):
        raise InputError(f"it has {len(scales)} DART weights for {len(entries)} trees")
    trees = []
    for index, entry in enumerate(entries):
        fields = Fields(entry, place := f"tree {index}")
        # Older releases place a tree by its id, newer ones refuse an id out of order.
        if isinstance(stated := fields.get("id", index), np.ndarray) or stated != index:
            raise fields.fault("id", f"is not {index}")
        tree = _tree(fields, int(outputs[index]), float(scales[index]), n_outputs)
        tree.check_links(place, n_features)
        if len(tree.nodes) < len(tree.left):
            tree = replace(tree, depth_before_pruning=_depth_of_all_nodes(fields, len(tree.left)))
        trees.append(tree)
    return trees


def _check_siblings(trees: list[Tree]) -> None:
    """xgboost predicts with left + 1, so otherwise it would not walk the tree that we check."""
    for index, tree in enumerate(trees):
        for node in tree.splits[tree.right[tree.splits] != tree.left[tree.splits] + 1]:
            raise InputError(
                f"tree {index}, node {node} has children whose ids are not consecutive"
            )


def _tree(fields: Fields, output: int, scale: float, n_outputs: int) -> Tree:
    sizes = Fields(fields.get("tree_param"), f"'tree_param' of {fields.place}")
    size, width = sizes.count("num_nodes"), sizes.count("size_leaf_vector", "1")
    if width > 1 and (width, output) != (n_outputs, 0):
        raise InputError(f"{fields.place} has leaves of {width} values for {n_outputs} outputs")
    if size == 0:
        raise InputError(f"{fields.place} has no nodes")
    conditions = fields.reals("split_conditions", size)
    vectors, weights = _vectors(fields, size, width) if width > 1 else (None, None)

    def statistic(key: str) -> np.ndarray:  # before 3.2 a vector tree has none
        return fields.reals(key, size) if width <= 1 or key in fields else np.full(size, np.nan)

    return Tree(
        left=fields.integers("left_children", size),
        right=fields.integers("right_children", size),
        feature=fields.integers("split_indices", size),
        threshold=conditions,
        default_left=fields.flags("default_left", size),
        value=conditions.copy() if vectors is None else vectors[:, 0],
        gain=statistic("loss_changes"),
        cover=statistic("sum_hessian"),
        weight=statistic("base_weights") if vectors is None else None,
        vectors=vectors,
        weight_vectors=weights,
        categories=_category_sets(fields, size),
        output=output,
        scale=scale,
    )


def _vectors(fields: Fields, size: int, width: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the leaves' values and the nodes' weights, each by node and output.

    From 3.2, a leaf's right child is its row in `leaf_weights`.
    """
    if "leaf_weights" not in fields:
        weights = fields.reals("base_weights", size * width).reshape(size, width)
        return weights, weights
    weights = fields.reals("base_weights")
    if len(weights) not in range(size, size * width + 1, size):
        raise fields.fault("base_weights", f"does not have 1 to {width} entries for each node")
    is_leaf, values = fields.integers("left_children", size) == LEAF, np.zeros((size, width))
    table = fields.reals("leaf_weights", int(is_leaf.sum()) * width).reshape(-1, width)
    rows = fields.integers("right_children", size)[is_leaf]
    if ((rows < 0) | (rows >= len(table))).any():
        raise fields.fault("right_children", "names a row that 'leaf_weights' lacks")
    values[is_leaf] = table[rows]
    return values, weights.reshape(size, -1)


def _depth_of_all_nodes(fields: Fields, size: int) -> int | None:
    """Return the depth with pruned nodes, which are cut from their parent but still name it.

    A writer that leaves them blank, as the reference does, gives some node over two children.
    """
    parents, depths = fields.integers("parents", size).tolist(), list[int]()
    if max(Counter(parents[1:]).values()) > 2:
        return None
    for node, parent in enumerate(parents):
        depths.append(depths[parent] + 1 if 0 <= parent < node else 0)
    return max(depths)


def _category_sets(fields: Fields, size: int) -> dict[int, tuple[int, ...]]:
    if "split_type" not in fields:
        return {}
    marked = fields.flags("split_type", size) & (fields.integers("left_children") >= 0)
    if not marked.any():
        return {}
    nodes = fields.integers("categories_nodes").tolist()
    if nodes != sorted(set(nodes)):
        raise fields.fault("categories_nodes", "does not rise")
    starts = fields.integers("categories_segments", len(nodes)).tolist()
    lengths = fields.integers("categories_sizes", len(nodes)).tolist()
    codes = fields.integers("categories")
    if ((codes < 0) | (codes >= MOST_CATEGORIES)).any():
        raise fields.fault("categories", "holds a code that is negative or too large")
    spans = dict(zip(nodes, zip(starts, lengths, strict=True), strict=True))
    sets = {}
    for node in np.flatnonzero(marked).tolist():
        start, length = spans.get(node, (-1, 0))
        if not 0 <= start <= start + length <= len(codes):
            raise InputError(f"{fields.place}, node {node} has lost its set of categories")
        sets[node] = tuple(np.unique(codes[start : start + length]).tolist())
    return sets


def _round_starts(forest: Fields, n_trees: int, trees_per_round: int) -> list[int]:
    usual = [*range(0, n_trees, trees_per_round), n_trees]
    starts = forest.integers("iteration_indptr", default=usual).tolist()
    if starts[:1] != [0] or starts[-1] != n_trees or starts != sorted(starts):
        raise forest.fault("iteration_indptr", f"does not rise from 0 to {n_trees}")
    return starts


def _intercept(shape: Fields, n_outputs: int) -> np.ndarray:
    """Read "5E-1", or "[5E-1,...]" as releases from 3.1 write it."""
    text = shape.text("base_score")
    if not _INTERCEPT.fullmatch(text):
        raise shape.fault("base_score", "is not a number or a list of numbers")
    values = np.array([float(entry) for entry in text.strip("[]").split(",")])
    if len(values) not in (1, n_outputs):
        raise shape.fault("base_score", f"has {len(values)} entries for {n_outputs} outputs")
    with np.errstate(over="ignore"):
        return np.resize(values.astype(np.float32), n_outputs).astype(np.float64)


def _per_feature(learner: Fields, key: str, n_features: int) -> list[str]:
    values = learner.items(key, [])
    if len(values) not in (0, n_features) or not all(isinstance(v, str) for v in values):
        raise learner.fault(key, f"is not a list of {n_features} texts")
    return values


def _objective_params(objective: Fields) -> dict[str, str]:
    blocks = [(start, objective.child(name, {})) for start, name in _BLOCK_OF.items()]
    return {
        k: block.text(k) for start, block in blocks for k in block.content if k.startswith(start)
    }


def _category_names(container: Fields) -> dict[int, list[Any]]:
    names: dict[int, list[Any]] = {}
    entries = container.items("enc", [])
    for feature, entry in enumerate(entries):
        fields = Fields(entry, f"the categories of feature {feature}")
        values = fields.integers("utf8_bytes" if "utf8_bytes" in fields else "values")  # since 3.5
        offsets = fields.integers("offsets", default=[]).tolist()
        if offsets:
            if offsets != sorted(offsets) or offsets[0] != 0 or offsets[-1] > len(values):
                raise fields.fault("offsets", "does not rise from 0 within the names")
            text = values.astype(np.uint8).tobytes()
            # 3.2 can cut a name short in the middle of a character.
            names[feature] = [text[a:b].decode(errors="replace") for a, b in pairwise(offsets)]
        elif values.size:
            names[feature] = values.astype(_category_type(fields)).tolist()
    if names:
        _check_lookup(container, [names.get(feature, []) for feature in range(len(entries))])
    return names


def _category_type(fields: Fields) -> str:
    """Return the categories' dtype. UBJSON stores unsigned ones as signed numbers of those bits."""
    code = fields.get("type", 15)
    if not isinstance(code, int) or code not in _CATEGORY_TYPES:
        raise fields.fault("type", "is no type of whole numbers")
    return _CATEGORY_TYPES[code]


def _check_lookup(container: Fields, names: list[list[Any]]) -> None:
    """Check the two arrays through which xgboost finds a category's code."""
    starts = np.cumsum([0, *map(len, names)])
    if not np.array_equal(container.integers("feature_segments"), starts):
        raise container.fault("feature_segments", "does not match the numbers of categories")
    order = container.integers("sorted_idx", int(starts[-1]))
    for own, codes in zip(names, np.split(order, starts[1:-1]), strict=True):
        if sorted(codes) != list(range(len(own))) or not _rises([own[code] for code in codes]):
            raise container.fault("sorted_idx", "does not put the categories in order")


def _rises(names: list[Any]) -> bool:
    """Say whether the ASCII names are in order. That of others depends on the platform."""
    plain = [name for name in names if str(name).isascii()]
    return plain == sorted(plain)
