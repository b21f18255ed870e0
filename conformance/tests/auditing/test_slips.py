"""An honest model, audited on data that differs in an everyday way: the true cause is named."""

import io
import re

import numpy as np
import pandas as pd
import pytest
import xgboost
from sklearn import preprocessing
from sklearn.model_selection import train_test_split
from sklearn.utils.class_weight import compute_sample_weight
from veriboost_conformance import audit

RANDOM = np.random.RandomState(0)
X = pd.DataFrame(np.exp(RANDOM.randn(1500, 4) / 2) * [1, 30, 1000, 5], columns=list("abcd"))
X["month"] = RANDOM.randint(1, 13, 1500)
AMOUNTS = np.exp(np.sin(X / X.std() * 2).sum(axis=1) / 2 + RANDOM.randn(1500) / 4)
X.loc[RANDOM.rand(1500) < 0.1, "d"] = np.nan
PLAIN, SAMPLED = {"max_depth": 4}, {"max_depth": 4, "subsample": 0.8, "colsample_bytree": 0.8}
BINARY = PLAIN | {"objective": "binary:logistic"}
SPLIT = "X, _, y, _ = train_test_split(X, y, test_size={}, random_state={})"


def trained(X, y, params=PLAIN, sample_weight=None):
    matrix = xgboost.DMatrix(X, y, weight=sample_weight)
    return xgboost.train(params | {"nthread": 1}, matrix, 5).save_raw("json")


def prepared(code, y):
    """Return the arguments of a training after these statements."""
    tools = {"np": np, "train_test_split": train_test_split, **vars(preprocessing)}
    names = tools | {"compute_sample_weight": compute_sample_weight, "sample_weight": None}
    exec(code, names := names | {"X": X.copy(), "y": y})
    return {name: names[name] for name in ("X", "y", "sample_weight")}


def exported(table, float_format):
    return pd.read_csv(io.StringIO(table.to_csv(index=False, float_format=float_format)))


@pytest.mark.parametrize(
    ("code", "params", "name", "words"),
    [
        (SPLIT.format(0.2, 42), PLAIN, "rows", "test_size=0.2, random_state=42), or 80%"),
        (SPLIT.format(0.33, 57), SAMPLED, "rows", "test_size=0.33, random_state=57"),
        (SPLIT.format(0.3, 7), {"max_depth": 1}, "rows", "random_state=7"),
        (SPLIT.format(0.25, "1, stratify=y"), BINARY, "rows", "random_state=1, stratify=y"),
        (f"{SPLIT.format(0.2, 0)}; {SPLIT.format(0.25, 0)}", PLAIN, "rows", "and then"),
        ("X = X.sample(frac=0.7, random_state=3); y = y[X.index]", PLAIN, "rows", "frac=0.7"),
        ("X, y = X[:1111], y[:1111]", PLAIN, "rows", "the first 1,111 rows"),
        ("X, y = X[:1200], y[:1200]", BINARY | SAMPLED, "rows", "the first 1,200 rows"),
        ("X, y = X[1:], y[1:]", PLAIN, "rows", "the last 1,499 rows"),
        ("X, y = X[X.month < 10], y[X.month < 10]", PLAIN, "rows", "'month' < 10"),
        ("X = X.dropna(); y = y[X.index]", PLAIN, "rows", "no missing value"),
        ("X = StandardScaler().fit_transform(X)", SAMPLED, "scaling", "StandardScaler"),
        ("X = RobustScaler().fit_transform(X)", {"tree_method": "exact"}, "scaling", "Robust"),
        ("X['c'] = np.log1p(X.c)", PLAIN, "scaling", "'c' transformed by log1p"),
        (SPLIT.format(0.2, 1) + "; X = MinMaxScaler().fit_transform(X)", PLAIN, "rows", "MinMax"),
        ("X = X.round(2)", PLAIN, "digits", "rounded to 2 decimals"),
        ("X = X.fillna(X.median())", PLAIN, "missing", "median"),
        ("y = np.log(y)", PLAIN, "labels", "transformed by log"),
        ("sample_weight = compute_sample_weight('balanced', y)", BINARY, "weights", "balance"),
    ],
)
def test_a_slip_is_named_with_the_code_that_undoes_it(code, params, name, words):
    y = (AMOUNTS > 1.2) * 1 if "objective" in params else AMOUNTS
    model = trained(**prepared(code, y), params=params)
    report = audit(model, X, y, params)
    assert (report.verdict, report.cause.name) == ("violates", name)
    assert words in report.cause.message
    assert audit(model, **prepared(re.search("`(.*)`", report.next_step)[1], y), params=params).ok


