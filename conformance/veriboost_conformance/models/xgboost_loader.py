"""What xgboost's own loader demands of a model file, beyond what the harness needs to read it.

A file that xgboost cannot load predicts nothing, so it must not pass. These rules were found by
removing and mistyping each field in turn, under xgboost 3.2 and 3.5.
"""

import re
from typing import Any

import numpy as np

from ..errors import InputError
from .fields import Fields
from .model import BIAS_KEYS

_DELETED = 2**32 - 1
_WHOLE = ("left_children", "right_children", "parents", "split_indices")
_REAL = ("split_conditions", "loss_changes", "sum_hessian", "base_weights")
_CATEGORY_SETS = ("categories", "categories_nodes", "categories_segments", "categories_sizes")
_NUMBERS = re.compile(r"[-+\[\](), .\deE]+|true|false", re.ASCII)
_WORDS = ("aft_loss_distribution", "lambdarank_pair_method")  # every other parameter is a number
# The block that an objective cannot do without, and the keys that it must have.
_NEEDED_BLOCKS = {
    "multi:softmax": ("softmax_multiclass_param", "num_class"),
    "multi:softprob": ("softmax_multiclass_param", "num_class"),
    "reg:expectileerror": ("expectile_loss_param", "expectile_alpha"),
    "reg:quantileerror": ("quantile_loss_param", "quantile_alpha"),
    "reg:tweedie": ("tweedie_regression_param",),
    "survival:aft": ("aft_loss_param",),
}


def load_fault(top: Fields, forest: Fields, version: tuple[int, ...]) -> str | None:
    """Return why xgboost would refuse a document that the harness has read, if it would."""
    try:
        if "version" in top:
            _check_types(top, int, "version")
            top.integers("version", 3)
        _check_learner(top.child("learner"), version)
        if "cats" in forest:
            _check_category_names(forest.child("cats"), version)
        _check_parameters(forest.child("gbtree_model_param"))
        _check_positive(forest.child("gbtree_model_param"), "num_parallel_tree")
        _check_types(forest, int, "tree_info", *{"iteration_indptr"} & forest.content.keys())
        for index, tree in enumerate(forest.items("trees")):
            _check_tree(Fields(tree, f"tree {index}"))
    except InputError as fault:
        return str(fault)
    return None


def _check_learner(learner: Fields, version: tuple[int, ...]) -> None:
    attributes, shape = learner.child("attributes"), learner.child("learner_model_param")
    for key in attributes.content:
        attributes.text(key)
    _check_parameters(shape, "num_class")
    shape.count("boost_from_average", "1")
    _check_positive(shape, "num_target")
    if min(shape.count("num_class"), shape.count("num_target", "1")) > 1:
        raise shape.fault("num_target", "is above 1 in a model of several classes")
    objective = learner.child("objective")
    if needed := _NEEDED_BLOCKS.get(objective.text("name")):
        _check_parameters(block := objective.child(needed[0]), *needed[1:])
        if "num_class" in needed and block.count("num_class") != shape.count("num_class"):
            raise block.fault("num_class", "is not the model's")
    if objective.text("name") == "count:poisson" and version < (3, 5):
        objective.child("poisson_regression_param")
    _check_types(objective, float, *objective.content.keys() & BIAS_KEYS)
    for key in objective.content:
        if str(key).endswith("_param"):
            _check_parameters(objective.child(key))


def _check_parameters(block: Fields, *needed: str) -> None:
    for key in (*needed, *block.content):
        if key not in _WORDS and key != "base_score" and not _NUMBERS.fullmatch(block.text(key)):
            raise block.fault(key, "is not a number")


def _check_positive(block: Fields, key: str) -> None:
    if not block.count(key, "1"):
        raise block.fault(key, "is 0")


def _check_category_names(container: Fields, version: tuple[int, ...]) -> None:
    container.items("enc")
    _check_types(container, int, "feature_segments", "sorted_idx")
    for feature, entry in enumerate(container.items("enc")):
        names = Fields(entry, f"the categories of feature {feature}")
        _check_types(names, int, *names.content.keys() - {"type"})
        if "offsets" not in names and version >= (3, 2):
            names.get("type")


def _check_tree(tree: Fields) -> None:
    sizes = Fields(tree.get("tree_param"), f"'tree_param' of {tree.place}")
    for key in ("num_feature", "size_leaf_vector", *sizes.content):
        sizes.count(key)
    if type(tree.get("id")) is not int:
        raise tree.fault("id", "is not a whole number")
    _check_types(tree, float, *_REAL, *["leaf_weights"] * (sizes.count("size_leaf_vector") > 1))
    _check_types(tree, int, *_WHOLE, *("split_type", *_CATEGORY_SETS) * ("split_type" in tree))
    size = sizes.count("num_nodes")
    parents, left = tree.integers("parents", size), tree.integers("left_children")
    # xgboost keeps the default direction in the index's top bit. All 32 bits mark a deleted node.
    is_deleted = (
        tree.integers("split_indices") | tree.integers("default_left") << 31
    ) % 2**32 == _DELETED
    (splits,) = np.nonzero(left >= 0)
    children = np.concatenate([left[splits], left[splits] + 1])
    is_linked = children.max(initial=0) < size and (parents[children] == np.tile(splits, 2)).all()
    if not is_linked or ((parents[1:] < 0) | (parents[1:] >= size)).any():
        raise tree.fault("parents", "does not match the children")
    if not sizes.count("num_deleted", "0") == is_deleted.sum() == size - 1 - len(children):
        raise sizes.fault("num_deleted", "does not match the nodes that are deleted")


def _check_types(fields: Fields, kind: type, *keys: str) -> None:
    """xgboost takes no 1 in place of 1.0, nor the other way round."""
    for key in keys:
        values: Any = fields.get(key)
        if isinstance(values, np.ndarray):
            is_right = values.dtype.kind in ("f" if kind is float else "iu")
        else:
            is_right = all(isinstance(v, kind) and type(v) is not bool for v in fields.items(key))
        if not is_right:
            noun = "numbers with a decimal point" if kind is float else "whole numbers"
            raise fields.fault(key, f"is not a list of {noun}")
