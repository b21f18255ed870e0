"""`interpret`, `build_info` and what scripts written for a GPU ask for."""

import numpy as np
import pytest
import veriboost as xgb
from numpy.testing import assert_array_equal


@pytest.mark.parametrize("kind", ["XGBRegressor", "XGBClassifier"])
def test_shap_values_of_an_estimator_use_its_marker_and_its_best_round(table, kind):
    marked = np.nan_to_num(table.X, nan=-9)
    model = getattr(xgb, kind)(n_estimators=5, missing=-9).fit(marked, table.classes)
    model.get_booster().best_iteration = 2
    matrix = xgb.DMatrix(table.X)
    expected = model.get_booster().predict(matrix, pred_contribs=True, iteration_range=(0, 3))
    for values, bias in [
        xgb.interpret.shap_values(model, marked),
        xgb.interpret.shap_values(model, matrix, iteration_range=(0, 0)),
        xgb.interpret.shap_values(model.get_booster(), marked, missing=-9, iteration_range=(0, 3)),
    ]:
        assert_array_equal(values, expected[..., :-1])
        assert_array_equal(bias, expected[..., -1])


def test_shap_values_refuses_what_it_would_ignore(table):
    matrix = xgb.DMatrix(table.X, table.y)
    booster = xgb.train({}, matrix, 1)
    with pytest.raises(NotImplementedError, match="X_background"):
        xgb.interpret.shap_values(booster, matrix, X_background=table.X)
    with pytest.raises(ValueError, match="give missing to the DMatrix"):
        xgb.interpret.shap_values(booster, matrix, missing=0)


@pytest.mark.parametrize("device", ["cuda", "cuda:1", "gpu"])
def test_a_script_for_a_gpu_warns_and_gets_the_cpus_model(table, same_model, device):
    assert not xgb.build_info()["USE_CUDA"]
    on_cpu = xgb.XGBRegressor(n_estimators=2).fit(table.X, table.y)
    with xgb.config.config_context(use_rmm=True), pytest.warns(UserWarning, match="on the CPU"):
        asked = xgb.XGBRegressor(n_estimators=2, device=device).fit(table.X, table.y)
    same_model(asked.get_booster(), on_cpu.get_booster())


def test_a_model_of_one_feature_predicts_from_a_vector(table, both):
    x = table.X[:, 0]
    assert_array_equal(*both(lambda lib: lib.XGBRegressor().fit(x[:, None], table.y).predict(x)))
