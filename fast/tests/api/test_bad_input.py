"""Every mistake gets one sentence that names its cause and its place."""

import pickle

import numpy as np
import pandas as pd
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn.exceptions import NotFittedError
from veriboost.core import XGBoostError

X = np.random.default_rng(2).normal(size=(40, 3))
Y = X[:, 0] + X[:, 1]
ONES = np.ones(40)
BINARY = (Y > 0) * 1.0
FRAME = pd.DataFrame(X, columns=["a", "b", "c"])


def spoilt(array, value):
    array = array.astype(type(value) if isinstance(value, complex) else float)
    array[(7, 2)[: array.ndim]] = value
    return array


def fit(data=X, label=Y, params=None, train=None, **info):
    return xgb.train(params or {}, xgb.DMatrix(data, label, **info), 3, **(train or {}))


def with_params(**params):
    return fit(params=params)


def regressor(data=X, **params):
    return xgb.XGBRegressor(**{"n_estimators": 2} | params).fit(data, Y)


def evaluated(params, label=Y, **info):
    return fit(X, BINARY, params, {"evals": [(xgb.DMatrix(X, label, **info), "valid")]})


def damaged_sparse():
    matrix = sparse.csc_matrix(X)
    matrix.indices[5] = 10**6
    return matrix


LOGISTIC = {"objective": "binary:logistic"}
SOFTMAX = {"objective": "multi:softprob", "num_class": 3}
MISTAKES = {
    # Labels.
    "label of row 7 is NaN": lambda: fit(label=spoilt(Y, np.nan)),
    "label of row 7 is inf": lambda: fit(label=spoilt(Y, np.inf)),
    "label of row 1 is NaN": lambda: fit(X[:2], pd.Series([True, None], dtype="boolean")),
    "rescale": lambda: fit(label=Y * 1e30),
    "39 labels for 40 rows": lambda: fit(label=Y[1:]),
    "80 labels for 40 rows": lambda: fit(label=np.r_[Y, Y]),
    "(?i)(needs|no|requires) labels|labels are required": lambda: fit(label=None),
    "label must hold numbers": lambda: fit(label=["a"] * 40),
    r"(?=.*0.* 1).*-1": lambda: fit(label=2 * BINARY - 1, params=LOGISTIC),
    r"(?=.*0\.5).*[Rr]ow 7": lambda: fit(label=spoilt(BINARY, 0.5), params=SOFTMAX),
    "num_class": lambda: fit(label=BINARY, params={"objective": "multi:softmax"}),
    "count:poisson needs labels .* row 7 has -1": lambda: fit(
        label=spoilt(ONES, -1), params={"objective": "count:poisson"}
    ),
    "num_class is 3": lambda: fit(label=BINARY, params=LOGISTIC | {"num_class": 3}),
    "continuous. Row 7 has 0.5": lambda: xgb.XGBClassifier().fit(X, spoilt(BINARY, 0.5)),
    "row 1 has None": lambda: xgb.XGBClassifier().fit(X[:2], ["a", None]),
    r"Row 0 of eval_set\[0\] has the label 'c'": lambda: xgb.XGBClassifier().fit(
        X[:2], ["a", "b"], eval_set=[(X[:1], ["c"])]
    ),
    # Features.
    "infinite .* row 7, column 2": lambda: fit(spoilt(X, np.inf)),
    "row 7, column 2": lambda: regressor().predict(spoilt(X, -np.inf)),
    "at row 0, column 2": lambda: regressor().predict(spoilt(X, 1e300)[7:8]),
    "float32 at row 7, column 2": lambda: fit(spoilt(X, 1e300)),
    "at row 7, column 2": lambda: fit(sparse.csc_array(spoilt(X, np.inf))),
    "row 7, column 'c'": lambda: fit(pd.DataFrame(spoilt(X, np.inf), columns=FRAME.columns)),
    "no rows": lambda: fit(X[:0], Y[:0]),
    r"0 feature\(s\)": lambda: fit(X[:, :0]),
    r"two dimensions, but has shape \(40, 3, 1\)": lambda: fit(X[..., None]),
    r"two dimensions, but has shape \(3,\)": lambda: regressor().predict(X[0]),
    "2 features, but XGBRegressor is expecting 3": lambda: regressor().predict(X[:, :2]),
    "has 2 features, .* 3": lambda: fit().predict(xgb.DMatrix(X[:, :2])),
    "has 6 features, .* 3": lambda: fit().predict(xgb.DMatrix(np.c_[X, X])),
    r"\['c', 'b', 'a'\].*\['a', 'b', 'c'\]": lambda: regressor(FRAME).predict(FRAME.iloc[:, ::-1]),
    "'town' has type String": lambda: fit(FRAME.assign(town="x")),
    "'day' has type Datetime": lambda: fit(FRAME.assign(day=pd.Timestamp(0))),
    "Complex": lambda: fit(spoilt(X, 1j)),
    "repeats a column name.*'a'": lambda: fit(FRAME[["a", "a"]]),
    "rows of X differ in length": lambda: fit([[1, 2], [3]]),
    "not dict": lambda: fit({"a": [1]}),
    "damaged sparse": lambda: fit(damaged_sparse()),
    "for a text file add": lambda: xgb.DMatrix(__file__),
    "feature_names has 1 entries for 3": lambda: fit(feature_names=["a"]),
    "feature_names repeats 'a'": lambda: fit(feature_names=["a", "b", "a"]),
    "missing must be a number": lambda: fit(missing="NA"),
    "Row 40 is not among the 40": lambda: xgb.DMatrix(X).slice([0, 40]),
    # Weights, margins and queries.
    "row 7 is -1.0; .* non-negative": lambda: fit(weight=spoilt(ONES, -1)),
    "weight of row 7 is NaN": lambda: fit(weight=spoilt(ONES, np.nan)),
    "weight is zero": lambda: fit(weight=0 * ONES),
    "39 weights for 40 rows": lambda: fit(weight=ONES[1:]),
    "base margin of row 7 is NaN": lambda: fit(base_margin=spoilt(ONES, np.nan)),
    "base_margin has 3 values for each row": lambda: fit(base_margin=X),
    "groups hold 30 rows": lambda: fit(group=[10, 20]),
    "qid falls to 0 at row 1": lambda: fit(X[:2], Y[:2], qid=[1, 0]),
    "40 weights for 2 queries": lambda: fit(group=[20, 20], weight=ONES),
    # Parameters.
    "'reg:squarederr' .* from reg:squarederror": lambda: with_params(objective="reg:squarederr"),
    "'rsme' .* from rmse": lambda: with_params(eval_metric="rsme"),
    "'3.3' .* from 3": lambda: with_params(dialect="3.3"),
    "subsample must be above 0 and at most 1, not 1.5": lambda: with_params(subsample=1.5),
    "subsample must be .* not 0": lambda: with_params(subsample=0),
    "eta must be .* 0 or more, not -1": lambda: with_params(eta=-1),
    "learning_rate must be .* not nan": lambda: with_params(learning_rate=np.nan),
    "max_depth must be a whole number": lambda: with_params(max_depth=2.5),
    "n_estimators must be .* not -5": lambda: regressor(n_estimators=-5),
    "num_boost_round must be": lambda: xgb.train({}, xgb.DMatrix(X, Y), -1),
    "4 entries, but the data has 3": lambda: with_params(monotone_constraints=(1, 0, 0, 1)),
    "monotone_constraints must be .* not 2": lambda: with_params(monotone_constraints=(2,)),
    "column 7, but the data has 3": lambda: with_params(interaction_constraints="[[0, 7]]"),
    "names 'z'": lambda: fit(FRAME, params={"monotone_constraints": {"z": 1}}),
    "base_score has 2 values for 1": lambda: with_params(base_score=[1, 2]),
    "device must be 'cpu', 'cuda' or 'gpu'": lambda: with_params(device="tpu"),
    "booster='gblinear' is not supported": lambda: with_params(booster="gblinear"),
    "exact.* max_depth": lambda: with_params(tree_method="exact", max_depth=0),
    "max_bin is 9, but the QuantileDMatrix has 256": lambda: xgb.train(
        {"max_bin": 9}, xgb.QuantileDMatrix(X, Y)
    ),
    "params must be a dict": lambda: fit(params="max_depth=3"),
    # Training and prediction.
    "round 0, the gradient of row 7 is NaN": lambda: fit(
        train={"obj": lambda margins, data: (spoilt(ONES, np.nan), ONES)}
    ),
    r"hessian has shape \(39,\)": lambda: fit(train={"obj": lambda margins, data: (Y, ONES[1:])}),
    "two arrays": lambda: fit(train={"obj": lambda margins, data: None}),
    "needs an evaluation set": lambda: regressor(early_stopping_rounds=2),
    "eval_set must be a list": lambda: xgb.XGBRegressor().fit(X, Y, eval_set=(X, Y)),
    "'valid'. The metric rmse needs labels": lambda: evaluated({}, None),
    "mlogloss is for multi-class": lambda: evaluated(LOGISTIC | {"eval_metric": "mlogloss"}),
    "use mlogloss or merror": lambda: evaluated(SOFTMAX | {"eval_metric": "logloss"}),
    "row 7 is 3.0, but the metric mlogloss": lambda: evaluated(SOFTMAX, spoilt(BINARY, 3)),
    "'valid'. There are 39 weights": lambda: evaluated({}, weight=ONES[1:]),
    r"\(0, 9\) .* 3 rounds": lambda: fit().inplace_predict(X, iteration_range=(0, 9)),
    "nfold is 50, but there are only 40 rows": lambda: xgb.cv({}, xgb.DMatrix(X, Y), nfold=50),
    "iteration_range must be a pair": lambda: regressor().predict(X, iteration_range=2),
    "obj must be a function, not 'reg": lambda: fit(train={"obj": "reg:logistic"}),
    "callbacks must be a list": lambda: regressor(callbacks=xgb.callback.ProgressBar()),
    "folds must be a list": lambda: xgb.cv({}, xgb.DMatrix(X, Y), folds=5),
    "eta must be .* not array": lambda: with_params(eta=X),
    "evals_result must be a dict": lambda: fit(train={"evals_result": []}),
    "verbose must be a whole number": lambda: xgb.XGBRegressor().fit(X, Y, verbose=-1),
    r"In eval_set\[1\]: There are 39 labels": lambda: xgb.XGBRegressor().fit(
        X, Y, eval_set=[(X, Y), (X, Y[1:])]
    ),
    "sample_weight_eval_set must be a list": lambda: xgb.XGBRegressor().fit(
        X, Y, eval_set=[(X, Y)], sample_weight_eval_set=1
    ),
    "eval_metric must be one number": lambda: xgb.XGBRegressor(
        eval_metric=lambda y, predictions: ("name", 1)
    ).fit(X, Y, eval_set=[(X, Y)]),
    "weight must be an array of numbers, not 'balanced'": lambda: fit(weight="balanced"),
    "StratifiedKFold cannot .*continuous": lambda: xgb.cv({}, xgb.DMatrix(X, Y), stratified=True),
    "Each item of folds": lambda: xgb.cv({}, xgb.DMatrix(X, Y), folds=[range(9), range(9, 40)]),
    "seed must be a whole number": lambda: xgb.cv({}, xgb.DMatrix(X, Y), seed=-1),
    "result of fpreproc": lambda: xgb.cv({}, xgb.DMatrix(X, Y), fpreproc=lambda *_: None),
    "file name or a file's bytes, not XGBRegressor": lambda: fit(train={"xgb_model": regressor()}),
    "fmap must be a string or a path": lambda: fit().get_score(["a", "b", "c"]),
    "fout must be a file name": lambda: fit().dump_model(None),
    "config must be a string": lambda: fit().load_config({}),
    "fobj must be a function": lambda: fit().update(xgb.DMatrix(X, Y), 3, "reg:logistic"),
    "directory must be a string": lambda: xgb.callback.TrainingCheckPoint(None),
    "tree_idx must be a whole number": lambda: xgb.to_graphviz(fit(), tree_idx=0.5),
    "ax must be one matplotlib Axes": lambda: xgb.plot_importance(fit(), ax=[]),
    "history must be an estimator": lambda: xgb.plot_learning_curve(fit()),
    r"pass history\['history'\]": lambda: xgb.plot_learning_curve({"history": {"a": {"mae": [1]}}}),
    "distinct names": lambda: regressor(eval_metric=[lambda y, p: 1, lambda y, p: 2]),
    "booster is empty": lambda: xgb.Booster().inplace_predict(X),
}


