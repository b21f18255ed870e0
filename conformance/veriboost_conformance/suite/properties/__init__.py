"""The properties, in the order in which they run.

Those before `paper` hold the reference and the engine to xgboost.
`order_free` holds the two to each other where xgboost has no such mode.
`paper` checks the reference's
formulas against their definitions. The rest hold for any implementation.
"""

# isort: off
from . import (  # noqa: F401
    identity,
    evaluation,
    extensions,
    shapley,
    scale,
    order_free,
    paper,
    conformity,
    sampling,
    laws,
    constraints,
    categories,
)
