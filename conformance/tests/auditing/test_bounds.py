"""The rounding bounds hold against exact and against float64 arithmetic."""

from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from auditing.problems import OBJECTIVES, problem
from hypothesis import given, settings
from hypothesis import strategies as st
from veriboost_conformance.auditing import model_sums_are_exact
from veriboost_conformance.auditing.objectives import OBJECTIVES as KNOWN
from veriboost_conformance.auditing.objectives import loss_info
from veriboost_conformance.auditing.reading.arguments import read_inputs
from veriboost_conformance.auditing.rounded import Rounded, bound, summation_error

TERMS = st.builds(lambda m, e: m * 2.0**e, st.integers(-(2**24), 2**24), st.integers(-45, 0))


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(TERMS, min_size=1, max_size=40), st.randoms(use_true_random=True))
def test_no_order_of_additions_exceeds_the_summation_bound(terms, random):
    sums = list(terms)
    while len(sums) > 1:
        random.shuffle(sums)
        sums.append(sums.pop() + sums.pop())
    error = abs(Fraction(sums[0]) - sum(map(Fraction, terms)))
    assert error <= summation_error(np.array(terms, np.float32))


@np.errstate(all="ignore")
@pytest.mark.parametrize("name", [name for name in OBJECTIVES if KNOWN[name].has_bound])
def test_float64_gradients_at_shifted_margins_stay_within_the_bound(name):
    setup = replace(problem(name), rounds=1)
    case = read_inputs(setup.saved(), setup.X, setup.y, setup.params)
    random, shape = np.random.RandomState(0), (200, case.model.n_outputs)
    margins, shift = 2 * random.randn(*shape).astype(np.float32), np.full(shape, 1e-6)
    narrow = KNOWN[name].gradients(Rounded(margins, shift), loss_info(case, bounded=True))
    float64 = loss_info(case, bounded=False)
    float64.y, float64.u = Rounded(case.data.labels), Rounded(np.ones((200, 1)))
    wide = KNOWN[name].gradients(Rounded(margins + shift * random.choice([-1, 1], shape)), float64)
    for ours, theirs in zip(narrow, wide, strict=True):
        assert (abs(ours.value - theirs.value) <= bound(ours) + 2.0**-24 * abs(ours.value)).all()
        assert np.median(bound(ours)) < 1e-4 * max(abs(ours.value).max(), 1)


def test_exactness_of_sums_is_judged_tree_by_tree():
    case = problem(base_score=0)
    wide = replace(case, y=np.c_[case.y.round(), case.y * 10.0 ** np.linspace(-6, 6, 200)])
    arguments = wide.saved(), wide.X, wide.y, wide.params
    assert model_sums_are_exact(*arguments, tree=0)
    assert not model_sums_are_exact(*arguments, tree=1)
    assert not model_sums_are_exact(*arguments)