@pytest.mark.parametrize("message", MISTAKES)
def test_a_mistake_is_named(message):
    with pytest.raises(XGBoostError, match=message) as caught:
        MISTAKES[message]()
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"max_dept": 3}, "'max_dept' .* 'max_depth'"),
        ({"max_dept": 3, "verbosity": 0}, "'max_dept' .* 'max_depth'"),
        ({"silent": 1}, "'silent' is unknown and not used.$"),
        ({"n_estimators": 3}, "num_boost_round"),
        ({"huber_slope": 2}, "'huber_slope' is not used by reg:squarederror"),
        ({"tree_method": "exact", "max_leaves": 4}, "'max_leaves' is not used"),
    ],
)
def test_a_parameter_that_goes_unused_is_named_at_the_users_line(params, message):
    with pytest.warns(UserWarning, match=message) as caught:
        with_params(**params)
    assert [warning.filename for warning in caught] == [__file__]


def test_clashing_aliases_are_both_named_and_resolved_as_in_xgboost(both, same_model):
    params = {"learning_rate": 0.01, "eta": 1}
    with pytest.warns(UserWarning, match="eta and learning_rate"):
        same_model(*both(lambda lib: lib.train(params, lib.DMatrix(X, Y), 1)))


@pytest.mark.parametrize(
    ("extreme", "ordinary"),
    [
        ({"max_depth": 3.0}, {"max_depth": 3}),
        ({"max_depth": 10**9}, {"max_depth": 40}),
        ({"max_depth": 10**9, "tree_method": "exact"}, {"max_depth": 40, "tree_method": "exact"}),
        ({"max_bin": 2**31 - 1}, {"max_bin": 64}),
        (
            {"max_bin": 2**31 - 1, "tree_method": "approx"},
            {"max_bin": 999, "tree_method": "approx"},
        ),
        ({"max_leaves": 2**31 - 1, "nthread": 10**6}, {}),
    ],
    ids=str,
)
def test_an_extreme_setting_acts_as_a_sufficient_one(extreme, ordinary):
    assert_array_equal(*(fit(params=params).inplace_predict(X) for params in (extreme, ordinary)))


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
def test_a_fit_that_overflows_says_so(method):
    with pytest.warns(UserWarning, match="diverged"):
        with_params(eta=1e30, tree_method=method)


