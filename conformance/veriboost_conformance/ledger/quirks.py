"""The quirks: surprising numbers from valid input. They shape the model, so veriboost has them."""

from functools import partial
from math import nan
from typing import Any

import numpy as np

from .entry import (
    ERROR,
    PLAIN,
    click_bias,
    entry,
    first_tree,
    fit,
    intercept,
    matrix,
    score,
    update,
)

quirk = partial(entry, "quirk")


@quirk(gives=16.0667, right=11.1333, fixed_in="3.4")
def a_step_limit_drops_alpha_from_the_gain(xgb: Any) -> Any:
    """With any `max_delta_step`, even one too large to bind, gains lose their L1 term."""
    model = fit(xgb, [0, 0, 1, 1], [-2, -2, 3, 3], alpha=1, reg_lambda=1, max_delta_step=100)
    return first_tree(model)["loss_changes"][0]


@quirk(gives=[0], right=[4], fixed_in="3.4")
def a_light_root_learns_nothing(xgb: Any) -> Any:
    """A root whose hessian sum is below `min_child_weight` gets weight 0, though it is no child."""
    return fit(xgb, [0], [4], min_child_weight=2).predict(matrix(xgb, [0]))


@quirk(gives=1, right=3, fixed_in="3.5")
def small_targets_grow_no_tree(xgb: Any) -> Any:
    """A split must gain over 1e-6 whatever the labels' scale, so their unit changes the model."""
    return len(first_tree(fit(xgb, [0, 1], [0, 0.001]))["parents"])


@quirk(gives=[0, 8], right=[0, 0])
def large_values_are_scored_as_missing(xgb: Any) -> Any:
    """A split of present against missing gets a finite threshold, near twice the largest value."""
    return fit(xgb, [1, 2, 3, nan, nan], [0, 0, 0, 8, 8]).predict(matrix(xgb, [5, 100]))


@quirk(gives=6, right=5)
def a_weightless_row_moves_a_threshold(xgb: Any) -> Any:
    """The exact method takes midpoints between all rows, those of weight 0 included."""
    model = fit(xgb, [0, 2, 10], [0, 99, 6], weight=[1, 0, 1], tree_method="exact")
    return first_tree(model)["split_conditions"][0]


@quirk(gives=[4, 4, 4], right=[0, 6, 6])
def adjacent_floats_leave_a_child_empty(xgb: Any) -> Any:
    """The exact method, scanning upward, rounds a midpoint to the lower value: both go right."""
    x = [1, 1 + 2**-23, nan]
    return fit(xgb, x, [0, 6, 6], tree_method="exact", max_depth=1).predict(matrix(xgb, x))


@quirk(gives=[3, 3], right=[0, 6])
def a_midpoint_overflows(xgb: Any) -> Any:
    """The exact method adds two values in float32 before it halves them."""
    x = [2e38, 3e38]
    return fit(xgb, x, [0, 6], tree_method="exact", max_depth=1).predict(matrix(xgb, x))


@quirk(gives=3, right=2)
def rounding_fills_an_empty_side(xgb: Any) -> Any:
    """A sum found by subtraction keeps a residue, which can pass for rows and get its own leaf."""
    model = fit(xgb, [0, 1], [0, 1e12], weight=[1, 1e-12], min_child_weight=0)
    return first_tree(model)["left_children"].count(-1)


@quirk(gives=1, right=2)
def rounding_empties_a_light_side(xgb: Any) -> Any:
    """A sum found by subtraction loses a very light row, so the split that isolates it is lost."""
    model = fit(xgb, [0, 1], [0, 1e17], weight=[1, 1e-17], min_child_weight=0)
    return first_tree(model)["left_children"].count(-1)


@quirk(gives=1, right=3, fixed_in="3.4")
def a_child_without_hessian_blocks_its_node(xgb: Any) -> Any:
    """If the winning split has a child whose hessians sum to 0, no runner-up is taken.

    Under `lossguide` the whole tree ends there.
    """
    pairs = np.array([-1.0, -3, 5]), np.array([1.0, 1, 0])
    rows = matrix(xgb, [0, 1, 2], [0, 0, 0])
    model = xgb.train(PLAIN | {"min_child_weight": 0}, rows, 1, obj=lambda *_: pairs)
    return len(first_tree(model)["parents"])


@quirk(gives=[1.2], right=[2], fixed_in="3.5")
def scale_pos_weight_reaches_regression(xgb: Any) -> Any:
    """Under squared error too, a row whose label happens to be 1 is reweighted."""
    return fit(xgb, [0, 0], [1, 3], scale_pos_weight=9).predict(matrix(xgb, [0]))


@quirk(gives=0.2689, right=0.25, fixed_in="3.5")
def scale_pos_weight_shifts_the_intercept(xgb: Any) -> Any:
    """With `scale_pos_weight` the intercept is one Newton step from 0, not the weighted mean."""
    x, y = [0] * 10, [1] + [0] * 9
    model = fit(xgb, x, y, objective="binary:logistic", scale_pos_weight=3, base_score=None)
    return intercept(model)


