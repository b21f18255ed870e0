"""shap_values: each feature's share of the margin, for a booster or an estimator."""

from typing import Any

import numpy as np

from veriboost.api.booster.booster import Booster
from veriboost.api.booster.predictor import ALL_ROUNDS
from veriboost.api.matrices.dmatrix import DMatrix, ZeroCopyDMatrix
from veriboost.settings.errors import XGBoostError, wrong_type


def shap_values(
    model: Any,
    X: Any,
    *,
    X_background: Any = None,
    output_margin: bool = False,
    iteration_range: tuple[int, int] | None = None,
    missing: float | None = None,
    validate_features: bool = True,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the SHAP values of the rows of `X`, and apart from them each row's bias.

    Together they add up to the margin, whatever `output_margin` says. An estimator supplies its
    own `missing`, and stops at its best round.
    """
    if X_background is not None:
        raise NotImplementedError("X_background is not supported, as in xgboost.")
    booster = model.get_booster() if callable(getattr(model, "get_booster", None)) else model
    if not isinstance(booster, Booster):
        raise wrong_type("model", "a veriboost Booster, or have a get_booster for one", model)
    if not isinstance(X, DMatrix):
        X = ZeroCopyDMatrix(
            X,
            missing=getattr(model, "missing", None) if missing is None else missing,
            nthread=getattr(model, "n_jobs", None),
            feature_types=getattr(model, "feature_types", None),
            enable_categorical=getattr(model, "enable_categorical", True),
        )
    elif missing is not None:
        raise XGBoostError("With a DMatrix, give missing to the DMatrix.")
    rounds = iteration_range or ALL_ROUNDS
    shares = booster.predict(
        X,
        pred_contribs=True,
        validate_features=validate_features,
        iteration_range=model._rounds(rounds) if hasattr(model, "_rounds") else rounds,
    )
    return shares[..., :-1], shares[..., -1]
