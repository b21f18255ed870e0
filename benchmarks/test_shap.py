"""SHAP values of one model, loaded into each library."""

import numpy as np
import pytest
import veriboost
import xgboost

from .test_prediction import ROWS_ONE_BY_ONE, trained
from .work.jobs import DENSE

# Each with the share of the table that it is asked for: one row in so many.
REQUESTS = {
    "contributions": ({"pred_contribs": True}, 200),
    "interactions": ({"pred_interactions": True}, 2_000),
    "approximate contributions": ({"pred_contribs": True, "approx_contribs": True}, 10),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_shap(bench, name):
    features, ours, theirs = trained(bench, DENSE)
    asked, one_row_in = REQUESTS[name]
    rows = features[: len(features) // one_row_in + 4]
    works = {
        "veriboost": lambda: ours.predict(veriboost.DMatrix(rows), **asked),
        "xgboost": lambda: theirs.predict(xgboost.DMatrix(rows), **asked),
    }
    works["veriboost"]()  # compile
    enter(bench, f"{name} of {len(rows):,} rows", bench.race(works), ours, features)


def test_one_row(bench):
    features, ours, theirs = trained(bench, DENSE)
    rows = features[: ROWS_ONE_BY_ONE // 10, None]
    works = {
        "veriboost": lambda: [ours.predict(veriboost.DMatrix(r), pred_contribs=True) for r in rows],
        "xgboost": lambda: [theirs.predict(xgboost.DMatrix(r), pred_contribs=True) for r in rows],
    }
    works["veriboost"]()
    enter(bench, "contributions of one row", bench.race(works, is_short=True), ours, features)


def enter(bench, name, contenders, booster, features):
    """Record a race, provided that the two libraries gave the same values."""
    error = abs(np.subtract(contenders["veriboost"].result, contenders["xgboost"].result)).max()
    # No sum exceeds the largest margin by much, and each tree rounds it a few times in float32.
    largest = abs(booster.inplace_predict(features, predict_type="margin")).max()
    assert error <= (4 * 6 + booster.num_boosted_rounds()) * 2.0**-23 * largest
    title = f"SHAP {name}, {booster.num_boosted_rounds()} trees of depth 6"
    bench.enter(title, contenders, {"veriboost": f"within {error:.0e}"})
