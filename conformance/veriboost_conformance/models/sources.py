"""Turn whatever a user calls a model into a `Model`."""

import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from veriboost.probe import MAX_FILE_BYTES, XGBoostError, json_text, old_binary, too_deep, ubjson

from ..errors import InputError
from . import lightgbm_format, scikit_learn
from .model import Model
from .xgboost_format import read_document

# xgboost leaves such an escape as it stands, so to it the field has another name.
_ESCAPED_KEY = re.compile(rb'\\u00[4-7][0-9a-fA-F][\w\\]{0,200}"\s*:')
_TOO_LARGE = f"it is larger than {MAX_FILE_BYTES >> 30} GiB"


def read_model(source: Any) -> Model:
    """Read a path, a saved model's bytes, text or parsed JSON, or a model in memory.

    In memory, anything with xgboost's methods will do, and so will a reference model,
    LightGBM's Booster and estimators, and scikit-learn's HistGradientBoosting estimators.
    A fitted search stands for its best estimator, and a Pipeline for its last step.
    """
    if isinstance(source, Model):
        return source
    if hasattr(source, "refit") and hasattr(source, "cv"):
        return _from_search(source)
    if hasattr(source, "named_steps"):
        return _from_pipeline(source)
    if isinstance(source, str) and source.lstrip().startswith("{") and '"learner"' in source:
        return _from_content(source.encode(), "The model")
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source))
    if isinstance(source, bytes | bytearray | dict):
        return _from_content(source, "The model")
    if hasattr(source, "get_booster") or hasattr(type(source), "booster_"):
        return _from_estimator(source)
    if scikit_learn.looks_like(source):
        return _from_scikit_learn(source)
    if hasattr(source, "model_to_string"):
        return _from_content(source.model_to_string().encode(), "The booster's model")
    if hasattr(source, "save_raw"):
        return _from_booster(source)
    if hasattr(source, "to_json"):
        content = source.to_json()
        return _from_content(content.encode() if isinstance(content, str) else content, "The model")
    raise InputError(
        f"A model is a path, a Booster or a fitted estimator, not {type(source).__name__}."
    )


def _from_file(path: Path) -> Model:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"The model file {path} cannot be used: {_TOO_LARGE}.")
        with path.open("rb") as file:  # a pipe has no size beforehand
            content = file.read() if path.is_file() else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"The model file {path} cannot be read: {error.strerror}.") from None
    return _from_content(content, f"The model file {path}")


def _from_search(search: Any) -> Model:
    if not search.refit:
        raise InputError(f"This {type(search).__name__} keeps no model, as its refit is False.")
    if not hasattr(search, "best_estimator_"):
        raise _not_fitted(search)
    return read_model(search.best_estimator_)


def _from_pipeline(pipeline: Any) -> Model:
    from sklearn.pipeline import make_pipeline

    model = read_model(pipeline[-1])
    steps = [step for _, step in pipeline.steps[:-1] if step not in (None, "passthrough")]
    for step in steps:
        if hasattr(step, "fit_resample"):
            raise InputError(
                f"The pipeline's {type(step).__name__} changes the rows: give the last step "
                "alone, with the rows that it was fitted to."
            )
    steps += [] if model.steps is None else [model.steps]
    return replace(model, steps=make_pipeline(*steps) if steps else None)


def _from_estimator(estimator: Any) -> Model:
    try:
        booster = getattr(estimator, "get_booster", lambda: estimator.booster_)()
    except (ValueError, AttributeError):  # NotFittedError is both
        raise _not_fitted(estimator) from None
    model = replace(read_model(booster), classes=_classes(estimator))
    if model.library == "LightGBM":  # its booster only ever saw the rows' weights
        class_weight = {"class_weight": estimator.class_weight}
        return replace(model, stored_params={**model.stored_params, **class_weight})
    params = estimator.get_params() if hasattr(estimator, "get_params") else {}
    if isinstance(params.get("base_score"), list):  # load_model copies the file's to it
        del params["base_score"]
    return replace(model, missing=params.get("missing"), estimator_params=params)


def _from_scikit_learn(estimator: Any) -> Model:
    if not hasattr(estimator, "_predictors"):
        raise _not_fitted(estimator)
    try:
        return replace(scikit_learn.read_estimator(estimator), classes=_classes(estimator))
    except InputError as error:
        raise InputError(f"This {type(estimator).__name__} cannot be used: {error}.") from None


def _not_fitted(estimator: Any) -> InputError:
    return InputError(f"This {type(estimator).__name__} has not been fitted.")


def _classes(estimator: Any) -> tuple:
    classes = tuple(np.asarray(getattr(estimator, "classes_", ())).tolist())
    return () if classes == tuple(range(len(classes))) else classes


def _from_booster(booster: Any) -> Model:
    try:
        content = booster.save_raw("json")
    except ValueError:
        raise InputError("This Booster holds no model: train or load one first.") from None
    config = json.loads(booster.save_config()) if hasattr(booster, "save_config") else None
    return replace(_from_content(content, "The booster's model"), config=config)


def _from_content(content: bytes | bytearray | dict, subject: str) -> Model:
    try:
        if isinstance(content, dict):
            return read_document(content)
        if len(content) > MAX_FILE_BYTES:
            raise InputError(_TOO_LARGE)
        if lightgbm_format.looks_like(content[:16].decode("utf-8-sig", "replace")):
            return lightgbm_format.read_text(content.decode("utf-8-sig", "replace"))
        return read_document(_parse(bytes(content)))
    except InputError as error:
        raise InputError(f"{subject} cannot be used: {error}.") from None


def _parse(content: bytes) -> Any:
    if not content:
        raise InputError("it is empty")
    if old_binary.looks_like(content):
        raise InputError(old_binary.REFUSAL)
    if not ubjson.looks_like(content) and _ESCAPED_KEY.search(content):
        raise InputError("the name of a field has an escaped letter, which xgboost does not read")
    decode = ubjson.decode if ubjson.looks_like(content) else json_text.decode
    try:
        document = decode(content)
    except XGBoostError as error:
        if str(error) == str(too_deep()):
            raise InputError(str(error).rstrip(".")) from None
        document = None
    if not isinstance(document, dict):
        raise InputError(
            "it is cut short, damaged, or not what save_model writes (xgboost's JSON or UBJSON, "
            "or LightGBM's text, and not a pickle or a dump)"
        )
    return document
