"""The one package of the engine that imports xgboost, to hand it models and to patch it.

patch         `patch_xgboost`, and the places in xgboost that it hooks
takeover      one xgboost Booster, while the engine trains its rounds
training      the engine's side of that
library       xgboost's side, which keeps the parameters and computes the metrics
limits        the fits in which the engine could depart from xgboost
deferred      an estimator's QuantileDMatrix, which xgboost builds only if it must
matrices      the engine's copy of an xgboost matrix
state         a model and its configuration, from one library to the other
conversion    `to_xgboost`
"""

# First, so that `python -m veriboost` can import the modules here as soon as xgboost is loaded.
import xgboost  # noqa: F401
