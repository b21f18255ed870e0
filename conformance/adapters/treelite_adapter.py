"""treelite as a port: `veriboost suite --implementation treelite_adapter.py`."""

import treelite


def load(path):
    return treelite.frontend.load_xgboost_model(path)


def predict(model, X):
    return treelite.gtil.predict(model, X, nthread=1).reshape(len(X), -1)
