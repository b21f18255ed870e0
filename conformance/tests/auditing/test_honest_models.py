"""No false alarm: what xgboost or the engine really trained conforms."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse
import veriboost
import veriboost_reference
import xgboost
from auditing.problems import (
    CORE_OBJECTIVES,
    METHODS,
    OBJECTIVES,
    STANDARD,
    Problem,
    mixture,
    problem,
)
from sklearn import datasets
from veriboost_conformance import audit


def assert_conforms(case, model=None, **keywords):
    report = case.audit(case.saved() if model is None else model, **keywords)
    assert report.verdict == "conforms", f"{case.params}\n{report}"
    return report


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("objective", OBJECTIVES)
def test_every_objective_conforms(objective, method):
    report = assert_conforms(problem(objective, tree_method=method, **STANDARD))
    assert report.nodes > 3 * report.trees


@pytest.mark.parametrize("scope", ["tree", "level", "node"])
def test_a_column_sample_of_rate_0_has_one_column(scope):
    assert_conforms(problem(**{f"colsample_by{scope}": 0}))


@pytest.mark.parametrize("estimated", [1, 0])
def test_boost_from_average_is_held_to_what_is_stated(estimated):
    case = problem(boost_from_average=estimated)
    model = case.saved(library=veriboost)  # xgboost cannot train with 0 and no base_score
    assert_conforms(case, model)
    report = case.given(boost_from_average=not estimated).audit(model)
    assert (report.verdict, report.findings[0].check) == ("violates", "intercept")


@pytest.mark.parametrize("batch", range(8))
def test_random_mixtures_of_parameters_conform(batch):
    for seed in range(50 * batch, 50 * batch + 50):
        assert_conforms(mixture(seed))


@pytest.mark.parametrize("sampled", [{}, STANDARD], ids=["plain", "sampled"])
@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("load", "params"),
    [
        (datasets.load_diabetes, {}),
        (datasets.load_breast_cancer, {"objective": "binary:logistic"}),
        (datasets.load_iris, {"objective": "multi:softprob", "num_class": 3}),
    ],
    ids=["diabetes", "cancer", "iris"],
)
def test_three_hundred_rounds_on_real_data_conform(load, params, method, sampled):
    X, y = load(return_X_y=True)
    case = Problem(X[:, :6], y, params | sampled | {"tree_method": method}, rounds=300)
    assert assert_conforms(case).trees == 300 * params.get("num_class", 1)


def test_a_column_sample_of_many_features_is_replayed():
    """Only long lists show how a release scales its draws."""
    X = np.random.RandomState(0).randn(30, 700)
    assert_conforms(Problem(X, X[:, 0], {"colsample_bytree": 0.3, "max_depth": 2}, rounds=6))


@pytest.mark.parametrize("method", METHODS)
def test_rows_enough_to_merge_sketches_conform(method):
    assert_conforms(problem("binary:logistic", rows=9000, tree_method=method, max_bin=32))


@pytest.mark.parametrize("method", METHODS)
def test_several_targets_with_base_margins_conform(method):
    case = problem(tree_method=method, subsample=0.8)
    margins = np.random.RandomState(0).randn(200, 2)
    assert_conforms(replace(case, y=np.c_[case.y, case.y**2]).with_extras(base_margin=margins))


@pytest.mark.parametrize("method", METHODS)
def test_labels_too_wide_for_exact_sums_conform(method):
    case = problem(tree_method=method)
    assert_conforms(replace(case, y=case.y * 10.0 ** np.linspace(-6, 6, 200)))


def test_fewer_rows_than_features_under_interaction_constraints_conform():
    """Before 3.5, exact then hides the last features from the root."""
    X = np.array([[0, 0, 0, 0], [1, 0, 0, 0], [1, 0, 0, 1]])
    params = {"tree_method": "exact", "interaction_constraints": "[[0, 1]]", "base_score": 0}
    assert_conforms(Problem(X, [0, 0, 9], params))


def test_missing_values_alone_against_a_monotone_constraint_conform():
    """exact only sends them left here, which the constraint forbids."""
    params = {"tree_method": "exact", "min_child_weight": 0, "monotone_constraints": (-1,)}
    assert_conforms(Problem(np.c_[[0, 0, np.nan]], [0, 1, 0], params))


def test_a_weak_split_above_a_strong_one_conforms_only_under_exact():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 10, 11, 0]
    case = Problem(np.array(X), y, {"gamma": 5, "lambda": 0, "tree_method": "exact"}, rounds=1)
    assert assert_conforms(case).nodes == 7
    stump = case.given(tree_method="hist").saved()
    assert [finding.check for finding in case.audit(stump).findings] == ["unsplit"]
    assert "gamma" in {f.check for f in case.given(tree_method="hist").audit(case.saved()).findings}


def test_absent_entries_of_a_sparse_matrix_are_missing():
    case = problem()
    assert_conforms(replace(case, X=scipy.sparse.csr_matrix(np.nan_to_num(case.X))))


@pytest.mark.parametrize("dialect", ["3.2", "3.4", "3.5"])
@pytest.mark.parametrize("objective", CORE_OBJECTIVES)
def test_the_engines_booster_brings_its_parameters_and_dialect(objective, dialect):
    case = problem(objective, dialect=dialect, max_depth=3, **STANDARD)
    report = audit(case.fit(veriboost), case.X, case.y)
    assert (report.verdict, report.dialect) == ("conforms", dialect)


@pytest.mark.parametrize("objective", CORE_OBJECTIVES[:2])
def test_float64_arithmetic_conforms_only_as_foreign(objective):
    case = problem(objective, rows=60, tree_method="exact", max_depth=3)
    params = case.params | {"dialect": "paper"}
    model = veriboost_reference.train(params, case.X.astype("f4").tolist(), case.y.tolist(), 4)
    assert assert_conforms(case.given(dialect="paper"), model).dialect == "foreign"
    strict = case.audit(model, dialect="3.4")
    assert (strict.verdict, strict.cause.name) == ("violates", "foreign")  # its ties differ too


@pytest.mark.parametrize("estimator", [xgboost.XGBRFClassifier, xgboost.XGBClassifier])
@pytest.mark.filterwarnings("ignore:.*deprecated")
def test_an_estimator_brings_its_parameters_and_missing_marker(estimator):
    case = problem("binary:logistic")
    X = np.nan_to_num(case.X, nan=-9)
    fitted = estimator(n_estimators=4, max_depth=3, missing=-9, n_jobs=1).fit(X, case.y)
    report = audit(fitted, X, case.y)
    assert (report.verdict, report.trees) == ("conforms", 4)


def test_progress_counts_the_trees():
    calls = []
    assert_conforms(problem(), progress=lambda *call: calls.append(call))
    assert calls == [(1, 4), (2, 4), (3, 4), (4, 4)]
