"""The engine predicts, inspects and stores a model as xgboost does, however it is asked."""

import copy
import json
import pickle
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse
import xgboost
from hypothesis import strategies as st

from .... import oracle
from ....ledger import ENTRIES
from ....models import read_model
from ...problem import Problem
from ...registry import Budget
from ...strategies.generated import problems
from ...strategies.objectives import NON_CORE
from ...traversal import with_boundary_rows
from .same_answers import NUMBERS, ORDINARY, WITH_CATEGORIES, same_answers

_FORESTS = replace(NUMBERS, params=ORDINARY | {"num_parallel_tree": [2, 3]})
# More thresholds in a column than a byte can rank, in trees too deep to be packed whole.
_DEEP = replace(
    NUMBERS,
    sizes=[1_500],
    widths=[2, 4],
    columns=["normal", "gappy"],
    params=ORDINARY | {"max_depth": [12, 7], "max_bin": [1000, 256], "min_child_weight": [0.1]},
)
_FAMILIES = [NUMBERS, WITH_CATEGORIES, _DEEP, _FORESTS, replace(NUMBERS, objectives=NON_CORE)]
_MODELS = st.one_of(*map(problems, _FAMILIES))
_BATCH_ROWS = [1, 2, 16, 129, 700, 5_000]
_SLICES_FAIL = ENTRIES["a_slice_needs_a_whole_number_of_steps"].affects(oracle.DIALECT)
_ODD_ROUNDS = slice(1, 3 if _SLICES_FAIL else None, 2)
_SPANS = [(0, 0), (0, 2), (1, 3), (2, 4), (0, 1)]


def _sparse(table: np.ndarray) -> Any:
    present = ~np.isnan(table)
    return scipy.sparse.csr_matrix((table[present], np.nonzero(present)), table.shape)


_CONTAINERS: dict[str, Callable[[np.ndarray], Any]] = {
    "float32": lambda table: table,
    "float64": lambda table: table.astype(np.float64),
    "by column": np.asfortranarray,
    "strided": lambda table: np.repeat(table, 2, axis=1)[:, ::2],
    "whole numbers": lambda table: np.nan_to_num(table).clip(-99, 999).astype(np.int16),
    "sparse": _sparse,
    "frame": lambda table: pd.DataFrame(table).add_prefix("f"),
}


def _trained(library: Any, problem: Problem) -> Any:
    return library.train(problem.params, problem.data.dmatrix(library), problem.rounds)


def _new_rows(booster: Any, problem: Problem, n_rows: int) -> np.ndarray:
    """Return rows on and beside thresholds, and rows with their values mixed or left out."""
    table = with_boundary_rows(read_model(booster.save_raw()), problem.table, with_missing=True)
    random = np.random.RandomState(n_rows)
    rows = table[random.randint(len(table), size=n_rows)]
    mixed = table[random.randint(len(table), size=n_rows)]
    return np.where(random.rand(*rows.shape) < 0.2, mixed, rows)


@same_answers(
    "prediction in place",
    _MODELS,
    Budget(40, 80, 400),
    container=list(_CONTAINERS),
    missing=[np.nan, np.nan, 0, 1],
    base_margin=[False, False, True],
    strict_shape=[False, True],
    span=_SPANS,
)
def predictions_agree_however_asked(library: Any, problem: Problem, choice: dict) -> dict:
    """One booster answers many requests in turn, so nothing of one may linger for the next."""
    booster = _trained(library, problem)
    answers: dict[str, Any] = {}
    table, n_outputs = (
        _new_rows(booster, problem, _BATCH_ROWS[-1]),
        len(read_model(booster).intercept),
    )
    for turn, n_rows in enumerate([*_BATCH_ROWS, 1, 1, 129]):
        rows = np.roll(table, turn, axis=0)[:n_rows]
        data = _CONTAINERS[choice["container"]](rows)
        if problem.categorical and choice["container"] == "frame":
            data = problem.features(rows)
        given = {"missing": choice["missing"]}
        if choice["base_margin"] and turn % 2:
            given["base_margin"] = np.linspace(-1, 1, n_rows * n_outputs).reshape(n_rows, -1)
        span = choice["span"] if turn % 3 else (0, 0)
        asked = {"iteration_range": span, "strict_shape": choice["strict_shape"]}
        asked["validate_features"] = False
        matrix = library.DMatrix(data, enable_categorical=True, **given)
        in_turn = {
            "values in place": booster.inplace_predict(data, **given, **asked),
            "margins in place": booster.inplace_predict(
                data, predict_type="margin", **given, **asked
            ),
            "values": booster.predict(matrix, **asked),
            "margins": booster.predict(matrix, output_margin=True, **asked),
            "leaves": booster.predict(
                matrix, pred_leaf=True, **asked | {"iteration_range": (0, span[1])}
            ),
        }
        answers |= {f"{name}, call {turn} ({n_rows} rows)": a for name, a in in_turn.items()}
    return answers


