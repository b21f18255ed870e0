"""Record what xgboost's Windows wheels compute. `tox -e windows` runs this under Wine."""

import ctypes
import gzip
import json
from pathlib import Path

import numpy as np
import xgboost
from platforms.problems import PROBLEMS, arguments, digest, tied_columns


def trained(problem):
    booster = problem.train(xgboost)
    predictions = booster.predict(xgboost.DMatrix(problem.X))
    return {"model": json.loads(booster.save_raw("json")), "predictions": digest(predictions)}


def cuts():
    X, weights = tied_columns()
    return digest(xgboost.QuantileDMatrix(X, weight=weights, max_bin=8).get_quantile_cut()[1])


def results(name):
    function = ctypes.CFUNCTYPE(ctypes.c_float, ctypes.c_float)((name, ctypes.CDLL("ucrtbase")))
    return digest(np.array([function(x) for x in arguments().tolist()]))


if __name__ == "__main__":
    record = {
        "models": {name: trained(problem) for name, problem in PROBLEMS.items()},
        "cuts": cuts(),
        "functions": {name: results(name) for name in ("expf", "logf", "log1pf")},
    }
    path = Path(__file__).with_name("recorded") / f"windows-{xgboost.__version__[:3]}.json.gz"
    path.write_bytes(gzip.compress(json.dumps(record).encode(), mtime=0))
