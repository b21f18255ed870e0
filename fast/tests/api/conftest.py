"""These tests hold veriboost to the installed xgboost, with no dialect stated."""

import json
from types import SimpleNamespace

import numpy as np
import pytest
import xgboost

INSTALLED_DIALECT = ".".join(xgboost.__version__.split(".")[:2])


@pytest.fixture(autouse=True)
def dialect():
    with xgboost.config_context(nthread=1):
        yield INSTALLED_DIALECT


@pytest.fixture
def table():
    """300 rows of 4 features, some missing, with a target of each kind."""
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 4)).astype(np.float32)
    y = 2 * X[:, 0] + np.sin(3 * X[:, 1]) + X[:, 2] * X[:, 3] + random.normal(size=300)
    X[random.random(X.shape) < 0.1] = np.nan
    return SimpleNamespace(
        X=X,
        y=y,
        binary=(y > 0).astype(int),
        classes=np.digitize(y, [-1, 1]),
        counts=np.floor(np.exp(y / 3)),
        weights=random.uniform(0.5, 2, 300),
    )


@pytest.fixture
def both():
    """Run `script(xgb)` with each library, and return ours and theirs."""
    import veriboost

    return lambda script: (script(veriboost), script(xgboost))


@pytest.fixture
def same_model():
    """Assert that two boosters have the same intercept and trees, to the last bit."""

    def described(booster):
        intercept = json.loads(booster.save_config())["learner"]["learner_model_param"]
        return intercept["base_score"].replace("-0E0", "0E0"), [
            tree.replace("=-0,", "=0,") for tree in booster.get_dump(with_stats=True)
        ]

    def check(ours, theirs):
        assert described(ours) == described(theirs)

    return check
