"""The corners of xgboost's arithmetic that small training runs seldom reach."""

import math

import numpy as np
import pytest
from veriboost_reference.arithmetic.float32 import Float32, f32
from veriboost_reference.arithmetic.generators import MersenneTwister, congruential
from veriboost_reference.arithmetic.sorting import introsort
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.method.objective import Sums
from veriboost_reference.objectives import base, binary, multiclass
from veriboost_reference.parameters import Parameters

V34 = Parameters(DIALECTS["3.4"])


@pytest.mark.parametrize("other", [0.1, 3, -0.0])
def test_float32_computes_as_numpy_does(other):
    def results(x):
        return [
            x + other,
            other + x,
            x - other,
            other - x,
            x * other,
            x / other,
            other / x,
            -x,
            abs(x),
        ]

    with np.errstate(divide="ignore"):
        assert results(Float32(-0.7)) == [float(value) for value in results(np.float32(-0.7))]
    assert {type(value) for value in results(Float32(-0.7))} == {Float32}


def test_the_twister_is_numpys():
    twister = MersenneTwister(7 + 2**32)
    expected = np.random.RandomState(7).randint(2**32, size=700, dtype=np.uint32).tolist()
    assert [twister.draw() for _ in range(698)] == expected[:698]
    assert twister.uniform() == (expected[698] + expected[699] * 2**32) / 2**64


def scripted(*draws):
    twister = MersenneTwister(0)
    twister.draw = iter(draws).__next__
    return twister


def test_biased_draws_are_rejected():
    # 2³² mod 3 is 1, so of all products only those with remainder 0 are rejected.
    assert scripted(0, 2**31).below(3) == 1
    assert scripted(2863311531, 0).below(3) == 2  # remainder 1


def test_long_lists_take_one_draw_for_each_item():
    assert scripted(*[2**32 - 1] * 65535).swap_partners(65536) == list(range(65536))


def test_the_row_generator_cannot_stick_at_zero():
    assert next(congruential(0)) == next(congruential(1))


def test_a_gain_must_exceed_the_floor():
    assert not V34.dialect.improves(f32(1e-6), V34)
    assert V34.dialect.improves(math.nextafter(f32(1e-6), 1), Parameters(gamma=9))


def test_log_loss_floors_the_hessian_before_weighing_and_softmax_after():
    assert binary.XGBoostLogistic(V34).weighted_derivatives(0, 50, weight=2) == (2, f32(2e-16))
    assert multiclass.XGBoostSoftmax(V34).derivatives(1, [200, 0], weight=2)[0] == (2, f32(1e-16))


def test_a_newton_step_is_bounded_by_a_least_hessian():
    assert base.newton_step(Sums(-f32(1e-6), 1e-9)) == 1


@pytest.mark.parametrize(
    ("n", "checksum"), [(16, 9040), (17, 10665), (1000, 145396890055), (4000, 37305371609640)]
)
def test_ties_end_where_gccs_sort_leaves_them(n, checksum):
    """Recorded from GCC 12's `std::sort`. Values that rise and then fall lead it to heapsort."""
    column = [(min(row, n - 1 - row) // 2, row) for row in range(n)]
    assert sum(place * row**2 for place, (_, row) in enumerate(introsort(column))) == checksum
