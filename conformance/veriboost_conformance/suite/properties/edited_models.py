"""A property of the audit itself: an edit that changes what a model predicts does not pass it."""

import copy
import itertools
import json
import random
from collections.abc import Iterator
from typing import Any

import numpy as np
import xgboost
from hypothesis import assume
from hypothesis import strategies as st

from ... import oracle
from ...errors import InputError
from ...models import Model, read_model
from ..assertions import ROUNDING, Violation, require_close
from ..capabilities import CORE_OBJECTIVES, EVERYTHING, LOG_LINK_OBJECTIVES
from ..implementations import Implementation
from ..problem import Problem
from ..registry import Budget, register
from ..strategies.portable import portable
from ..traversal import with_boundary_rows

Place = tuple[str | int, ...]  # the keys and indices that lead to a field

_EDITS = 25  # of each model, one at a time
_TEXTS = ["", "0", "1", "2", "[3E-1]", "c", "float", "dart", *CORE_OBJECTIVES, "binary:logitraw"]
_OPTIONS = ["missing", "sample_weight", "intercept", "gamma", "monotone_constraints"]
_OBJECTIVES = [*CORE_OBJECTIVES, *LOG_LINK_OBJECTIVES]
_PROBLEMS = st.one_of(
    portable(objectives=_OBJECTIVES, maybe=_OPTIONS)(EVERYTHING),
    portable("categorical", methods=["hist", "approx"], maybe=_OPTIONS[:3])(EVERYTHING),
)


@register(
    "audit",
    st.tuples(_PROBLEMS, st.integers(0, 2**31)),
    budget=Budget(10, 20, 200),
    only=["xgboost"],
)
def an_edit_that_changes_predictions_does_not_conform(
    implementation: Implementation, example: tuple[Problem, int]
) -> None:
    """Any one field is changed or removed. Only a change within rounding may go unseen."""
    problem, generator = example[0], random.Random(example[1])
    honest = json.loads(implementation.fit(problem).saved)
    assume(_conforms(honest, problem))
    by_name: dict[str, list[Place]] = {}  # so that a long array is not chosen more often
    for place in _places(honest):
        by_name.setdefault(next(k for k in place[::-1] if isinstance(k, str)), []).append(place)
    deciding = ["split_conditions", "split_indices", "default_left", "categories"] * 6
    for name in generator.choices([*by_name, *filter(by_name.get, deciding)], k=_EDITS):
        edited, edit = _edited(honest, generator.choice(by_name[name]), generator)
        if _conforms(edited, problem):
            _require_same_predictions(honest, edited, problem, edit)


def _conforms(document: dict[str, Any], problem: Problem) -> bool:
    try:
        return oracle.audit_on(document, problem.data, problem.params).ok
    except InputError:
        return False


def _places(part: Any, above: Place = ()) -> Iterator[Place]:
    if isinstance(part, dict | list):
        for key in part if isinstance(part, dict) else range(len(part)):
            yield (*above, key)
            yield from _places(part[key], (*above, key))


def _edited(document: Any, place: Place, generator: random.Random) -> tuple[Any, str]:
    """Return a copy with the field at this place edited, and the edit in words."""
    owner = edited = copy.deepcopy(document)
    for key in place[:-1]:
        owner = owner[key]
    value = owner[place[-1]]
    if isinstance(value, dict | list) or generator.random() < 0.1:
        del owner[place[-1]]
        return edited, f"{place} removed"
    if isinstance(value, float):
        ends = np.array([-np.inf, np.inf], np.float32)
        neighbours = np.nextafter(np.float32(value), ends).tolist()
        others: list[Any] = [*neighbours, value * 1.001, value + 1, value - 1, -value, 0.0, 1]
    else:
        others = _TEXTS if isinstance(value, str) else [value + 1, value - 1, 0, 1, 1.0, "1"]
    owner[place[-1]] = generator.choice(others)
    return edited, f"{place} changed from {value!r} to {owner[place[-1]]!r}"


def _require_same_predictions(honest: Any, edited: Any, problem: Problem, edit: str) -> None:
    models = read_model(honest), read_model(edited)
    columns = [[*np.unique(column), np.nan] for column in problem.table.T]
    table = np.array(list(itertools.product(*columns)), np.float32)
    for model in models:
        table = with_boundary_rows(model, table, with_missing=True)
    expected = _predictions(honest, problem.features(table))
    try:
        found = _predictions(edited, problem.features(table))
    except ValueError as error:
        raise Violation(f"[edit] it conforms with {edit}, but xgboost says: {error}") from None
    bound = _rounding(models[0]) * np.maximum(abs(expected), 1)
    require_close(f"[edit] it conforms with {edit}, but the predictions", found, expected, bound)


def _predictions(document: Any, features: Any) -> np.ndarray:
    booster = xgboost.Booster({"nthread": 1}, model_file=bytearray(json.dumps(document).encode()))
    return booster.inplace_predict(features, validate_features=False)  # names predict nothing


def _rounding(model: Model) -> float:
    """Return how far a margin may move if its intercept or one leaf moves by its last bit."""
    size = 1 + abs(model.intercept).max() + sum(abs(t.value[t.leaves]).max() for t in model.trees)
    return (2 * len(model.trees) + 8) * ROUNDING * size
