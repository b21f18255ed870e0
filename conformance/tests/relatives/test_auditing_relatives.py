"""The audit passes honest LightGBM and scikit-learn models, and no tampered one."""

import copy
import re
from collections import Counter

import lightgbm
import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from veriboost_conformance import InputError, audit, compare
from veriboost_conformance.models import read_model

QUIET = {"verbose": -1, "num_threads": 1}


def problem(seed):
    """Draw a table aimed at the binning rules, its labels, weights and number of classes."""
    random = np.random.RandomState(seed)
    n = random.choice([12, 40, 120, 400])
    kinds = [
        random.randn(n),
        random.randint(0, 3, n),
        random.randint(-9, 9, n),
        -random.rand(n).round(1),
        (random.rand(n) < 0.15) * random.randn(n),
        np.where(random.rand(n) < 0.8, 2, random.randint(-2, 6, n)),
    ]
    X = np.column_stack(kinds)[:, random.choice(len(kinds), random.randint(1, 5))]
    X[random.rand(*X.shape) < random.choice([0, 0, 0.05, 0.3, 0.8], X.shape[1])] = np.nan
    signal = np.nan_to_num(X, nan=1) @ random.randn(X.shape[1]) + random.randn(n)
    n_classes = random.choice([0, 2, 3])
    y = signal * random.choice([1, 1000]) + random.choice([0, 50])
    if n_classes:
        y = np.searchsorted(np.quantile(signal, [0.7, 0.3][: n_classes - 1][::-1]), signal)
    weights = random.choice([0, 0.3, 1, 2.5], n, p=[0.05, 0.35, 0.3, 0.3])
    return random, X, y, weights if random.rand() < 0.4 else None, n_classes


def pick(random, **choices):
    return {name: values[random.randint(len(values))] for name, values in choices.items()}


def train_lightgbm(params, X, y, rounds=3, **columns):
    return lightgbm.train(params | QUIET, lightgbm.Dataset(X, y, **columns), rounds)


@pytest.fixture(scope="module")
def data():
    random = np.random.RandomState(0)
    X = random.randn(300, 3).round(1)
    y = X[:, 0] + np.sin(3 * X[:, 1]) + random.randn(300) / 2
    X[::7, 0] = np.nan
    return X, y


def test_honest_lightgbm_models_conform():
    nodes = 0
    for seed in range(250):
        random, X, y, weights, n_classes = problem(seed)
        params = pick(
            random,
            num_leaves=[2, 5, 31],
            max_depth=[-1, -1, 3],
            min_data_in_leaf=[1, 3, 8, 20],
            min_sum_hessian_in_leaf=[1e-3, 1e-3, 2],
            learning_rate=[0.1, 0.7, 0.123456789],
            lambda_l2=[0, 0, 1.23456789],
            lambda_l1=[0, 0, 0.3],
            min_gain_to_split=[0, 0, 0.5],
            max_bin=[255, 255, 16, 3],
            min_data_in_bin=[3, 3, 1, 10],
            bin_construct_sample_cnt=[200_000, 200_000, 100, 20],
            use_missing=[True, True, True, False],
            boost_from_average=[True, True, False],
            feature_pre_filter=[True, False],
        )
        params |= {"seed": seed, "enable_bundle": False}  # bundling has a test of its own
        if n_classes == 2:
            balance = [{}, {"is_unbalance": True}, {"scale_pos_weight": 3.3}][seed % 3]
            params |= {"objective": "binary", **balance}
        if n_classes == 3:
            params |= {"objective": "multiclass", "num_class": 3}
        margin = random.randn(len(y)) if seed % 5 == 0 and n_classes < 3 else None
        model = train_lightgbm(params, X, y, weight=weights, init_score=margin)
        report = audit(model, X, y, sample_weight=weights, base_margin=margin)
        assert report.verdict == "conforms", (seed, str(report))
        nodes += report.nodes
    assert nodes > 5000


def test_honest_scikit_learn_models_conform():
    nodes = 0
    for seed in range(120):
        random, X, y, weights, n_classes = problem(seed)
        params = pick(
            random,
            max_leaf_nodes=[2, 5, 31, None],
            max_depth=[None, None, 3],
            min_samples_leaf=[1, 3, 8, 20],
            learning_rate=[0.1, 0.7],
            l2_regularization=[0, 0, 1.23],
            max_bins=[255, 16, 2],
        )
        X[:2] = np.nan_to_num(X[:2])  # some releases refuse a column that is all missing
        kind = HistGradientBoostingClassifier if n_classes else HistGradientBoostingRegressor
        model = kind(max_iter=3, **params).fit(X, y, sample_weight=weights)
        report = audit(model, X, y, sample_weight=weights)
        assert report.verdict == "conforms", (seed, str(report))
        nodes += report.nodes
    assert nodes > 3000


