"""The defects: faults in input handling, caching and validation, which veriboost does not have."""

import json
from functools import partial
from math import nan
from typing import Any

import numpy as np
import pandas as pd

from .entry import ERROR, PLAIN, entry, first_tree, fit, matrix, score, update

defect = partial(entry, "defect")


@defect(gives=[1, 2], right=[101, 102], fixed_in="3.5")
def a_new_base_margin_is_ignored(xgb: Any) -> Any:
    """Predictions are cached on a matrix, and setting its base margin does not clear the cache."""
    model, rows = fit(xgb, [0, 1], [1, 2]), matrix(xgb, [0, 1])
    model.predict(rows)
    rows.set_base_margin([100, 100])
    return model.predict(rows)


@defect(gives=False, right=True)
def a_matrix_remembers_an_earlier_sample(xgb: Any) -> Any:
    """`approx` caches its cuts on the matrix, made from the rows that the first run sampled."""
    x = np.arange(40)
    used, params = matrix(xgb, x, x), PLAIN | {"tree_method": "approx"}
    xgb.train(params | {"subsample": 0.3}, used, 1)
    again, afresh = (xgb.train(params, rows, 1) for rows in (used, matrix(xgb, x, x)))
    return again.save_raw() == afresh.save_raw()


@defect(gives=ERROR, right=2, fixed_in="3.5")
def a_slice_needs_a_whole_number_of_steps(xgb: Any) -> Any:
    """Slicing a booster rounds the number of its rounds down, and then fails its own check."""
    return fit(xgb, [0, 1], [1, 2], rounds=3)[::2].num_boosted_rounds()


@defect(gives=[0], right=[0.5], fixed_in="3.4")
def dart_loses_digits_in_place(xgb: Any) -> Any:
    """Unlike `predict`, `inplace_predict` adds the intercept to each tree, and takes it off."""
    document = json.loads(fit(xgb, [0], [0.5], rounds=2, base_score=2**24).save_raw("json"))
    trees = document["learner"]["gradient_booster"]
    dart = {"name": "dart", "gbtree": trees, "weight_drop": [1.0, 1.0]}
    document["learner"]["gradient_booster"] = dart
    model = xgb.Booster(model_file=bytearray(json.dumps(document), "utf-8"))
    return model.inplace_predict(np.zeros((1, 1)))


@defect(gives=[9, 9], right=ERROR)
def absent_columns_count_as_missing(xgb: Any) -> Any:
    """`Booster.predict` accepts fewer columns than the model was trained on."""
    return fit(xgb, [[0, 0], [0, 1]], [1, 9]).predict(matrix(xgb, [0, 0]))


@defect(gives=False, right=True, fixed_in="3.5")
def a_mask_is_ignored(xgb: Any) -> Any:
    """The values hidden under a masked array's mask are read as data."""
    try:
        return xgb.DMatrix(np.ma.masked_equal([[1.0], [2.0]], 2)).num_nonmissing() == 1
    except ValueError:  # refusing the array is right too
        return True


@defect(gives=[[1, 2], [3, 4]], right=ERROR)
def surplus_labels_become_targets(xgb: Any) -> Any:
    """Twice as many labels as rows are folded into two columns."""
    return fit(xgb, [0, 1], [1, 2, 3, 4]).predict(matrix(xgb, [0, 1]))


@defect(gives=[True, True], right=ERROR)
def a_learning_rate_of_nan_is_accepted(xgb: Any) -> Any:
    """NaN passes the range check, and every prediction is then NaN."""
    return np.isnan(fit(xgb, [0, 1], [1, 2], eta=nan).predict(matrix(xgb, [0, 1])))


@defect(gives=[0, 0], right=ERROR)
def sampling_no_rows_is_accepted(xgb: Any) -> Any:
    """With `subsample` 0 no tree sees a row, and the model is its intercept."""
    return fit(xgb, [0, 1], [1, 2], subsample=0).predict(matrix(xgb, [0, 1]))


@defect(gives=[True], right=ERROR)
def a_diverged_fit_goes_on(xgb: Any) -> Any:
    """A gradient overflows float32, and training carries on with sums that are no numbers.

    The suite sets such an example aside once xgboost's own model shows the overflow.
    """
    rows = matrix(xgb, [0], [1], base_margin=[100])
    model = xgb.train(PLAIN | {"objective": "count:poisson", "base_score": 1}, rows, 1)
    return ~np.isfinite(first_tree(model)["sum_hessian"])


@defect(gives=True, right=False, fixed_in="3.5")
def low_margins_stop_softmax_learning(xgb: Any) -> Any:
    """A row with every margin below -104 has gradients of 0/0, and its trees learn nothing.

    veriboost raises an error in these dialects.
    """
    rows = matrix(xgb, [0], [0], base_margin=[[-110, -110]])
    params = PLAIN | {"objective": "multi:softprob", "num_class": 2, "min_child_weight": 0}
    try:
        return first_tree(xgb.train(params, rows, 1))["split_conditions"] == [0]
    except ValueError:
        return False


@defect(gives=ERROR, right=2, fixed_in="3.5")
def several_targets_cannot_go_on_from_a_stated_intercept(xgb: Any) -> Any:
    """A single `base_score` serves every target in a first training, but not in a continued one."""
    rows, params = matrix(xgb, [0], [[0, 1]]), {"base_score": 0.5}
    return xgb.train(params, rows, 1, xgb_model=xgb.train(params, rows, 1)).num_boosted_rounds()


@defect(gives=[0, 0], right=ERROR)
def huge_labels_grow_no_tree(xgb: Any) -> Any:
    """Every gain overflows float32 and is skipped, so the model is its intercept."""
    return fit(xgb, [0, 1], [1e30, -1e30]).predict(matrix(xgb, [0, 1]))


