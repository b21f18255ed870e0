"""These tests run each job without the patch and with it, and ask for the same bytes."""

import pickle
from types import SimpleNamespace

import numpy as np
import pytest
import veriboost
import xgboost


@pytest.fixture(autouse=True)
def one_thread():
    with xgboost.config_context(nthread=1):
        yield
    veriboost.unpatch_xgboost()


@pytest.fixture
def table():
    """300 rows of 4 features, some missing, with a target of each kind."""
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)).astype(np.float32)
    y = 2 * X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=300)
    X[random.random(X.shape) < 0.1] = np.nan
    classes, weights = np.digitize(y, [-2, -1, 0, 1, 2]), random.uniform(0.5, 2, 300)
    return SimpleNamespace(X=X, y=y, binary=(y > 0).astype(int), classes=classes, weights=weights)


def as_bytes(result):
    """A Booster's pickle has its trees, parameters and random generator."""
    if isinstance(result, xgboost.XGBModel):
        result = [result.get_booster(), getattr(result, "evals_result_", None)]
    if isinstance(result, list | tuple):
        return list(map(as_bytes, result))
    return repr(result) if isinstance(result, dict) else pickle.dumps(result)


@pytest.fixture
def unchanged():
    """Assert that the patch changes nothing that `job` returns, and return the patch."""

    def check(job):
        expected = as_bytes(job())
        with veriboost.patch_xgboost() as patch:
            assert as_bytes(job()) == expected
        return patch

    return check


@pytest.fixture
def by_engine(unchanged):
    """Like `unchanged`, and the engine must have trained, unless 3.2's generator forbids it."""

    def check(job, needs_own_generator=False):
        patch = unchanged(job)
        if needs_own_generator and xgboost.__version__.startswith("3.2"):
            assert any("generator" in sentence for sentence in patch.fallbacks)
        else:
            assert patch.trained and not patch.fallbacks

    return check
