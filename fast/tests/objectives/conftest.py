import numpy as np
import pytest
import veriboost
import xgboost


@pytest.fixture(autouse=True)
def dialect():
    """Work in the dialect of the installed xgboost, which is the oracle on one thread."""
    installed = xgboost.__version__.rpartition(".")[0]
    with veriboost.config_context(dialect=installed), xgboost.config_context(nthread=1):
        yield installed


@pytest.fixture
def rng():
    return np.random.default_rng(0)