def changed_text(text, tree, key, place, change):
    """Change one entry of a saved LightGBM tree."""
    line = list(re.finditer(rf"^{key}=(.*)$", text, re.MULTILINE))[tree]
    entries = line[1].split()
    entries[place] = str(change(float(entries[place])))
    return (text[: line.start(1)] + " ".join(entries) + text[line.end(1) :]).encode()


@pytest.mark.parametrize(
    ("key", "change", "checks"),
    [
        ("leaf_value", lambda value: value * 1.001, {"leaf"}),
        ("split_gain", lambda value: value * 1.001, {"gain"}),
        ("leaf_weight", lambda value: value * 1.001, {"cover"}),
        ("internal_weight", lambda value: value * 1.001, {"cover"}),
        ("leaf_count", lambda value: int(value) + 1, {"count"}),
        ("threshold", lambda value: value + 0.001, {"threshold", "routing"}),
        ("threshold", lambda value: value + 0.3, {"routing", "gain", "threshold"}),
        ("split_feature", lambda value: (int(value) + 1) % 3, {"routing", "gain"}),
    ],
)
@pytest.mark.parametrize("tree", [0, 2])
def test_each_changed_number_of_lightgbm_violates_at_its_node(data, key, change, checks, tree):
    X, y = data[0], data[1] > 0
    text = train_lightgbm({"objective": "binary", "num_leaves": 5}, X, y).model_to_string()
    for place in range(4):
        report = audit(changed_text(text, tree, key, place, change), X, y)
        first, node = report.findings[0], place + 4 * key.startswith("leaf")
        assert (report.verdict, first.tree, first.node) == ("violates", tree, node)
        assert first.check in checks


@pytest.mark.parametrize(
    ("field", "change", "at_leaves"),
    [
        ("value", lambda value: value * 1.001, True),
        ("count", lambda value: value + 1, True),
        ("gain", lambda value: value * 1.001, False),
        ("num_threshold", lambda value: value + 0.001, False),
        ("feature_idx", lambda value: (value + 1) % 3, False),
    ],
)
def test_each_changed_number_of_scikit_learn_violates_at_its_node(data, field, change, at_leaves):
    X, y = data
    honest = HistGradientBoostingRegressor(max_iter=3, max_leaf_nodes=5).fit(X, y)
    for node in np.flatnonzero(honest._predictors[1][0].nodes["is_leaf"] == at_leaves):
        model = copy.deepcopy(honest)
        values = model._predictors[1][0].nodes[field]
        values[node] = change(values[node])
        report = audit(model, X, y)
        first = report.findings[0]
        assert (report.verdict, first.tree, first.node) == ("violates", 1, node)


@pytest.mark.parametrize(("feature", "check"), [(0, "routing"), (1, "direction")])
def test_a_changed_direction_violates_whether_or_not_a_value_was_missing(data, feature, check):
    X, y = data[0][:, [feature]], data[1]
    ours = HistGradientBoostingRegressor(max_iter=1).fit(X, y)
    ours._predictors[0][0].nodes["missing_go_to_left"][0] ^= 1
    theirs = train_lightgbm({}, X, y, 1)
    other_way = 8 if read_model(theirs).trees[0].default_left[0] else 10
    text = changed_text(theirs.model_to_string(), 0, "decision_type", 0, lambda _: other_way)
    for report in (audit(ours, X, y), audit(text, X, y)):
        first = report.findings[0]
        assert (report.verdict, first.node, first.check) == ("violates", 0, check)


def test_a_changed_intercept_violates(data):
    X, y = data
    model = HistGradientBoostingRegressor(max_iter=1).fit(X, y)
    model._baseline_prediction += 1e-6
    assert audit(model, X, y).findings[0].check == "intercept"
    assert audit(train_lightgbm({}, X, y + 1e-3), X, y).verdict == "violates"


