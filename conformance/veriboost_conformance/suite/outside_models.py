"""The model of an implementation under test, which need hold only what the suite cannot know."""

import json
from dataclasses import replace
from typing import Any

import numpy as np

from ..models import Model, read_model
from ..models.xgboost_format import read_document
from .problem import Problem


def read_outside_model(saved: Any, problem: Problem) -> Model:
    """Read JSON as a dict, text or bytes, or anything else that `read_model` takes.

    The implementation predicts with its own code, so its JSON need not be such that xgboost
    could load it, and its nodes may have any ids as long as the root is 0.
    """
    content = saved.to_json() if hasattr(saved, "to_json") else saved
    if isinstance(content, str | bytes | bytearray):
        try:
            content = json.loads(content)
        except ValueError:  # a path, UBJSON or LightGBM's text
            return read_model(content)
    if not isinstance(content, dict):
        return read_model(content)
    model = read_document(_completed(content, problem), any_node_ids=True)
    return replace(model, load_fault=None)


def _completed(document: dict[str, Any], problem: Problem) -> dict[str, Any]:
    classes = problem.params.get("num_class", 0)
    targets = np.shape(problem.labels)[1] if np.ndim(problem.labels) > 1 else 1
    sizes = {"num_feature": problem.table.shape[1], "num_class": classes, "num_target": targets}
    shape = {name: str(size) for name, size in sizes.items()}
    known = {"learner_model_param": shape, "gradient_booster": {"name": "gbtree"}}
    learner = _merged(known, document.get("learner", {}))
    forest = learner["gradient_booster"].get("model", {})
    trees = forest.get("trees", [])
    counts = {
        "gbtree_model_param": {"num_trees": str(len(trees))},
        "tree_info": [index % max(classes, 1) for index in range(len(trees))],
    }
    forest = _merged(counts, forest)
    if trees:
        forest["trees"] = list(map(_completed_tree, trees))
    learner["gradient_booster"] = learner["gradient_booster"] | {"model": forest}
    return document | {"learner": learner}


def _completed_tree(tree: dict[str, Any]) -> dict[str, Any]:
    size = len(tree.get("left_children", ()))
    unused = {"base_weights": [0] * size, "parents": [0] * size}
    return _merged({"tree_param": {"num_nodes": str(size)}, **unused}, tree)


def _merged(defaults: dict[str, Any], given: dict[str, Any]) -> dict[str, Any]:
    """Return what is given, with the defaults wherever it has nothing, at any depth."""
    shared = [key for key in given if isinstance(defaults.get(key), dict)]
    return defaults | given | {key: _merged(defaults[key], given[key]) for key in shared}
