"""Seeded tables of several shapes, and the user's own."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

LOGISTIC = {"objective": "binary:logistic"}
_MOST_CLASSES = 30  # a target with more values is a quantity


@dataclass(frozen=True)
class Table:
    features: Any
    labels: np.ndarray
    task: dict[str, Any]  # the objective and its parameters
    extras: dict[str, Any] = field(default_factory=dict)  # further arguments of DMatrix

    def hold_out(self, n_rows: int) -> tuple["Table", "Table"]:
        """Return the table without its last rows, and those rows."""
        return self._take(slice(-n_rows)), self._take(slice(-n_rows, None))

    def _take(self, rows: slice) -> "Table":
        extras = {key: x[rows] if np.ndim(x) else x for key, x in self.extras.items()}
        return Table(self.features[rows], self.labels[rows], self.task, extras)


def signal(features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a noisy score of unit variance, with slopes, products and bends on many columns."""
    used = features[:, rng.permutation(features.shape[1])[:28]]
    used = (used - used.mean(axis=0)) / (used.std(axis=0) + 1e-6)
    score = used @ rng.normal(size=used.shape[1]).astype(np.float32) / np.sqrt(used.shape[1])
    score += used[:, 0] * used[:, 1] / 2 + np.sin(2 * used[:, 2]) + abs(used[:, 3]) / 2
    score = score / score.std() + rng.normal(scale=0.5, size=len(score))
    return ((score - score.mean()) / score.std()).astype(np.float32)


def _binary(features: np.ndarray, rng: np.random.Generator) -> Table:
    return Table(features, (signal(features, rng) > 0).astype(np.float32), LOGISTIC)


def dense(n_rows: int, n_columns: int = 28) -> Table:
    rng = np.random.default_rng(0)
    return _binary(rng.standard_normal((n_rows, n_columns), np.float32), rng)


def missing(n_rows: int) -> Table:
    table = dense(n_rows)
    table.features[np.random.default_rng(1).random(table.features.shape, np.float32) < 0.2] = np.nan
    return table


def indicators(n_rows: int) -> Table:
    """Return 80 columns of 0 and 1, half of them one-hot, 16 small counts and 4 real numbers."""
    rng = np.random.default_rng(2)
    one_hot = [np.eye(size)[rng.zipf(1.5, n_rows) % size] for size in (4, 6, 10, 20)]
    flags = rng.random((n_rows, 40)) < rng.uniform(0.01, 0.5, 40)
    counts = rng.poisson(rng.uniform(0.5, 8, 16), (n_rows, 16))
    columns = [*one_hot, flags, counts, rng.lognormal(size=(n_rows, 4))]
    return _binary(np.hstack(columns, dtype=np.float32), rng)


def narrow(n_rows: int) -> Table:
    """Return a survey of an age, a count and five answers of yes or no, with a real target."""
    rng = np.random.default_rng(7)
    answers = rng.random((n_rows, 5)) < [0.5, 0.5, 0.3, 0.1, 0.05]
    columns = [rng.integers(18, 80, (n_rows, 1)), rng.poisson(1, (n_rows, 1)), answers]
    features = np.hstack(columns, dtype=np.float32)
    return Table(features, signal(features, rng), {"objective": "reg:squarederror"})


def wide(n_rows: int) -> Table:
    return dense(n_rows, min(n_rows // 2, 2_000))


def multiclass(n_rows: int, n_classes: int = 10) -> Table:
    rng = np.random.default_rng(3)
    features = rng.standard_normal((n_rows, 28), np.float32)
    labels = np.argmax([signal(features, rng) for _ in range(n_classes)], axis=0)
    task = {"objective": "multi:softprob", "num_class": n_classes}
    return Table(features, labels.astype(np.float32), task)


def sparse(n_rows: int) -> Table:
    """Return 50 entries a row, in up to 50,000 columns, of which some are common."""
    rng, n_columns = np.random.default_rng(4), min(2 * n_rows, 50_000)
    columns = (n_columns * rng.random(50 * n_rows) ** 2).astype(np.int32)
    values = rng.random(len(columns), np.float32) + np.float32(0.5)
    starts = np.arange(0, len(columns) + 1, 50, dtype=np.int32)
    features = scipy.sparse.csr_matrix((values, columns, starts), (n_rows, n_columns))
    features.sum_duplicates()
    score = features @ (rng.normal(size=n_columns) / (1 + np.arange(n_columns) / 100))
    return Table(features, (score > np.median(score)).astype(np.float32), LOGISTIC)


def from_file(path: Path, target: str, dropped: Sequence[str]) -> Table:
    """Read a CSV or Parquet file as a user would prepare it: shuffled, with text made one-hot."""
    frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
    frame = frame.dropna(subset=[target]).sample(frac=1, random_state=0)
    features = pd.get_dummies(frame.drop(columns=[target, *dropped])).to_numpy(np.float32)
    table = Table(np.ascontiguousarray(features), frame[target].to_numpy(), {})
    codes, classes = pd.factorize(frame[target], sort=True)
    if len(classes) == 2:
        return replace(table, labels=codes.astype(np.float32), task=LOGISTIC)
    if len(classes) <= _MOST_CLASSES:
        task = {"objective": "multi:softprob", "num_class": len(classes)}
        return replace(table, labels=codes.astype(np.float32), task=task)
    task = {"objective": "reg:squarederror"}
    return replace(table, labels=table.labels.astype(np.float32), task=task)
