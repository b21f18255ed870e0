"""Cross-validation with a custom objective and metric, then training for the rounds it chose."""

import numpy as np
import xgboost as xgb
from sklearn.datasets import load_breast_cancer


def weighted_log_loss(margins, dtrain):
    labels = dtrain.get_label()
    p, weights = 1 / (1 + np.exp(-margins)), 1 + 2 * (labels == 0)
    return (p - labels) * weights, p * (1 - p) * weights


def brier(margins, dtrain):
    return "brier", float(np.mean((1 / (1 + np.exp(-margins)) - dtrain.get_label()) ** 2))


if __name__ == "__main__":
    dtrain = xgb.DMatrix(*load_breast_cancer(return_X_y=True))
    params = {"max_depth": 3, "eta": 0.5, "base_score": 0, "eval_metric": "auc"}
    custom = {"obj": weighted_log_loss, "custom_metric": brier}
    history = xgb.cv(
        params,
        dtrain,
        100,
        nfold=4,
        stratified=True,
        early_stopping_rounds=3,
        seed=3,
        verbose_eval=5,
        **custom,
    )
    print(history.round(12).to_csv())
    booster = xgb.train(params, dtrain, len(history), evals=[(dtrain, "train")], **custom)
    print(booster.predict(dtrain)[:20].tolist())