def _in_reverse(problem: Problem, rows: np.ndarray) -> Any:
    """Return the rows as a frame that lists each column's categories backwards."""
    frame = problem.features(rows)
    for name in problem.data.categorical_columns:
        frame[name] = frame[name].cat.reorder_categories(frame[name].cat.categories[::-1])
    return frame


@same_answers(
    "categories",
    problems(WITH_CATEGORIES),
    Budget(8, 15, 80),
    n_rows=_BATCH_ROWS,
    span=_SPANS,
)
def odd_category_codes_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """Codes that training never saw, and categories that a frame lists in another order."""
    booster = _trained(library, problem)
    rows = _new_rows(booster, problem, choice["n_rows"])
    frame = _in_reverse(problem, rows)
    odd = np.resize([31, 32, 63, 64, 300, 1_000, -1, 2.5, 2**24], rows.shape).astype(np.float32)
    codes = np.where(np.arange(rows.size).reshape(rows.shape) % 5 < 2, odd, rows)
    asked = {"iteration_range": choice["span"], "validate_features": False}
    matrix = library.DMatrix(frame, enable_categorical=True)
    data = replace(problem.data, features=_in_reverse(problem, problem.table))
    other = library.train(problem.params, data.dmatrix(library), problem.rounds)
    return {
        "predictions by name": booster.inplace_predict(frame, **asked),
        "predictions by name, from a matrix": booster.predict(matrix, **asked),
        "those of a model with other codes, from the same matrix": other.predict(matrix, **asked),
        "predictions by code": booster.inplace_predict(codes, **asked),
    }


@same_answers(
    "iteration range",
    _MODELS,
    Budget(10, 20, 100),
    rounds=[slice(1, 3), slice(0, 2), slice(0, 4, 2), _ODD_ROUNDS, slice(2, None), 1],
)
def slices_of_a_booster_agree(library: Any, problem: Problem, choice: dict) -> dict:
    booster = _trained(library, problem)
    part = booster[choice["rounds"]]
    return {
        "the slice": part,
        "its rounds": part.num_boosted_rounds(),
        "its predictions": part.inplace_predict(problem.data.features),
        "the booster afterwards": booster,
    }


def _objective_parameters(booster: Any, problem: Problem) -> dict[str, Any]:
    """Return those that were stated, as a file has them. It may have others for older readers."""
    stored = read_model(booster.save_raw()).stored_params
    stated = stored.keys() & problem.params.keys() - {"max_delta_step", "scale_pos_weight"}
    return {name: stored[name] for name in sorted(stated)}


@same_answers("model files", _MODELS, Budget(15, 30, 150), suffix=["json", "ubj"])
def stored_models_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """Every way of storing keeps the trees, the objective, the names and the attributes."""
    booster, theirs = _trained(library, problem), _trained(xgboost, problem.with_params(nthread=1))
    booster.set_attr(note="é ✓", best_iteration="1")
    features = problem.data.features
    answers: dict[str, Any] = {}
    # A booster that has predicted with one model must forget it on loading another.
    reused = _trained(library, replace(problem, rounds=1))
    reused.inplace_predict(features[:1])
    with tempfile.TemporaryDirectory() as folder:
        booster.save_model(path := Path(folder, f"model.{choice['suffix']}"))
        reused.load_model(path)
        copies = {
            "loaded over another": reused,
            "read by xgboost": xgboost.Booster(model_file=path),
            "xgboost's file": library.Booster(model_file=theirs.save_raw(choice["suffix"])),
            "unpickled": pickle.loads(pickle.dumps(booster)),
            "copied": copy.deepcopy(booster),
        }
    for how, each in copies.items():
        answers |= {
            f"the model, {how}": each,
            f"the objective's parameters, {how}": _objective_parameters(each, problem),
            f"the names, {how}": (each.feature_names, each.feature_types),
            f"the attributes, {how}": (each.attr("note"), each.attr("best_iteration")),
            f"the predictions, {how}": each.inplace_predict(features),
            f"the prediction for one row, {how}": each.inplace_predict(features[:1]),
        }
    return answers


@same_answers("importance", _MODELS, Budget(8, 15, 80), with_stats=[True, False])
def dumps_and_importances_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """A threshold of -0 counts as 0, since only xgboost keeps that sign."""
    booster = _trained(library, problem)
    as_text = booster.get_dump(with_stats=choice["with_stats"])
    kinds = ("weight", "gain", "cover", "total_gain", "total_cover")
    as_json = booster.get_dump(with_stats=choice["with_stats"], dump_format="json")
    answers = {
        "the text dump": [tree.replace("<-0]", "<0]") for tree in as_text],
        "the JSON dump": list(map(json.loads, as_json)),
        **{f"the {kind}": booster.get_score(importance_type=kind) for kind in kinds},
    }
    if not oracle.is_before("3.4"):  # the engine has only the newer form of this table
        table = booster.trees_to_dataframe()
        table["Split"] += 0
        answers["the table of nodes"] = table.to_csv(float_format="%.7g")
    return answers
