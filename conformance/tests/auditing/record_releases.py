"""Run this under an xgboost release to store its models for `test_releases.py`.

It imports nothing of veriboost, so any environment with xgboost and numpy will do.
"""

import gzip
import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).with_name("releases")
SAMPLED = {"subsample": 0.8, "colsample_bytree": 0.7, "colsample_bylevel": 0.8, "seed": 5}
PARAMETERS = [
    {"tree_method": method, "objective": objective, "max_depth": 2, "max_bin": 32, **sampled}
    for method in ("hist", "approx", "exact")
    for objective, sampled in (("reg:squarederror", {}), ("binary:logistic", SAMPLED))
]


def table():
    random = np.random.RandomState(0)
    X = random.randn(1000, 6)
    y = 1.0 * (X.sum(axis=1) + random.randn(1000) > 0.5)
    X[random.rand(1000, 6) < 0.1] = np.nan
    return X, y


def record():
    import xgboost

    entries = []
    for params in PARAMETERS:
        booster = xgboost.train(params | {"nthread": 1}, xgboost.DMatrix(*table()), 4)
        model, config = json.loads(booster.save_raw("json")), json.loads(booster.save_config())
        entries.append({"model": model, "config": config})
    content = gzip.compress(json.dumps(entries).encode(), mtime=0)
    (FOLDER / f"{xgboost.__version__}.json.gz").write_bytes(content)


if __name__ == "__main__":
    record()
