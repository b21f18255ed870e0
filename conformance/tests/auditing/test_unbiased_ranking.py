"""Unbiased ranking: the position biases shape each round's gradients, and the last are stored."""

import json

import pytest
from auditing.problems import mixture, problem
from auditing.tampering import each_number_changed, first_finding, outcome
from veriboost_conformance import compare

CASE = problem("rank:ndcg", max_depth=2, lambdarank_unbiased=True, lambdarank_num_pair_per_sample=5)


@pytest.mark.parametrize("seed", range(24))
def test_honest_models_conform(seed):
    case = mixture(seed, ["rank:ndcg", "rank:pairwise", "rank:map"]).given(
        lambdarank_unbiased=True,
        lambdarank_bias_norm=[0, 0.123456789, 1, 2][seed % 4],
        lambdarank_pair_method=["topk", "topk", "mean"][seed % 3],
    )
    assert case.audit(case.saved()).ok


@pytest.mark.parametrize("key", ["ti+", "tj-"])
def test_each_changed_bias_is_found(key):
    model = CASE.saved()
    for document, position in each_number_changed(model, lambda d: d["learner"]["objective"][key]):
        report = CASE.audit(document)
        assert first_finding(report) == ("position_bias", None, None)
        assert f"{key} of position {position}" in report.findings[0].message
        assert compare(model, document).cause.name == "position_bias"


def test_the_biases_cannot_be_left_out():
    document = json.loads(CASE.saved())
    del document["learner"]["objective"]["tj-"]
    assert first_finding(CASE.audit(document))[0] == "position_bias"


@pytest.mark.parametrize(
    ("name", "value"), [("lambdarank_unbiased", 0), ("lambdarank_bias_norm", 2)]
)
def test_a_wrong_parameter_is_named(name, value):
    assert outcome(CASE.given(**{name: value}).audit(CASE.saved())) == ("violates", name)


def test_the_biases_start_anew_when_training_goes_on():
    model = CASE.saved(xgb_model=CASE.saved())
    assert CASE.audit(model, resumed_at=4).ok
    assert outcome(CASE.audit(model)) == ("inconclusive", "resumed_at")
