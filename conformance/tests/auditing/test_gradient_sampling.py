"""Gradient-based sampling: which rows each tree drew, and how it weighed them."""

import json

import pytest
from auditing.problems import RELEASE, mixture, problem
from auditing.tampering import each_number_changed, first_finding, outcome, trees_of
from veriboost_conformance import InputError, explain

pytestmark = pytest.mark.filterwarnings("ignore:.*deprecated")
SAMPLING = {"sampling_method": "gradient_based", "subsample": 0.4}
CASE = problem("binary:logistic", max_depth=2, seed=7, **SAMPLING)


@pytest.mark.parametrize("seed", range(30))
def test_honest_models_conform(seed):
    case = mixture(seed).given(tree_method=["hist", "approx"][seed % 2], **SAMPLING)
    assert case.audit(case.saved()).ok


def test_the_threads_of_3_2_are_worked_out():
    case = problem(**SAMPLING, nthread=2)
    model = case.saved()
    report = case.audit(model)
    assert report.ok
    threads = 1 if model == case.given(nthread=1).saved() else 2
    assert report.threads == (threads if RELEASE < (3, 4) else None)


@pytest.mark.parametrize("key", ["sum_hessian", "base_weights"])
def test_each_changed_number_is_found(key):
    for document, node in each_number_changed(CASE.saved(), lambda d: trees_of(d)[3][key]):
        assert first_finding(CASE.audit(document))[1:] == (3, node)


def test_a_uniform_sample_does_not_pass():
    uniform = CASE.given(sampling_method="uniform").saved()
    assert outcome(CASE.audit(uniform)) == ("violates", "sampling_method")


@pytest.mark.parametrize("forgotten", ["sampling_method", "subsample", "seed"])
def test_a_forgotten_parameter_is_named(forgotten):
    assert outcome(CASE.without(forgotten).audit(CASE.saved())) == ("inconclusive", forgotten)


@pytest.mark.parametrize(("name", "value"), [("tree_method", "exact"), ("order_free", True)])
def test_what_cannot_be_trained_is_refused(name, value):
    with pytest.raises(InputError, match=f"no gradient-based sampling under {name}"):
        CASE.given(**{name: value}).audit(CASE.saved())


def test_explain_weighs_the_rows():
    node = explain(CASE.saved(), CASE.X, CASE.y, CASE.params, tree=1)
    assert node.ok
    assert len(node.rows) < 120
    assert node.hessian_sum == pytest.approx(
        trees_of(json.loads(CASE.saved()))[1]["sum_hessian"][0]
    )
