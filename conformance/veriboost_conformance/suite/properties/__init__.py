"""The properties, in the order in which they run.

identity, sketch, evaluation, continuation, extensions, shapley, large_data
                  the reference and the engine give what xgboost gives
order_free        under `order_free` they give the same as each other, in any order of the rows
paper             the reference's formulas follow from their definitions
conformity, prediction, sampling, metamorphic
                  what holds of any right implementation
"""

# isort: off
from . import identity, sketch, evaluation, continuation, extensions, shapley  # noqa: F401
from . import large_data, order_free, paper  # noqa: F401
from . import conformity, prediction, sampling, metamorphic  # noqa: F401
