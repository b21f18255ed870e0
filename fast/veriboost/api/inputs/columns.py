"""Feature names, types and categories, and holding a table's columns to a model's."""

from collections import Counter
from typing import Any

import numpy as np

from veriboost.data.batches import Batches
from veriboost.data.dataset import Features, SparseRows
from veriboost.model.schema import FEATURE_TYPES, MAX_CATEGORIES, Categories, Schema
from veriboost.settings.errors import XGBoostError, mistyped, unknown_choice


def read_names(names: Any, n_features: int) -> tuple[str, ...] | None:
    listed = _one_string_each("feature_names", names, n_features)
    if listed and len(set(listed)) < len(listed):
        raise XGBoostError(f"feature_names repeats {Counter(listed).most_common(1)[0][0]!r}.")
    return listed


def read_types(types: Any, n_features: int) -> tuple[str, ...] | None:
    each = [types] * n_features if isinstance(types, str) else types
    listed = _one_string_each("feature_types", each, n_features)
    for kind in set(listed or ()) - set(FEATURE_TYPES):
        raise unknown_choice("The feature type", kind, FEATURE_TYPES)
    return listed


def _one_string_each(what: str, given: Any, n_features: int) -> tuple[str, ...] | None:
    if given is None:
        return None
    items = list(given) if np.iterable(given) and not isinstance(given, str) else [None]
    if not all(isinstance(item, str) for item in items):
        raise mistyped(what, "a list of strings", given)
    if n_features and len(items) not in (0, n_features):
        raise XGBoostError(f"{what} has {len(items)} entries for {n_features} columns.")
    return tuple(map(str, items)) or None


class WidthError(XGBoostError):
    """A wrong number of columns, told in scikit-learn's words. An estimator adds its name."""


def check_width(features: Features, n_features: int) -> None:
    if features.shape[1] != n_features:
        raise WidthError(
            f"X has {features.shape[1]} features, but the model is expecting {n_features} "
            "features as input."
        )


def check_names(given: tuple[str, ...] | None, trained: tuple[str, ...] | None) -> None:
    if trained is None or given == trained:
        return
    absent = [name for name in trained if name not in (given or ())]
    extra = [name for name in given or () if name not in trained]
    if given is None:
        problem = f"the data has none, but the model was trained on {_some(trained)}"
    elif absent or extra:
        parts = [f"lacks {_some(absent)}"] * bool(absent) + [f"adds {_some(extra)}"] * bool(extra)
        problem = "the data " + " and ".join(parts)
    else:
        problem = f"the data has the order {_some(given)}, but the model {_some(trained)}"
    raise XGBoostError(f"feature_names mismatch: {problem}.")


def _some(names: Any, most: int = 12) -> str:
    return f"[{', '.join(map(repr, names[:most]))}{', ...' * (len(names) > most)}]"


def recode(features: Features, given: Schema, trained: Schema) -> Features:
    """Turn a frame's category codes into the model's, by name. An array is taken as codes."""
    if given.categories is trained.categories or isinstance(features, SparseRows):
        return features
    if given.types and trained.types:
        _check_kinds(given, trained)
    if given.categories is None or trained.categories is None:
        return features
    recoded = features
    for feature, (ours, theirs) in enumerate(
        zip(given.categories, trained.categories, strict=True)
    ):
        if ours is not None and theirs is not None and not np.array_equal(ours, theirs):
            if isinstance(features, Batches):
                return features.mapped(lambda batch: recode(batch, given, trained)).as_features()
            recoded = features.copy(order="A") if recoded is features else recoded
            _translate(recoded[:, feature], ours, theirs, given.column(feature))
    return recoded


def _check_kinds(given: Schema, trained: Schema) -> None:
    pairs = zip(given.types or (), trained.types or (), strict=True)
    for feature, (ours, theirs) in enumerate(pairs):
        if ours == "c" != theirs:
            raise XGBoostError(f"In training, {given.column(feature)} was not categorical.")
        if ours != "c" and trained.categories and trained.categories[feature] is not None:
            raise XGBoostError(
                f"In training, {given.column(feature)} was categorical; give it that type again."
            )


def _translate(codes: np.ndarray, ours: Categories, theirs: Categories, column: str) -> None:
    known = {name: code for code, name in enumerate(theirs.tolist())}
    names = ours.tolist()
    table = np.array([known.get(name, -1) for name in names], np.float32)
    present = ~np.isnan(codes)
    old = codes[present].astype(np.intp)
    new = table[old]
    if (new < 0).any():
        unseen = names[old[new.argmin()]]
        raise XGBoostError(f"The category {unseen!r} in {column} was not in the training data.")
    codes[present] = new


def categorical_mask(schema: Schema) -> np.ndarray | None:
    return np.array(schema.types) == "c" if "c" in (schema.types or ()) else None


def check_codes(features: Features, categorical: np.ndarray, schema: Schema) -> None:
    if isinstance(features, SparseRows):
        outside = (features.values < 0) | (features.values >= MAX_CATEGORIES)
        entries = np.flatnonzero(outside & categorical[features.columns])
        rows, columns = (
            features.starts.searchsorted(entries, "right") - 1,
            features.columns[entries],
        )
    else:
        codes = features[:, categorical]
        rows, among = np.nonzero((codes < 0) | (codes >= MAX_CATEGORIES))
        columns = np.flatnonzero(categorical)[among]
    if len(rows):
        raise XGBoostError(
            f"The category code at row {rows[0]}, {schema.column(columns[0])} "
            f"is outside 0 to {MAX_CATEGORIES - 1}; number the categories from 0."
        )
