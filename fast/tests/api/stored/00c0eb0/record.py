"""Wrote the files beside it, with the package at the commit that names this folder.

They stand for what users have stored, so never write them again with a later version.
"""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import veriboost as xgb

FOLDER = Path(__file__).parent
SAMPLED = {"max_depth": 2, "subsample": 0.7, "colsample_bytree": 0.7, "seed": 3}


def table():
    index = np.arange(60)
    kinds = pd.Categorical(np.array(["côte", "b", "c", "d", "e", "f"])[index * 5 % 6])
    frame = pd.DataFrame({"größe": index * 7 % 11, "unit\x1fprice": index % 13 / 4, "kind": kinds})
    return frame, (index * 7 % 11 + index % 6) % 3


def two_more_rounds(stored):
    """Predict with a stored model or estimator, train it further, and predict again."""
    frame, y = table()
    if isinstance(stored, xgb.XGBClassifier):
        before = stored.predict_proba(frame)
        stored.fit(frame, np.array(["x", "y", "z"])[y], xgb_model=stored.get_booster())
        return [before, stored.predict_proba(frame)]
    matrix = xgb.DMatrix(frame, y, enable_categorical=True)
    later = xgb.train(SAMPLED, matrix, 2, xgb_model=stored)
    return [stored.predict(matrix), later.predict(matrix)]


def load(path):
    return (
        pickle.loads(path.read_bytes()) if path.suffix == ".pkl" else xgb.Booster(model_file=path)
    )


if __name__ == "__main__":
    frame, y = table()
    matrix = xgb.DMatrix(frame, y, enable_categorical=True)
    classes = SAMPLED | {"objective": "multi:softprob", "num_class": 3}
    booster = xgb.train(classes, matrix, 2)
    booster.save_model(FOLDER / "default.json")
    xgb.train(classes | {"dialect": "3.2"}, matrix, 2).save_model(FOLDER / "3.2.ubj")
    xgb.train(classes | {"dialect": "3.5"}, matrix, 2).save_model(FOLDER / "3.5.ubj")
    estimator = xgb.XGBClassifier(n_estimators=2, **SAMPLED)
    estimator.fit(frame, np.array(["x", "y", "z"])[y])
    (FOLDER / "default-booster.pkl").write_bytes(pickle.dumps(booster))
    (FOLDER / "default-classifier.pkl").write_bytes(pickle.dumps(estimator))
    files = [path for path in FOLDER.iterdir() if path.suffix in (".json", ".ubj", ".pkl")]
    results = {path.name: two_more_rounds(load(path)) for path in files}
    np.savez_compressed(FOLDER / "predictions.npz", **results)
