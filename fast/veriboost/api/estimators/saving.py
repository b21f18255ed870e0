"""What an estimator adds to its booster's model file.

xgboost keeps the estimator's kind as JSON in the attribute `scikit_learn`, and ignores other keys
there. The marker for missing values goes under `missing`, where xgboost 1.7 also put it.
"""

import json
import math
from typing import Any

from veriboost.api.booster.booster import Booster
from veriboost.settings.errors import XGBoostError, also

_ATTRIBUTE = "scikit_learn"


def is_marker(missing: Any) -> bool:
    """Whether `missing` names a value, beside NaN, that stands for a missing one."""
    return missing is not None and missing == missing


def add_estimator_info(booster: Booster, kind: str | None, missing: Any) -> Booster:
    """Return a copy of the booster that records the estimator's kind and marker."""
    info: dict[str, Any] = {"_estimator_type": kind}
    if is_marker(missing):
        info["missing"] = float(missing)
    copy = booster.copy()
    copy.set_attr(**{_ATTRIBUTE: json.dumps(info)})
    return copy


def pop_estimator_info(booster: Booster, kind: str | None) -> float:
    """Remove the record from a loaded booster, check its kind, and return its marker or NaN."""
    try:
        info = dict(json.loads(booster.attr(_ATTRIBUTE) or "{}"))
        missing = float(info["missing"]) if info.get("missing") is not None else math.nan
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise XGBoostError(f"The model's attribute {_ATTRIBUTE} is damaged.") from None
    stored_kind = info.get("_estimator_type")
    if stored_kind and kind and stored_kind != kind:
        raise also(TypeError, f"The file holds a {stored_kind}, but this estimator is a {kind}.")
    booster.set_attr(**{_ATTRIBUTE: None})
    return missing
