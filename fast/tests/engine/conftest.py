import pytest
import xgboost


@pytest.fixture(autouse=True)
def xgboost_on_one_thread():
    with xgboost.config_context(nthread=1):
        yield
