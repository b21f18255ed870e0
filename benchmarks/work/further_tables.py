"""Seeded tables for categories, insurance claims, survival, ranking and several targets."""

import numpy as np
import pandas as pd

from .tables import LOGISTIC, Table, signal

_LEVELS = (2, 3, 5, 7, 9, 14, 16, 41)
_ROWS_PER_QUERY = 100  # on average


def _scored(n_rows: int, n_columns: int) -> tuple[np.ndarray, np.ndarray, np.random.Generator]:
    rng = np.random.default_rng(5)
    features = rng.standard_normal((n_rows, n_columns), np.float32)
    return features, signal(features, rng), rng


def _with_categories(n_rows: int) -> tuple[pd.DataFrame, np.ndarray, np.random.Generator]:
    """Return six numeric columns, eight categorical ones, and a score that depends on all."""
    features, score, rng = _scored(n_rows, 6)
    frame = pd.DataFrame(features).add_prefix("number ")
    for size in _LEVELS:
        codes = rng.zipf(1.3, n_rows) % size
        frame[f"one of {size}"] = pd.Categorical.from_codes(codes, range(size))
        score += rng.normal(scale=0.3, size=size)[codes]
    return frame, score, rng


def categories(n_rows: int) -> Table:
    frame, score, _ = _with_categories(n_rows)
    return Table(frame, (score > 0).astype(np.float32), LOGISTIC, {"enable_categorical": True})


def claim_counts(n_rows: int) -> Table:
    """Return mostly zeros, with the log of exposure as base margin and one rising feature."""
    frame, score, rng = _with_categories(n_rows)
    exposure = rng.uniform(0.1, 1, n_rows)
    counts = rng.poisson(0.15 * exposure * np.exp((score + frame["number 0"]) / 3))
    task = {"objective": "count:poisson", "monotone_constraints": "(1)"}
    extras = {"enable_categorical": True, "base_margin": np.log(exposure)}
    return Table(frame, counts.astype(np.float32), task, extras)


def claim_amounts(n_rows: int) -> Table:
    table = claim_counts(n_rows)
    amounts = np.random.default_rng(6).gamma(table.labels / 2, 2000)
    return Table(table.features, amounts, {"objective": "reg:tweedie"}, table.extras)


def hazards(n_rows: int) -> Table:
    """Return times of death, or minus the times at which rows left the study."""
    features, score, rng = _scored(n_rows, 18)
    death, leaving = rng.exponential(30 * np.exp(-score)), rng.uniform(1, 22, n_rows)
    return Table(
        features, np.where(death < leaving, death, -leaving), {"objective": "survival:cox"}
    )


def failure_times(n_rows: int) -> Table:
    table = hazards(n_rows)
    times = abs(table.labels)
    upper = np.where(table.labels > 0, times, np.inf)
    bounds = {"label_lower_bound": times, "label_upper_bound": upper}
    return Table(table.features, times, {"objective": "survival:aft"}, bounds)


def queries(n_rows: int) -> Table:
    features, score, rng = _scored(n_rows, 46)
    qid = np.sort(rng.integers(n_rows // _ROWS_PER_QUERY, size=n_rows))
    grades = np.digitize(score, [0, 1, 1.8, 2.4]).astype(np.float32)
    return Table(features, grades, {"objective": "rank:ndcg"}, {"qid": qid})


def targets(n_rows: int) -> Table:
    features, _, rng = _scored(n_rows, 28)
    labels = np.column_stack([signal(features, rng) for _ in range(3)])
    return Table(features, labels, {"objective": "reg:squarederror"})
