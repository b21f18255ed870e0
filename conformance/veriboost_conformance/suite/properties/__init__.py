"""The properties, in the order in which they run.

identity, sketch, evaluation, continuation, extensions, modes, shapley, large_data
                  the reference and the engine give what xgboost gives
order_free        under `order_free` they give the same as each other, in any order of the rows
paper             the reference's formulas follow from their definitions
conformity, prediction, sampling, metamorphic, portable_modes
                  what holds of any right implementation
api               the rest of xgboost's Python API: laws for anyone, and the engine beside xgboost
each_objective    every objective with its options and metrics, on ordinary data
thresholds        some of those again, on the engine's paths for very large data
edited_models     the audit passes no edit that changes what a model predicts
ports             a converted model predicts what xgboost does
"""

# isort: off
from . import identity, sketch, evaluation, continuation, extensions, modes, shapley  # noqa: F401
from . import large_data, order_free, paper  # noqa: F401
from . import conformity, prediction, sampling, metamorphic, portable_modes  # noqa: F401
from . import api, each_objective, thresholds, edited_models, ports  # noqa: F401
