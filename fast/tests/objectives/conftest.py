import numpy as np
import pytest
import xgboost


@pytest.fixture(autouse=True)
def dialect():
    """Name the dialect of the installed xgboost, which is the oracle on one thread."""
    installed = xgboost.__version__.rpartition(".")[0]
    with xgboost.config_context(nthread=1):
        yield installed


@pytest.fixture
def rng():
    return np.random.default_rng(0)
