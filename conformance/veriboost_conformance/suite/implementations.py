"""One interface to everything that the suite can test."""

from __future__ import annotations

import importlib
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import veriboost
import xgboost
from hypothesis import reject
from veriboost.probe import cached_property

from .. import oracle
from ..errors import InputError
from ..ledger.defects import a_diverged_fit_goes_on
from ..models import Model, read_model
from ..reference_calls import predict_reference, train_reference
from . import divergence
from .assertions import Violation, count_excuse
from .capabilities import (
    EVERYTHING,
    built_in_capabilities,
    declared_capabilities,
)
from .problem import Problem

BUILT_IN = ("reference", "engine", "xgboost")


@dataclass(frozen=True)
class Fitted:
    """A trained model: the implementation's own object, what it saved, and how it predicts."""

    native: Any
    saved: Any
    predict: Callable[[Any], np.ndarray]

    @cached_property
    def model(self) -> Model:
        return read_model(self.saved)


@dataclass(frozen=True)
class Implementation:
    """Only a built-in one has a dialect, and so is held to identity and excused by the ledger."""

    name: str
    fit: Callable[[Problem], Fitted]
    supports: frozenset[str] = EVERYTHING
    dialect: str | None = None


@cache
def built_in(name: str) -> Implementation:
    supports = built_in_capabilities(oracle.DIALECT)
    if name == "reference":  # it takes lists of codes
        supports -= {"category_names"}
    fit = _fit_xgboost if name == "xgboost" else partial(_fit_ours, name)
    return Implementation(name, fit, supports, oracle.DIALECT)


def load(name: str) -> Implementation:
    """Take anyone's implementation from a module's name or a .py file."""
    try:
        module = _import(name)
    except Exception as error:  # importing runs the module, which may raise anything
        raise InputError(f"{name} cannot be imported: {type(error).__name__}: {error}.") from error
    return adapt(module, name)


def adapt(module: Any, name: str) -> Implementation:
    if hasattr(module, "DMatrix") and hasattr(module, "train"):
        declared = getattr(module, "SUPPORTS", None)
        return Implementation(
            name, partial(_fit_like_xgboost, module), declared_capabilities(declared, name)
        )
    if absent := [part for part in ("SUPPORTS", "train", "predict") if not hasattr(module, part)]:
        raise InputError(
            f"{name} has neither xgboost's DMatrix and train, "
            f"nor an adapter's {' and '.join(absent)}."
        )
    return Implementation(
        name, partial(_fit_adapter, module), declared_capabilities(module.SUPPORTS, name)
    )


def _import(name: str) -> ModuleType:
    # As under `python FILE` and `python -m MODULE`, the module may import its neighbours.
    is_file = name.endswith(".py")
    sys.path.insert(0, str(Path(name).resolve().parent if is_file else Path.cwd()))
    if not is_file:
        return importlib.import_module(name)
    spec = importlib.util.spec_from_file_location(f"{Path(name).stem}_under_test", name)
    assert spec is not None and spec.loader is not None
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _fit_like_xgboost(library: ModuleType, problem: Problem) -> Fitted:
    params = {"nthread": 1, **problem.params}
    booster = library.train(params, problem.data.dmatrix(library), problem.rounds)
    keywords = {"enable_categorical": True} if problem.categorical else {}
    return Fitted(
        booster,
        booster.save_raw("json"),
        lambda features: booster.predict(library.DMatrix(features, **keywords)),
    )


def _fit_adapter(adapter: Any, problem: Problem) -> Fitted:
    data, params = problem.data, dict(problem.params)
    saved = adapter.train(params, data.features, data.labels, problem.rounds, **data.extras)
    return Fitted(saved, saved, lambda features: np.asarray(adapter.predict(saved, features)))


def _fit_xgboost(problem: Problem) -> Fitted:
    return _fit_like_xgboost(xgboost, problem.with_params(nthread=1))


def _fit_engine(problem: Problem) -> Fitted:
    return _fit_like_xgboost(veriboost, problem.with_params(dialect=oracle.DIALECT))


def _fit_reference(problem: Problem) -> Fitted:
    model = train_reference(problem.data, problem.params, problem.rounds, oracle.DIALECT)
    return Fitted(model, model.to_json().encode(), partial(predict_reference, model))


def _fit_ours(name: str, problem: Problem) -> Fitted:
    fit = _fit_reference if name == "reference" else _fit_engine
    try:
        return fit(problem)
    except ValueError as error:
        if "diverged" not in str(error):
            raise
    if divergence.diverges_alone(lambda shorter: fit(shorter).saved, problem):
        count_excuse(a_diverged_fit_goes_on)
        reject()
    if name == "reference":
        _fit_ours("engine", problem)  # which sets the example aside, if it stops too
        raise Violation("[diverged] the reference stopped, and the engine did not")
    return divergence.set_aside(problem)
