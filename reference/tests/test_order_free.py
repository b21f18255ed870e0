"""`order_free` by its definition. The engine's tests hold the engine to it."""

import math

import pytest
import veriboost_reference as ref
from veriboost_reference.booster import OrderFreeBooster
from veriboost_reference.extensions import order_free
from veriboost_reference.parameters import Parameters

FREE = {"order_free": True, "eta": 1, "lambda": 0, "min_child_weight": 0}
HUGE = 2.0**60


@pytest.mark.parametrize("method", ["hist", "approx", "exact"])
@pytest.mark.parametrize(
    "params",
    [{}, {"scale_pos_weight": 2}, {"objective": "multi:softprob", "num_class": 3}],
)
def test_the_order_of_the_rows_changes_nothing(method, params):
    labels = [0, 1, 2, 1, 0, 2] if "num_class" in params else [HUGE, 1, -HUGE, 3, 5, 900]
    table = list(zip([[0], [0], [0], [1], [2], [3]], labels, [1, 0.1, 1, 0.3, 7, 2], strict=True))

    def model(order):
        rows, labels, weights = zip(*(table[i] for i in order), strict=True)
        settings = FREE | params | {"tree_method": method, "max_bin": 3}
        return ref.train(settings, rows, labels, 2, weights).to_json()

    assert model([0, 1, 2, 3, 4, 5]) == model([5, 0, 2, 4, 1, 3])


@pytest.mark.parametrize(
    "params", [{}, {"scale_pos_weight": 2}, {"objective": "multi:softprob", "num_class": 3}]
)
def test_small_tables_with_exact_sums_give_xgboosts_model(params):
    rows = [[0, 4], [1, 0], [math.nan, 2], [3, 4], [-4, 1]]
    labels, weights = [0, 2, 1, 2, 0], [1, 2, 1, 3, 1]
    free, usual = (
        ref.train(params | {"order_free": on}, rows, labels, 2, weights, feature_types=["q", "c"])
        for on in (True, False)
    )
    assert free.to_json() == usual.to_json()


def test_a_gradient_far_below_the_largest_is_rounded_to_the_grid():
    model = ref.train(FREE | {"base_score": 0}, [[0], [1]], [2.0**40, 0.001], 1)
    assert model.predict([[1]]) == [2**-9]


@pytest.mark.parametrize(
    ("weights", "max_bin", "cuts"),
    [
        ([1, 0, 1, 9], 3, [2, 3]),
        ([1, 1, 1, 1], 2, [2]),
        ([9, 1, 1, 1], 2, [1]),
        ([1, 1, 1, 9, 1, 1], 3, [3, 4]),
    ],
)
def test_true_quantiles(weights, max_bin, cuts):
    assert order_free.true_quantiles(list(enumerate(weights)), max_bin) == cuts


def test_cuts_follow_weights_of_any_size():
    rows, labels = [[0], [1], [2], [3]], [0, 1, 2, 3]
    model = ref.train(FREE | {"max_bin": 2}, rows, labels, 1, [0.01, 0.01, 0.01, 0.04])
    assert model.trees[0].split.threshold == 3


def test_a_column_without_values_has_xgboosts_edges():
    booster = OrderFreeBooster(ref.Dataset([[math.nan]], [0]), Parameters(max_bin=4))
    assert booster.sketch([]) == [-math.inf, pytest.approx(1e-5)]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"dialect": "paper"}, "order_free needs one of xgboost's dialects."),
        ({"objective": "rank:map"}, "objective 'rank:map' is not supported with order_free."),
        ({"base_score": -3e38}, "A gradient is not finite, so no sum can be exact."),
    ],
)
def test_what_cannot_be_order_free_is_refused(params, message):
    with pytest.raises(ValueError) as caught:
        ref.train(FREE | params, [[0]], [3e38], 1)
    assert str(caught.value) == message