@defect(gives=[9], right=ERROR, fixed_in="3.4")
def an_unseen_category_borrows_a_score(xgb: Any) -> Any:
    """A name that training never saw is scored as the next one in sorted order."""
    seen, unseen = (
        xgb.DMatrix(pd.DataFrame({"colour": pd.Categorical(names)}), y, enable_categorical=True)
        for names, y in [(["blue", "green", "red"], [1, 5, 9]), (["pink"], None)]
    )
    return xgb.train(PLAIN, seen, 1).predict(unseen)


@defect(gives=[[3.2, -2.2]], right=[[0.9, 0.1]], fixed_in="3.5")
def logitraw_probabilities_are_margins(xgb: Any) -> Any:
    """Under `binary:logitraw` the classifier's `predict_proba` leaves out the sigmoid."""
    model = xgb.XGBClassifier(objective="binary:logitraw").fit([[0]] * 20, [1] * 2 + [0] * 18)
    return model.predict_proba([[0]]).round(1)


@defect(gives=1, right=0)
def aucpr_loses_light_positives(xgb: Any) -> Any:
    """The area takes a difference of logarithms, which cancels when a class has little weight.

    Where that parts xgboost from veriboost, the reference and the engine must agree instead.
    """
    rows = matrix(xgb, [0, 0], [0, 1], weight=[1, 1e-17], base_margin=[1, 0])
    return score(xgb, rows, objective="binary:logistic", eta=0, eval_metric="aucpr")


@defect(gives=False, right=True, since="3.4")
def shap_values_miss_the_margin_on_long_paths(xgb: Any) -> Any:
    """They come from a fixed quadrature, which is inexact on a path through many features."""
    x = np.vstack([np.eye(40), np.zeros(40)])
    saved = json.loads(fit(xgb, x, x.sum(axis=1) == 0, max_depth=0).save_raw("json"))
    covers = [1.0, *(share / 4**level for level in range(40) for share in (0.25, 0.75))]
    saved["learner"]["gradient_booster"]["model"]["trees"][0]["sum_hessian"] = covers
    chain = xgb.Booster(model_file=bytearray(json.dumps(saved), "ascii"))
    return abs(chain.predict(matrix(xgb, x[-1:]), pred_contribs=True).sum() - 1) < 1e-4


@defect(gives=False, right=True)
def a_forest_breaks_interaction_constraints(xgb: Any) -> Any:
    """Under `approx`, a root's children may also use what they could in the round's earlier trees.

    veriboost keeps the constraints. Where xgboost's tree breaks them, ours must pass the audit.
    """
    params: dict = {"tree_method": "approx", "interaction_constraints": "[[0], [1]]"}
    params |= {"num_parallel_tree": 9, "colsample_bynode": 0.5}
    model = fit(xgb, [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 2, 3], **params)
    return not any("f0" in tree and "f1" in tree for tree in model.get_dump())


@defect(gives=False, right=True, fixed_in="3.4")
def another_booster_discards_the_earlier_trees(xgb: Any) -> Any:
    """Going on from a `gbtree` model with `booster="dart"` silently starts from no trees.

    veriboost raises an error in this dialect.
    """
    rows, earlier = matrix(xgb, [0], [1]), fit(xgb, [0], [1], rounds=2)
    try:
        return xgb.train({"booster": "dart"}, rows, 1, xgb_model=earlier).num_boosted_rounds() == 3
    except ValueError:
        return True


@defect(gives=[6], right=ERROR, fixed_in="3.4")
def a_refreshed_dart_model_misses_its_labels(xgb: Any) -> Any:
    """Each tree is refitted as if it counted in full, but keeps its old weight.

    Later releases fail on a check of their own, and veriboost refuses before it starts.
    """
    model = fit(xgb, [0], [8], rounds=2, booster="dart", rate_drop=1)
    return update(xgb, model, [0], [8], rate_drop=0).predict(matrix(xgb, [0]))


@defect(gives=ERROR, right=2)
def an_update_cannot_have_a_schedule(xgb: Any) -> Any:
    """`set_param` between two rounds forgets `updater`, and `LearningRateScheduler` calls it."""
    params, rows = {"process_type": "update", "updater": "refresh"}, matrix(xgb, [0], [1])
    model, schedule = fit(xgb, [0], [1], rounds=2), xgb.callback.LearningRateScheduler([1, 0.5])
    return xgb.train(params, rows, 2, xgb_model=model, callbacks=[schedule]).num_boosted_rounds()


@defect(gives=False, right=True, fixed_in="3.4")
def a_refresh_leaves_shap_values_undefined(xgb: Any) -> Any:
    """A split that no new row reaches gets a cover of 0, by which SHAP values are divided."""
    x = [0, 1, 2, 3]
    model = update(xgb, fit(xgb, x, [0, 1, 8, 9]), [0, 1], [0, 1])
    return np.isfinite(model.predict(matrix(xgb, x), pred_contribs=True)).all()


@defect(gives=[8, 0], right=[0, 8])
def a_refresh_ignores_the_names_of_categories(xgb: Any) -> Any:
    """Predictions match categories by name, but `refresh` takes a frame's codes as they come."""
    usual, reordered = (
        xgb.DMatrix(pd.DataFrame({"kind": kinds}), [0, 8], enable_categorical=True)
        for kinds in (pd.Categorical(["a", "b"], order) for order in (["a", "b"], ["b", "a"]))
    )
    params, model = {"process_type": "update", "updater": "refresh"}, xgb.train(PLAIN, usual, 1)
    return xgb.train(PLAIN | params, reordered, 1, xgb_model=model).predict(usual)