@quirk(gives=False, right=True)
def row_order_changes_the_bins(xgb: Any) -> Any:
    """The sketch prunes rows in the order that they come, once they overflow its buffer."""
    x = np.random.RandomState(0).rand(9000)
    a, b = (fit(xgb, rows, np.sin(9 * rows)) for rows in (x, np.sort(x)))
    return np.allclose(a.predict(matrix(xgb, x)), b.predict(matrix(xgb, x)), atol=1e-3)


@quirk(gives=False, right=True)
def approx_sketches_by_squared_weights(xgb: Any) -> Any:
    """`approx` weighs a row by its hessian, which holds the row's weight, times that weight."""
    x, weight = np.arange(40), [1] * 30 + [3] * 10
    trees = [
        first_tree(fit(xgb, x, x, weight=weight, max_bin=2, tree_method=method))
        for method in ("approx", "hist")
    ]
    return trees[0]["split_conditions"][0] == trees[1]["split_conditions"][0]


@quirk(gives=False, right=True)
def the_first_rows_are_always_sampled(xgb: Any) -> Any:
    """Under `hist` and `approx` the row generator starts small, so its first draws are near 0."""
    models = [fit(xgb, [0, 1], [0, 1], subsample=0.2, seed=seed) for seed in range(20)]
    return any(first_tree(model)["sum_hessian"][0] < 2 for model in models)


@quirk(gives=[4, 1, 3], right=[4, 2, 6], fixed_in="3.5")
def base_weights_mixes_two_scales(xgb: Any) -> Any:
    """Under `hist` and `approx` a leaf's entry is multiplied by `eta`, and a split's is not."""
    return first_tree(fit(xgb, [1, 2, 3, 4], [2, 2, 6, 6], eta=0.5))["base_weights"]


@quirk(gives=False, right=True)
def a_parameter_is_misread_by_one_ulp(xgb: Any) -> Any:
    """Parameters travel as text, and their whole and fractional parts are rounded separately."""
    prediction = fit(xgb, [0], [1], eta=3.61).predict(matrix(xgb, [0]))[0]
    return prediction == np.float32(3.61)


@quirk(gives=768, right=1280, fixed_in="3.5")
def a_failed_batch_ends_the_tree(xgb: Any) -> Any:
    """A level is split 256 nodes at a time. If a whole batch fails `gamma`, growth ends."""
    bits = (np.arange(2048)[:, None] >> np.arange(11) & 1) - 0.5
    faint = np.where(bits[:, 10] < 0, 1, 0.1)  # the last two splits pay only in the left half
    y = faint * (bits[:, :2] @ [10, 11]) + bits[:, 2:] @ np.arange(12, 21)
    return first_tree(fit(xgb, bits, y, gamma=10, max_depth=11))["left_children"].count(-1)


@quirk(gives=[3, 3], right=[0, 6], fixed_in="3.5")
def a_constrained_root_counts_rows_for_columns(xgb: Any) -> Any:
    """Under `exact` with interaction constraints, a root of n rows sees only n columns."""
    x = [[0, 0, 0], [0, 0, 1]]
    model = fit(xgb, x, [0, 6], tree_method="exact", interaction_constraints="[[0, 1, 2]]")
    return model.predict(matrix(xgb, x))


@quirk(gives=0.6972, right=9, fixed_in="3.5")
def the_squared_log_intercept_is_one_step(xgb: Any) -> Any:
    """The intercept is one Newton step from 0, which ends far from the best constant."""
    model = fit(xgb, [0, 0, 0], [0, 9, 99], objective="reg:squaredlogerror", base_score=None)
    return intercept(model)


@quirk(gives=[120_000], right=[0], fixed_in="3.5")
def pseudo_huber_runs_away(xgb: Any) -> Any:
    """One Newton step on a tiny hessian throws the intercept far past every label."""
    model = xgb.train(
        {"objective": "reg:pseudohubererror"}, matrix(xgb, [0] * 3, [40, 50, 90]), 100
    )
    return model.predict(matrix(xgb, [0])).round(-3)


@quirk(gives=[0.25], right=[-1.0986], fixed_in="3.5")
def logitraw_starts_from_a_probability(xgb: Any) -> Any:
    """The share of positive labels is used as a margin, without the logit."""
    model = fit(xgb, [0] * 4, [1, 0, 0, 0], objective="binary:logitraw", base_score=None, eta=0)
    return model.predict(matrix(xgb, [0]))


@quirk(gives=False, right=True)
def cox_ties_depend_on_row_order(xgb: Any) -> Any:
    """A row's gradient leaves out the tied events that come after it in the data."""
    x, y = [0, 1, 2], [1, 1, 2]
    model = fit(xgb, x, y, objective="survival:cox", base_score=1, min_child_weight=0)
    first, second = model.predict(matrix(xgb, [0, 1]))
    return first == second


@quirk(gives=1, right=2, fixed_in="3.4")
def random_pairs_ignore_the_seed(xgb: Any) -> Any:
    """The `mean` method of ranking seeds its pairs from the round and the query alone."""
    x, params = np.arange(20), {"objective": "rank:pairwise", "lambdarank_pair_method": "mean"}
    models = [xgb.train(params | {"seed": s}, matrix(xgb, x, x % 4, qid=0 * x), 1) for s in (0, 1)]
    return len({str(first_tree(model)) for model in models})