@pytest.mark.parametrize(
    ("trained", "stated", "check"),
    [
        ({"learning_rate": 0.1}, {"learning_rate": 0.1001}, "leaf"),
        ({"min_samples_leaf": 5}, {"min_samples_leaf": 20}, "rows"),
        ({"min_samples_leaf": 40}, {"min_samples_leaf": 20}, "unsplit"),
        ({"max_leaf_nodes": 4}, {"max_leaf_nodes": 5}, "unsplit"),
        ({"max_leaf_nodes": 5}, {"max_leaf_nodes": 4}, "leaves"),
        ({"max_depth": 3, "max_leaf_nodes": 7}, {"max_depth": 9}, "order"),
        ({"max_features": 0.3}, {"max_features": 1.0}, "best_split"),
    ],
)
def test_a_model_of_other_parameters_than_those_stated_violates(data, trained, stated, check):
    X, y = data
    names = {"min_samples_leaf": "min_child_samples", "max_leaf_nodes": "num_leaves"}
    names["max_features"] = "colsample_bytree"
    trained_there, stated_there = (
        {names.get(k, k): v for k, v in p.items()} for p in (trained, stated)
    )
    ours = HistGradientBoostingRegressor(max_iter=5, random_state=0, **trained).fit(X, y)
    theirs = train_lightgbm(trained_there, X, y, 5)
    for report in (audit(ours, X, y, stated), audit(theirs, X, y, stated_there)):
        assert report.verdict == "violates"
        assert check in {finding.check for finding in report.findings}


def test_lightgbm_is_held_to_its_estimate_of_a_leafs_rows_and_not_to_their_number():
    X, y = np.repeat([[1.0], [2.0]], [4, 16], axis=0), np.repeat([0, 1], [4, 16])
    heavy_few = np.repeat([4, 1], [4, 16])
    model = train_lightgbm(
        {"min_data_in_leaf": 10, "feature_pre_filter": False}, X, y, 1, weight=heavy_few
    )
    assert read_model(model).trees[0].counts.tolist() == [20, 4, 16]
    assert audit(model, X, y, sample_weight=heavy_few).verdict == "conforms"
    light_few = np.repeat([1, 4], [4, 16])
    model = train_lightgbm({"min_data_in_leaf": 1}, X, y, 1, weight=light_few)
    report = audit(model, X, y, {"min_data_in_leaf": 2}, sample_weight=light_few)
    assert [finding.check for finding in report.findings] == ["rows"]


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"bagging_fraction": 0.5, "bagging_freq": 1}, "bagging drew each tree's rows"),
        ({"data_sample_strategy": "goss"}, "goss"),
        ({"feature_fraction": 0.5}, "column samples are unknown"),
        ({"objective": "huber"}, "objective 'huber'"),
        ({"reg_sqrt": True}, "objective 'regression sqrt'"),
        ({"monotone_constraints": [1, 0, 0]}, "monotone_constraints"),
        ({"path_smooth": 2}, "path_smooth"),
        ({"boosting": "dart"}, "dart"),
    ],
)
def test_what_the_audit_cannot_follow_in_lightgbm_is_inconclusive(data, params, reason):
    report = audit(train_lightgbm(params, *data), *data)
    assert (report.verdict, report.findings) == ("inconclusive", [])
    assert reason in str(report.cause)


@pytest.mark.parametrize(
    ("params", "reason"),
    [
        ({"early_stopping": True}, "kept 270 of the 300 rows"),
        ({"max_features": 0.5}, "column samples are unknown"),
        ({"loss": "absolute_error"}, "objective 'absolute_error'"),
        ({"monotonic_cst": [1, 0, 0]}, "monotonic_cst"),
    ],
)
def test_what_the_audit_cannot_follow_in_scikit_learn_is_inconclusive(data, params, reason):
    report = audit(HistGradientBoostingRegressor(max_iter=2, **params).fit(*data), *data)
    assert (report.verdict, report.findings) == ("inconclusive", [])
    assert reason in str(report.cause)


def test_another_objective_than_the_stated_one_is_no_pass(data):
    model = train_lightgbm({}, *data)
    assert audit(model, *data, {"objective": "l2"}).ok
    assert "binary in the parameters" in str(audit(model, *data, {"objective": "binary"}).cause)


def test_class_weights_are_audited_as_sample_weights(data):
    X, y = data[0], data[1] > 1
    options = {"n_estimators": 2, "class_weight": {False: 1, True: 3}, "n_jobs": 1, "verbose": -1}
    model = lightgbm.LGBMClassifier(**options).fit(X, y)
    assert "class_weight" in str(audit(model, X, y).cause)
    assert audit(model, X, y, {"class_weight": None}, sample_weight=1 + 2 * y).ok


def test_an_estimators_own_parameters_may_be_stated(data):
    theirs = lightgbm.LGBMRegressor(n_estimators=2, n_jobs=1, verbose=-1)
    for model in (theirs, HistGradientBoostingRegressor(max_iter=2)):
        assert audit(model.fit(*data), *data, model.get_params()).ok