def test_a_split_is_found_together_with_parameters_that_nobody_stated():
    model = trained(**prepared(SPLIT.format(0.2, 42), AMOUNTS), params=SAMPLED | {"eta": 0.1})
    report = audit(model, X, AMOUNTS)
    assert report.verdict == "inconclusive"
    for clause in ("conforms with", "random_state=42", "eta = 0.1", "subsample = 0.8"):
        assert clause in report.cause.message


def test_a_random_split_from_an_unusual_seed_is_told_from_a_subsample():
    split = trained(**prepared(SPLIT.format(0.3, 987654), AMOUNTS))
    cause = audit(split, X, AMOUNTS, PLAIN).cause
    assert cause.name == "rows" and "70%" in cause.message and "random_state" not in cause.message
    sample = trained(X, AMOUNTS, PLAIN | {"subsample": 0.7, "seed": 987654})
    assert audit(sample, X, AMOUNTS, PLAIN).cause.name == "sample"


@pytest.mark.parametrize("method", ["hist", "exact"])
@pytest.mark.parametrize("float_format", ["%.6g", "%.3g", "%.2f"])
def test_features_that_lost_digits(float_format, method):
    params = PLAIN | {"tree_method": method}
    report = audit(trained(X, AMOUNTS, params), exported(X, float_format), AMOUNTS, params)
    assert (report.verdict, report.cause.name) == ("violates", "digits")
    assert "'month'" not in report.cause.message


def test_labels_that_lost_digits():
    cause = audit(trained(X, AMOUNTS), X, AMOUNTS.round(3), PLAIN).cause
    assert cause.name == "digits" and "labels" in cause.message


def test_a_transform_that_cannot_be_restored_is_shown_by_moving_the_thresholds():
    cause = audit(trained(X.assign(b=X.b**2 - 7), AMOUNTS), X, AMOUNTS, PLAIN).cause
    assert cause.name == "cuts" and "saw 'b' scaled or otherwise transformed" in cause.message


@pytest.mark.parametrize(
    "code",
    [
        "keep = (X.a < 1.5) | (y > 1); X, y = X[keep], y[keep]",
        "keep = (X.index % 2 == 0) | (y > y.median()); X, y = X[keep], y[keep]",
        "X, y = X.drop([5, 70, 900]), y.drop([5, 70, 900])",
        "X['b'] = X.b[::-1].to_numpy()",
        "X['a'] = 0",
        "sample_weight = 1 + X.index % 2",
    ],
)
def test_what_no_trial_shows_is_unknown(code):
    report = audit(trained(**prepared(code, AMOUNTS)), X, AMOUNTS, PLAIN)
    assert (report.verdict, report.cause.name) == ("violates", "unknown")
    assert str(report.findings[0]) in report.summary[1]


def test_progress_goes_on_through_the_search_and_ends_at_its_total():
    calls = []
    audit(trained(X, AMOUNTS, {"eta": 0.1}), X, AMOUNTS, {}, progress=lambda *c: calls.append(c))
    searching = [done for done, total in calls if total > 5]
    assert len(searching) > 5 and searching == sorted(searching) and calls[-1][0] == calls[-1][1]
