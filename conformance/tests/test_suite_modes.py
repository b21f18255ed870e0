"""The suite compares all that a model of the other ways to train stores, and prints their jobs."""

import json
from dataclasses import replace

import pytest
from veriboost_conformance.suite import Problem, generated
from veriboost_conformance.suite.assertions import NotIdentical
from veriboost_conformance.suite.implementations import BUILT_IN
from veriboost_conformance.suite.properties.agreement import require_identical

VECTORS = {"multi_strategy": "multi_output_tree", "base_score": 0}
TWO_TARGETS = Problem([[0], [1]], [[0, 1], [8, 5]], VECTORS)
DROPOUT = Problem([[0], [1]], [0, 8], {"booster": "dart", "rate_drop": 1}, rounds=2)
UNBIASED = {"objective": "rank:pairwise", "lambdarank_unbiased": True}
CLICKS = Problem([[0]] * 4, [1, 0, 0, 1], UNBIASED, qid=[0, 0, 1, 1])


pytestmark = pytest.mark.filterwarnings("ignore:(?s).*deprecated")


def edited(fitted, key, edit):
    """Return a model in which each field of this name has been edited."""
    saved = json.loads(fitted.saved, object_hook=lambda part: edit(part) if key in part else part)
    return replace(fitted, saved=saved)


@pytest.mark.parametrize(
    ("problem", "key"),
    [
        (TWO_TARGETS, "leaf_weights"),
        (TWO_TARGETS, "base_weights"),
        (DROPOUT, "base_weights"),
        (DROPOUT, "weight_drop"),
        (CLICKS, "ti+"),
        (CLICKS, "tj-"),
    ],
)
def test_a_last_bit_anywhere_is_a_difference(problem, key):
    def nudge(part):
        return part | {key: [part[key][0], part[key][1] * (1 + 2**-23), *part[key][2:]]}

    fitted = BUILT_IN["xgboost"].fit(problem)
    require_identical(fitted, problem)
    with pytest.raises(NotIdentical) as failure:
        require_identical(edited(fitted, key, nudge), problem)
    assert failure.value.ambiguity is None


def test_a_model_without_its_position_biases_differs():
    fitted = edited(BUILT_IN["xgboost"].fit(CLICKS), "ti+", lambda part: {"name": part["name"]})
    with pytest.raises(NotIdentical, match="position_bias"):
        require_identical(fitted, CLICKS)


@pytest.mark.parametrize("earlier", [DROPOUT, generated(0, (5, 1), ["normal"], {})])
@pytest.mark.parametrize("later", [CLICKS, generated(1, (5, 1), ["normal"], {})])
def test_a_job_prints_with_the_one_before_it(earlier, later):
    printed = eval(repr(later.after(earlier)))
    assert (repr(printed.earlier), printed.params) == (repr(earlier), later.params)
