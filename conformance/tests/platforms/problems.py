"""The trainings that are recorded on Windows. Their tables have the same bits on every platform."""

import hashlib
from typing import NamedTuple

import numpy as np


class Problem(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    params: dict
    rounds: int = 2
    sample_weight: np.ndarray | None = None
    qid: np.ndarray | None = None

    def train(self, library, **changes):
        matrix = library.DMatrix(self.X, self.y, weight=self.sample_weight, qid=self.qid)
        return library.train(self.params | changes, matrix, self.rounds)


def table(rows, columns, values=8):
    """Return whole numbers, and a noisy signal in them from 0 up to 4."""
    random = np.random.RandomState(0)
    X = random.randint(0, values, (rows, columns)).astype(float)
    return X, (X.sum(axis=1) / columns + random.randint(0, values, rows)) * 2 / values


def _problems():
    wide, long, (X, y) = table(60, 12), table(3001, 2), table(120, 3, values=30)
    columns = {"colsample_bytree": 0.8, "colsample_bylevel": 0.7}
    yield "columns", Problem(*wide, columns | {"colsample_bynode": 0.6})
    yield "exact", Problem(*wide, columns | {"subsample": 0.7, "tree_method": "exact"})
    yield "one thread", Problem(*long, {"subsample": 0.7})
    yield "two threads", Problem(*long, {"subsample": 0.7, "nthread": 2, "tree_method": "approx"})
    deep = {"max_depth": 4, "min_child_weight": 0}
    yield (
        "logistic",
        Problem(X, 1.0 * (y > 2), {"objective": "binary:logistic", "eta": 0.2} | deep, 12),
    )
    yield "softmax", Problem(X, y // 1, {"objective": "multi:softprob", "num_class": 4})
    yield "poisson", Problem(X, y // 1, {"objective": "count:poisson"})
    yield "squared log", Problem(X, y, {"objective": "reg:squaredlogerror"}, 4)
    pairs = {"objective": "rank:ndcg", "lambdarank_pair_method": "mean"}
    yield "pairs", Problem(X, y // 1, pairs, qid=np.arange(len(y)) // 12)
    yield "lone partners", Problem(X, np.arange(120) % 3 // 2, pairs, qid=np.arange(len(y)) // 3)
    dart = {"booster": "dart", "one_drop": True, "colsample_bytree": 0.7}
    yield "dropout", Problem(X, y, dart, 6)
    yield "weighted dropout", Problem(X, y, dart | {"sample_type": "weighted"}, 6)
    yield "by gradient", Problem(*long, {"sampling_method": "gradient_based", "subsample": 0.5})
    missing = np.where(y[:, None] > 2, np.nan, np.minimum(X, 17))
    yield "upper edge", Problem(missing, y, {})
    quantile = {"objective": "reg:quantileerror", "quantile_alpha": 0.3}
    yield "quantile", Problem(X, y, quantile | deep, 5)


PROBLEMS = {
    name: problem._replace(params={"max_depth": 2, "nthread": 1, "seed": 7} | problem.params)
    for name, problem in _problems()
}


def tied_columns():
    """Return columns with many ties, and weights whose float32 sums depend on their order."""
    random = np.random.RandomState(0)
    return random.randint(0, 20, (128, 100)).astype(float), random.randint(1, 3, 128) / 10


def arguments():
    """Return float32 arguments for the C library's functions, of both signs and many sizes."""
    random = np.random.RandomState(0)
    return np.ldexp(random.uniform(-1, 1, 20_000), random.randint(-6, 7, 20_000)).astype("f4")


def digest(values):
    """Return a checksum of float32 values, in which every NaN counts alike."""
    return hashlib.sha256(np.nan_to_num(np.array(values, "f4")).tobytes()).hexdigest()[:16]