def test_bundled_features_that_clash_are_named():
    """LightGBM bundles these two, though 30 rows are unusual in both, and misses the best split."""
    X = np.repeat([[9, 1], [9, 0], [9, 1], [5, 1], [5, 0]], [20, 10, 10, 20, 140], axis=0)
    y = X @ [1, 2]
    report = audit(train_lightgbm({}, X, y, 1), X, y)
    assert (report.verdict, report.cause.name) == ("inconclusive", "bundling")
    assert audit(train_lightgbm({"enable_bundle": False}, X, y, 1), X, y).ok


def test_bins_from_other_rows_are_inconclusive():
    X = np.random.RandomState(0).rand(400, 2)
    y = X.sum(axis=1)
    part = lightgbm.Dataset(X, y, params=QUIET).subset(range(200))
    report = audit(lightgbm.train(QUIET, part, 3), X[:200], y[:200])
    assert (report.verdict, report.cause.name) == ("inconclusive", "cuts")


def test_data_is_read_as_lightgbm_reads_it(data):
    X, y = np.nan_to_num(data[0]), data[1]
    sparse = scipy.sparse.csr_matrix(X)
    assert audit(train_lightgbm({}, sparse, y), sparse, y).ok
    frame = pd.DataFrame(X, columns=["floor area", "age", "größe"])
    assert audit(train_lightgbm({}, frame, y), frame[frame.columns[::-1]], y).ok
    signs = np.where(y > 0, 1, -1)
    assert audit(train_lightgbm({"objective": "binary"}, X, signs), X, signs).ok


def test_a_file_is_the_same_model_whatever_its_line_ends(data, tmp_path):
    model = train_lightgbm({}, *data)
    (tmp_path / "model.txt").write_text(model.model_to_string(), newline="\r\n")
    assert compare(tmp_path / "model.txt", model).verdict == "identical"
    other = train_lightgbm({"lambda_l2": 1}, *data)
    report, gaps = compare(other, model, *data), other.predict(data[0]) - model.predict(data[0])
    assert report.verdict == "differs"
    assert report.prediction_change.largest == pytest.approx(np.abs(gaps).max())


def test_a_damaged_lightgbm_file_is_refused_or_judged(data):
    """Never a crash: drop or spoil each line in turn."""
    lines = train_lightgbm({"num_leaves": 3}, *data, 1).model_to_string().split("\n")
    verdicts = Counter()
    for place, line in enumerate(lines[: lines.index("[bagging_seed: 3]")]):
        for digits in (None, "nan", "-7", "99999999999999999999", "x"):
            spoilt = [] if digits is None else [re.sub(r"(?<=[= ])[-\d.]+", digits, line, count=1)]
            try:
                text = "\n".join([*lines[:place], *spoilt, *lines[place + 1 :]])
                verdicts[audit(text.encode(), *data).verdict] += 1
            except InputError as error:
                verdicts["refused"] += "\n" not in str(error)
    assert min(verdicts["refused"], verdicts["violates"]) > 10


@pytest.mark.parametrize(
    ("build", "keywords", "cause"),
    [
        (lambda X, y: HistGradientBoostingRegressor(), {}, "has not been fitted"),
        (lambda X, y: lightgbm.LGBMRegressor(), {}, "has not been fitted"),
        (lambda X, y: train_lightgbm({"linear_tree": True}, X, y), {}, "linear leaves"),
        (lambda X, y: train_lightgbm({"zero_as_missing": True}, X, y), {}, "zeros as missing"),
        (lambda X, y: train_lightgbm({}, X, y).model_to_string()[:900].encode(), {}, "cut short"),
        (lambda X, y: train_lightgbm({}, X, y), {"dialect": "3.4"}, "is xgboost's"),
        (lambda X, y: train_lightgbm({}, X, y), {"params": {"gamma": 1}}, "no parameter 'gamma'"),
        (lambda X, y: train_lightgbm({}, X, y), {"params": {"eta": -1}}, "at least 0, not -1"),
        (
            lambda X, y: train_lightgbm({}, (y > 0)[:, None] * 1, y, categorical_feature=[0]),
            {},
            "categorical splits",
        ),
        (
            lambda X, y: HistGradientBoostingRegressor(max_iter=1).fit(X, y),
            {"base_margin": np.zeros(300)},
            "no base margin",
        ),
    ],
)
def test_bad_input_names_its_fault(data, build, keywords, cause):
    with pytest.raises(InputError, match=cause):
        audit(build(*data), *data, **keywords)
