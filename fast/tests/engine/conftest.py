import pytest
import xgboost
from veriboost_conformance.oracle import DIALECT


@pytest.fixture(autouse=True)
def dialect(monkeypatch):
    monkeypatch.setenv("VERIBOOST_DIALECT", DIALECT)
    with xgboost.config_context(nthread=1):
        yield
