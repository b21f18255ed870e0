"""The properties, in the order in which they run.

Those before `paper` hold the reference and the engine to xgboost, or under `order_free` to each
other. `paper` checks the reference's formulas against their definitions. The rest hold for any
implementation.
"""

# isort: off
from . import (  # noqa: F401
    identity,
    evaluation,
    continuation,
    extensions,
    shapley,
    large_data,
    order_free,
    paper,
    conformity,
    sampling,
    metamorphic,
    constraints,
    categories,
)
