"""The audit stands in for identity only where xgboost has no single answer."""

import json

import numpy as np
import pytest
from veriboost_conformance import oracle
from veriboost_conformance.dataset import Dataset

PARAMS = {"eta": 1, "lambda": 0, "max_depth": 1, "base_score": 0}
EXACT, INEXACT = [1, 2, 5, 9], [1e-6, 2, 5, 1e6]


def verdict(labels, change, rounds=1):
    """Hold a changed copy of xgboost's model to the original."""
    data = Dataset("four rows", np.arange(4.0)[:, None], np.array(labels))
    standard = oracle.train(data, PARAMS, rounds)
    return oracle.hold_to_xgboost(change(standard), standard, data, PARAMS).verdict


def scaling_the_gain(factor):
    def change(booster):
        saved = json.loads(booster.save_raw("json"))
        saved["learner"]["gradient_booster"]["model"]["trees"][0]["loss_changes"][0] *= factor
        return saved

    return change


LAST_BIT = scaling_the_gain(1 + 2**-23)


def test_exact_sums_allow_only_identity():
    assert verdict(EXACT, scaling_the_gain(1)) == "identical"
    assert verdict(EXACT, LAST_BIT) == "differs"


def test_inexact_sums_allow_rounding_and_no_more():
    assert verdict(INEXACT, LAST_BIT) == "conforms"
    assert verdict(INEXACT, scaling_the_gain(1.001)) == "violates"


@pytest.mark.parametrize("is_measured", [True, False])
def test_a_lost_round_is_never_left_to_the_audit(is_measured, monkeypatch):
    monkeypatch.setattr(oracle, "HOST_IS_MEASURED", is_measured)
    assert verdict(INEXACT, lambda booster: booster[:1], rounds=2) == "differs"


def test_another_kind_of_machine_falls_back_on_the_audit(monkeypatch):
    monkeypatch.setattr(oracle, "HOST_IS_MEASURED", False)
    assert verdict(EXACT, LAST_BIT) == "conforms"