@quirk(gives=[2, 3], right=[2], fixed_in="3.4")
def a_query_is_sketched_with_its_neighbours_weight(xgb: Any) -> Any:
    """A query's first row takes the weight of the query before it."""
    rows = matrix(xgb, [1, 2, 3, 4], [0, 1, 0, 1], qid=[0, 0, 1, 1], weight=[1, 0])
    xgb.train({"objective": "rank:ndcg"}, rows, 1)
    return rows.get_quantile_cut()[1][1:-1]


@quirk(gives=0.371, right=0.8155, fixed_in="3.5")
def ndcg_does_not_weigh_an_empty_query(xgb: Any) -> Any:
    """A query with no relevant row adds 1, not its weight, to the weighted mean.

    Small weights thus take the mean above 1. xgboost then raises, and veriboost reports 1.
    """
    rows = matrix(xgb, [0] * 4, [0, 0, 0, 1], qid=[0, 0, 1, 1], weight=[9, 9])
    return score(xgb, rows, objective="rank:ndcg")


@quirk(gives=False, right=True)
def a_late_category_is_scored_as_the_last(xgb: Any) -> Any:
    """A `QuantileDMatrix` puts a code above all those of its `ref` in the bin of the highest."""
    kinds = {"feature_types": ["c"], "enable_categorical": True}
    seen = xgb.QuantileDMatrix(np.array([[0], [1], [2]]), [0, 0, 9], **kinds)
    binned = xgb.QuantileDMatrix(np.array([[3]]), [0], ref=seen, **kinds)
    model = xgb.train(PLAIN, seen, 1)
    return model.eval(binned) == model.eval(matrix(xgb, [3], [0], **kinds))


@quirk(gives=False, right=True)
def the_default_aft_metric_ignores_the_scale(xgb: Any) -> Any:
    """`aft-nloglik` takes the distribution's scale only if `eval_metric` names it."""
    rows = matrix(xgb, [0], label_lower_bound=[2], label_upper_bound=[2])
    params = {"objective": "survival:aft", "aft_loss_distribution_scale": 2}
    return score(xgb, rows, **params) == score(xgb, rows, **params, eval_metric="aft-nloglik")


@quirk(gives=[0, 6, 6], right=[3, 3, 3], fixed_in="3.4")
def a_light_vector_leaf_learns_nothing(xgb: Any) -> Any:
    """With vector leaves, `min_child_weight` bars no split. A child under it gets the weight 0."""
    x, y = [0, 1, 1], [[-3, -3], [6, 6], [6, 6]]
    model = fit(xgb, x, y, min_child_weight=2, multi_strategy="multi_output_tree")
    return model.predict(matrix(xgb, x))[:, 0]


@quirk(gives=[8, 0], right=ERROR, fixed_in="3.4")
def a_refresh_breaks_monotone_constraints(xgb: Any) -> Any:
    """`refresh` accepts the constraints and ignores them."""
    model = fit(xgb, [0, 1], [0, 8], monotone_constraints="(1)")
    return update(xgb, model, [0, 1], [8, 0], monotone_constraints="(1)").predict(
        matrix(xgb, [0, 1])
    )


@quirk(gives=36, right=18, fixed_in="3.4")
def a_step_limit_adds_alpha_to_a_refreshed_gain(xgb: Any) -> Any:
    """With any `max_delta_step`, `refresh` adds the L1 term, so `prune` keeps too much."""
    model = update(xgb, fit(xgb, [0, 1], [-4, 4]), [0, 1], [-4, 4], alpha=1, max_delta_step=100)
    return first_tree(model)["loss_changes"][0]


@quirk(gives=0.2385, right=4.1922)
def position_biases_count_the_wrong_loss(xgb: Any) -> Any:
    """A pair that is put in the right order with the chance p costs −log(1 − p), not −log p.

    So the pairs that a model ranks best count most towards the biases, unlike in the paper.
    """
    rows = matrix(xgb, [0] * 4, [1, 0, 0, 1], qid=[0, 0, 1, 1], base_margin=[1, 0, 1, 0])
    return click_bias(xgb, rows)[1]


@quirk(gives=0.5, right=1)
def continued_training_forgets_position_biases(xgb: Any) -> Any:
    """The model stores `ti+` and `tj-`, but training starts them at 1 again.

    The right result is that of two rounds at once.
    """
    rows = matrix(xgb, [0] * 6, [1, 0, 1, 0, 0, 1], qid=[0, 0, 1, 1, 2, 2])
    return click_bias(xgb, rows, xgb_model=click_bias(xgb, rows)[0])[1]


@quirk(gives=True, right=False)
def a_sure_pair_spoils_the_position_biases(xgb: Any) -> Any:
    """From a gap of about 17 in score, a pair's cost is infinite, and the file gets a NaN."""
    rows = matrix(xgb, [0, 0], [1, 0], qid=[0, 0], base_margin=[20, 0])
    return b"NaN" in click_bias(xgb, rows)[0].save_raw("json")
