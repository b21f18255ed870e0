"""Dividing a matrix into the training and test parts of cross-validation."""

from collections.abc import Collection
from typing import Any

import numpy as np

from veriboost.api.inputs.rows import check_weights
from veriboost.api.matrices.dmatrix import DMatrix, require_matrix
from veriboost.settings import values
from veriboost.settings.errors import XGBoostError, invalid


def split_matrix(
    dtrain: DMatrix, nfold: int, stratified: bool, folds: Any, seed: int | None, shuffle: bool
) -> list[tuple[DMatrix, DMatrix]]:
    starts = require_matrix(dtrain, "dtrain")._data.query_starts
    if folds is not None:
        parts = _read_folds(folds, dtrain)
    else:
        nfold = values.whole(2)("nfold", nfold)
        seed = None if seed is None else values.whole(0, 2**32 - 1)("seed", seed)
        if stratified:
            from sklearn.model_selection import StratifiedKFold

            splitter = StratifiedKFold(
                nfold, shuffle=shuffle, random_state=seed if shuffle else None
            )
            parts = _read_folds(splitter, dtrain)
        elif starts is None:
            parts = _k_folds(dtrain.num_row(), "rows", nfold, seed, shuffle)
        else:
            parts = _k_folds(len(starts) - 1, "queries", nfold, seed, shuffle)
            return [(_queries(dtrain, starts, a), _queries(dtrain, starts, b)) for a, b in parts]
    return [(dtrain.slice(inside), dtrain.slice(outside)) for inside, outside in parts]


def _read_folds(folds: Any, dtrain: DMatrix) -> list[tuple[Any, Any]]:
    """The training and test rows that a splitter or a list gives."""
    if hasattr(folds, "split") and not isinstance(folds, str):
        try:
            folds = list(folds.split(dtrain.get_label(), dtrain.get_label()))
        except ValueError as error:
            reason = " ".join(str(error).split())
            splitter = type(folds).__name__
            raise XGBoostError(f"{splitter} cannot make folds from the labels: {reason}") from None
    pairs = values.listed("folds", "(training rows, test rows) pairs, or a splitter", folds)
    if not pairs:
        raise XGBoostError("folds is empty.")
    for pair in pairs:
        if not (isinstance(pair, Collection) and len(pair) == 2):
            raise invalid("Each item of folds", "a (training rows, test rows) pair", pair)
    return pairs


def _k_folds(
    count: int, unit: str, nfold: int, seed: int | None, shuffle: bool
) -> list[tuple[Any, Any]]:
    if nfold > count:
        raise XGBoostError(f"nfold is {nfold}, but there are only {count} {unit}.")
    order = np.random.RandomState(seed).permutation(count) if shuffle else np.arange(count)
    tests = np.array_split(order, nfold)
    return [(np.concatenate(tests[:k] + tests[k + 1 :]), test) for k, test in enumerate(tests)]


def _queries(matrix: DMatrix, starts: np.ndarray, chosen: np.ndarray) -> DMatrix:
    check_weights(matrix._data)
    rows = np.concatenate([np.arange(starts[query], starts[query + 1]) for query in chosen])
    part = matrix.slice(rows, allow_groups=True)
    weights = matrix._data.weights
    part.set_info(
        group=np.diff(starts)[chosen], weight=None if weights is None else weights[chosen]
    )
    return part
