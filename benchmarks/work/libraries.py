"""Each library's way from raw arrays to a finished model, under the same settings."""

from importlib import import_module
from typing import Any

import numpy as np

from .jobs import Run


def train(library: str, run: Run) -> Any:
    if library == "lightgbm":
        return _train_lightgbm(run)
    if library == "scikit-learn":
        return _train_scikit_learn(run)
    module, table = import_module(library), run.table
    # QuantileDMatrix is xgboost's quicker and smaller way to hist.
    is_hist = run.params["tree_method"] == "hist" and run.earlier is None
    matrix = module.QuantileDMatrix if is_hist else module.DMatrix
    data = matrix(table.features, table.labels, nthread=run.params["nthread"], **table.extras)
    return module.train(run.params, data, run.rounds, xgb_model=run.earlier)


def fit_estimator(library: str, run: Run) -> Any:
    """Fit the estimator of "veriboost", of "xgboost", or of xgboost "patched"."""
    if library == "patched":
        with import_module("veriboost").patch_xgboost() as patch:
            model = fit_estimator("xgboost", run)
        assert not patch.fallbacks
        return model
    kind = "XGBRegressor" if run.params["objective"] == "reg:squarederror" else "XGBClassifier"
    params = run.params | {"n_estimators": run.rounds}
    params["n_jobs"] = params.pop("nthread")
    return getattr(import_module(library), kind)(**params).fit(run.table.features, run.table.labels)


def held_out_loss(library: str, model: Any, run: Run) -> float:
    """Return the log loss of a classifier, or the root mean squared error of a regressor."""
    features, labels = run.held_out.features, run.held_out.labels
    if library == "scikit-learn":
        predicted = getattr(model, "predict_proba", model.predict)(features)
    else:
        predicted = (model.predict if library == "lightgbm" else model.inplace_predict)(features)
    if run.params["objective"] == "reg:squarederror":
        return float(np.sqrt(np.mean((predicted - labels) ** 2)))
    if predicted.ndim == 1:
        predicted = np.column_stack([1 - predicted, predicted])
    chances = predicted[np.arange(len(labels)), labels.astype(int)]
    return float(-np.mean(np.log(np.maximum(chances, 1e-15))))


def _train_lightgbm(run: Run) -> Any:
    import lightgbm

    objectives = {
        "reg:squarederror": "regression",
        "binary:logistic": "binary",
        "multi:softprob": "multiclass",
    }
    params = {
        "objective": objectives[run.params["objective"]],
        "num_class": run.params.get("num_class", 1),
        "learning_rate": run.params["eta"],
        "max_depth": run.params["max_depth"],
        "num_leaves": 2 ** run.params["max_depth"],
        "max_bin": run.params["max_bin"] - 1,
        "lambda_l2": 1,
        "min_sum_hessian_in_leaf": 1,
        "min_data_in_leaf": 1,
        "num_threads": run.params["nthread"],
        "verbose": -1,
    }
    data = lightgbm.Dataset(run.table.features, run.table.labels, params=params)
    return lightgbm.train(params, data, run.rounds)


def _train_scikit_learn(run: Run) -> Any:
    from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
    from threadpoolctl import threadpool_limits

    regresses = run.params["objective"] == "reg:squarederror"
    model = (HistGradientBoostingRegressor if regresses else HistGradientBoostingClassifier)(
        learning_rate=run.params["eta"],
        max_iter=run.rounds,
        max_depth=run.params["max_depth"],
        max_leaf_nodes=None,
        max_bins=run.params["max_bin"] - 1,
        l2_regularization=1,
        # It has no limit on hessians. Under log loss, a hessian of 1 takes at least four rows.
        min_samples_leaf=1 if regresses else 4,
        early_stopping=False,
    )
    with threadpool_limits(run.params["nthread"], "openmp"):
        return model.fit(run.table.features, run.table.labels)