def test_predicting_before_fitting_is_scikit_learns_error():
    with pytest.raises(NotFittedError):
        xgb.XGBClassifier().predict(X)


def test_an_array_in_place_of_a_matrix_is_a_type_error():
    with pytest.raises(TypeError, match=r"DMatrix, not numpy\.ndarray"):
        fit().predict(X)


def loading_another_kind(lib, folder):
    lib.XGBClassifier(n_estimators=1).fit(X, BINARY).save_model(folder / "model.json")
    lib.XGBRegressor().load_model(folder / "model.json")


def trained(lib, **arguments):
    return lib.train({}, lib.DMatrix(X, Y), 2, **arguments)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda lib, _: lib.DMatrix({"a": [1]}),
        lambda lib, _: lib.DMatrix(X, weight=2.0),
        lambda lib, _: lib.DMatrix(X, feature_names=3),
        lambda lib, _: lib.DMatrix(
            pd.Series([1, "a"], dtype="category").to_frame(), enable_categorical=True
        ),
        lambda lib, _: lib.XGBRegressor(n_estimators=1).fit(X, Y).predict(lib.DMatrix(X)),
        lambda lib, _: lib.XGBRegressor().fit(X, Y, eval_set=[(lib.DMatrix(X), Y)]),
        lambda lib, _: lib.XGBRFRegressor(early_stopping_rounds=1).fit(X, Y),
        lambda lib, _: lib.Booster(model_file=3),
        lambda lib, _: lib.callback.LearningRateScheduler(0.1),
        lambda lib, _: trained(lib, callbacks=[print]),
        lambda lib, _: trained(lib, callbacks=[lib.callback.LearningRateScheduler([0.1])]),
        lambda lib, _: trained(lib, custom_metric="rmse"),
        lambda lib, _: trained(lib).save_model(3),
        lambda lib, _: trained(lib)[5],
        lambda lib, folder: trained(lib).dump_model(folder / "absent" / "dump.txt"),
        loading_another_kind,
    ],
)
def test_an_error_is_also_of_the_class_that_xgboost_raises(mistake, tmp_path):
    with pytest.raises((TypeError, IndexError, OSError, NotImplementedError)) as theirs:
        mistake(xgboost, tmp_path)
    with pytest.raises(XGBoostError) as ours:
        mistake(xgb, tmp_path)
    from_a_worker = pickle.loads(pickle.dumps(ours.value))
    assert isinstance(from_a_worker, theirs.type)
    assert (type(from_a_worker), str(from_a_worker)) == (ours.type, str(ours.value))
