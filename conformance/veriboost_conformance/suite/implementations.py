"""One interface to everything that the suite can test."""

import importlib
import importlib.util
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
import veriboost
import veriboost_reference as reference
import xgboost
from veriboost.probe import DivergedError, cached_property

from .. import oracle
from ..errors import InputError
from ..models import Model, read_model
from ..reference_calls import predict_reference, train_reference
from .assertions import Diverged
from .capabilities import EVERYTHING, ON_REQUEST, XGBOOST_API, declared_capabilities
from .outside_models import read_outside_model
from .problem import Problem

OURS = ("reference", "engine")
ENGINE = ("engine",)
PORTS = ("port",)
LIBRARIES: dict[str, Any] = {"engine": veriboost, "xgboost": xgboost}


@dataclass(frozen=True)
class Fitted:
    """A trained model: the implementation's own object, what it saved, and how it predicts.

    `earlier` is the model that its training started from.
    """

    native: Any
    saved: Any
    predict: Callable[[Any], np.ndarray]
    read: Callable[[Any], Model] = read_model
    earlier: "Fitted | None" = None

    @cached_property
    def model(self) -> Model:
        """What was saved, as the harness reads it."""
        return self.read(self.saved)

    @property
    def start(self) -> Model | None:
        """The audit's `xgb_model`."""
        return self.earlier.model if self.earlier else None


@dataclass(frozen=True)
class Implementation:
    """Something that trains models, or a port, which predicts with those that xgboost trains.

    Only a built-in one is compared with xgboost, or can have an example set aside.
    """

    name: str
    fit: Callable[[Problem], Fitted]
    supports: frozenset[str] = EVERYTHING
    is_built_in: bool = False
    library: Any = None  # the module, if it has xgboost's API
    port: Callable[[str, np.ndarray], Any] | None = None  # from a model's file and rows to answers


def fit_built_in(name: str, problem: Problem, **keywords: Any) -> Fitted:
    """Train the reference, the engine or xgboost. The keywords go to its `train`.

    An earlier model is handed over as a file, so it brings no parameters and no generator.
    """
    if problem.earlier:
        earlier = fit_built_in(name, problem.earlier)
        keywords["xgb_model"] = earlier.saved if name in LIBRARIES else earlier.native
        return replace(_fit_built_in(name, problem, **keywords), earlier=earlier)
    return _fit_built_in(name, problem, **keywords)


def _fit_built_in(name: str, problem: Problem, **keywords: Any) -> Fitted:
    stated = {"nthread": 1} if name == "xgboost" else {"dialect": oracle.DIALECT}
    try:
        if name in LIBRARIES:
            return _fit_like_xgboost(LIBRARIES[name], problem.with_params(**stated), **keywords)
        data, params, rounds = problem.data, problem.params, problem.rounds
        model = train_reference(data, params, rounds, oracle.DIALECT, **keywords)
    except (DivergedError, reference.DivergedError) as error:
        raise Diverged(f"[diverged] the {name} stopped: {error}", problem, name) from error
    return Fitted(model, model.to_json().encode(), partial(predict_reference, model))


BUILT_IN = {
    name: Implementation(
        name, partial(fit_built_in, name), supports | ON_REQUEST, True, LIBRARIES.get(name)
    )
    for name, supports in [
        ("reference", EVERYTHING - {"category_names"}),  # it takes lists of codes
        ("engine", EVERYTHING | {XGBOOST_API}),
        ("xgboost", EVERYTHING | {XGBOOST_API}),
    ]
}


def load(name: str) -> Implementation:
    """Take anyone's implementation from a module's name or a .py file."""
    try:
        module = _import(name)
    except Exception as error:  # importing runs the module, which may raise anything
        raise InputError(f"{name} cannot be imported: {type(error).__name__}: {error}.") from error
    if hasattr(module, "load") and hasattr(module, "predict") and not hasattr(module, "train"):
        return _port(module, name)
    has_api = hasattr(module, "DMatrix") and hasattr(module, "train")
    absent = [part for part in ("SUPPORTS", "train", "predict") if not hasattr(module, part)]
    if absent and not has_api:
        raise InputError(
            f"{name} has neither xgboost's DMatrix and train, "
            f"nor an adapter's {' and '.join(absent)}, nor a port's load and predict."
        )
    supports = declared_capabilities(getattr(module, "SUPPORTS", None), name)

    def fit(problem: Problem) -> Fitted:
        earlier = fit(problem.earlier) if problem.earlier else None
        keywords = {"xgb_model": earlier.native} if earlier else {}
        fitted = (_fit_like_xgboost if has_api else _fit_adapter)(module, problem, **keywords)
        return replace(fitted, read=partial(read_outside_model, problem=problem), earlier=earlier)

    if has_api:
        return Implementation(name, fit, supports | {XGBOOST_API}, library=module)
    return Implementation(name, fit, supports)


def _port(adapter: Any, name: str) -> Implementation:
    def answers(path: str, table: np.ndarray) -> Any:
        return adapter.predict(adapter.load(path), table)

    return Implementation(name, BUILT_IN["xgboost"].fit, port=answers)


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


def _fit_like_xgboost(library: ModuleType, problem: Problem, **keywords: Any) -> Fitted:
    params = oracle.with_same_rows({"nthread": 1, **problem.params})
    booster = library.train(params, problem.data.dmatrix(library), problem.rounds, **keywords)
    options = {"enable_categorical": True} if problem.categorical else {}
    return Fitted(
        booster,
        booster.save_raw("json"),
        lambda features: booster.predict(library.DMatrix(features, **options)),
    )


def _fit_adapter(adapter: Any, problem: Problem, **keywords: Any) -> Fitted:
    data, params = problem.data, dict(problem.params)
    keywords |= data.extras
    saved = adapter.train(params, data.features, data.labels, problem.rounds, **keywords)
    return Fitted(saved, saved, lambda features: np.asarray(adapter.predict(saved, features)))
