"""Checks that need both the parameters and the training data."""

import math
from dataclasses import replace
from typing import Any

from ..extensions.targets import by_target
from ..method.data import Dataset, is_missing
from ..objectives.registry import find_metric, find_objective
from ..parameters import Parameters
from .params import as_tuple, read_choice
from .tables import read_list, read_numbers

FEATURE_TYPES = ["q", "c", "float", "int", "i"]  # all numeric but "c"
CODE_LIMIT = 2**24  # from here on, a float32 skips whole numbers


def with_features(params: Parameters, count: int, types: Any, weights: Any) -> Parameters:
    """Note the features' types and weights, and check that the constraints fit their number."""
    if len(params.monotone_constraints) > count:
        raise ValueError(f"monotone_constraints has more entries than the {count} features.")
    for feature in sum(params.interaction_constraints or (), ()):
        if feature >= count:
            raise ValueError(f"interaction_constraints names feature {feature} of only {count}.")
    if types is not None:
        given = read_list("feature_types", types, count)
        kinds = tuple(read_choice("feature type", kind, FEATURE_TYPES) for kind in given)
        params = replace(params, feature_types=kinds)
    if params.categorical_features and params.tree_method == "exact":
        raise ValueError("tree_method 'exact' does not support categorical features.")
    if weights is not None:
        numbers = read_numbers("feature_weights", weights, count, params, (0, math.inf))
        params = replace(params, feature_weights=tuple(numbers))
    return params


def with_targets(params: Parameters, count: int) -> Parameters:
    """Note how many columns the labels have, and give every output its `base_score`."""
    if find_objective(params).labels == "numbers":
        params = replace(params, num_label_column=max(count, 1), num_target=max(count, 1))
    if params.base_score is None or len(params.base_score) == params.num_output:
        return params
    if len(params.base_score) != 1:
        raise ValueError(f"base_score needs one value, or one for each of {params.num_output}.")
    return replace(params, base_score=params.base_score * params.num_output)


def with_columns(params: Parameters, data: Dataset, types: Any, weights: Any) -> Parameters:
    """Complete the parameters from the first row. `read_dataset` holds the other rows to it."""
    if not data.rows or not data.labels:
        return params
    params = with_features(params, len(read_list("rows[0]", data.rows[0])), types, weights)
    return with_targets(params, len(as_tuple(data.labels[0])))


def check_codes(data: Dataset, params: Parameters) -> None:
    """Check that categorical features hold the codes of categories."""
    for feature in params.categorical_features:
        for i, row in enumerate(data.rows):
            code = row[feature]
            if not (is_missing(code) or (0 <= code < CODE_LIMIT and code == int(code))):
                raise ValueError(
                    f"rows[{i}][{feature}] must be the code of a category, a whole number from 0"
                    f" to {CODE_LIMIT - 1}, not {code}."
                )


def check_metric_labels(data: Dataset, params: Parameters) -> None:
    """Check that every metric can judge these labels."""
    for name in params.eval_metric:
        rule = find_metric(name, params).label_requirement
        for target in by_target(data):
            for i, label in enumerate(target.labels):
                if not rule.holds(label, params):
                    raise ValueError(f"labels[{i}] must be {rule.words} for {name}, not {label}.")
