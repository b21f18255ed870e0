"""Turn whatever a user calls a model into a `Model`."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from veriboost.model.files import ubjson

from ..errors import InputError
from .model import Model
from .xgboost_format import read_document


def read_model(source: Any) -> Model:
    """Read a path, a saved model's bytes, text or parsed JSON, or a model in memory.

    In memory, anything with xgboost's methods will do, and so will a reference model.
    """
    if isinstance(source, Model):
        return source
    if isinstance(source, str) and source.lstrip().startswith("{") and '"learner"' in source:
        return _from_content(source.encode(), "The model")
    if isinstance(source, str | os.PathLike):
        return _from_file(Path(source))
    if isinstance(source, bytes | bytearray | dict):
        return _from_content(source, "The model")
    if hasattr(source, "get_booster"):
        return _from_estimator(source)
    if hasattr(source, "save_raw"):
        return _from_booster(source)
    if hasattr(source, "to_json"):
        return _from_content(source.to_json().encode(), "The model")
    raise InputError(
        f"A model is a path, a Booster or a fitted estimator, not {type(source).__name__}."
    )


def _from_file(path: Path) -> Model:
    try:
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"The model file {path} cannot be read: {error.strerror}.") from None
    return _from_content(content, f"The model file {path}")


def _from_estimator(estimator: Any) -> Model:
    try:
        booster = estimator.get_booster()
    except (ValueError, AttributeError):  # NotFittedError is both
        raise InputError(f"This {type(estimator).__name__} has not been fitted.") from None
    classes = tuple(np.asarray(getattr(estimator, "classes_", ())).tolist())
    return replace(
        _from_booster(booster),
        classes=() if classes == tuple(range(len(classes))) else classes,
        missing=getattr(estimator, "missing", None),
        feature_weights=getattr(estimator, "feature_weights", None),
    )


def _from_booster(booster: Any) -> Model:
    try:
        content = booster.save_raw("json")
    except ValueError:
        raise InputError("This Booster holds no model: train or load one first.") from None
    config = json.loads(booster.save_config()) if hasattr(booster, "save_config") else None
    return replace(_from_content(content, "The booster's model"), config=config)


def _from_content(content: bytes | bytearray | dict, subject: str) -> Model:
    try:
        return read_document(content if isinstance(content, dict) else _parse(bytes(content)))
    except InputError as error:
        raise InputError(f"{subject} cannot be used: {error}.") from None


def _parse(content: bytes) -> Any:
    if not content:
        raise InputError("it is empty")
    try:
        return ubjson.decode(content) if ubjson.looks_like(content) else json.loads(content)
    except (ValueError, RecursionError):
        raise InputError("it is cut short, damaged, or not in xgboost's JSON or UBJSON") from None
