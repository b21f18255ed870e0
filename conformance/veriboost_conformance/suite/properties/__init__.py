"""The properties, in the order in which they run.

`identity`, `evaluation`, `extensions` and `scale` hold the reference and the engine to xgboost.
`paper` checks the reference's formulas against their definitions. The rest hold for anyone.
"""

# isort: off
from . import (  # noqa: F401
    identity,
    evaluation,
    extensions,
    scale,
    paper,
    conformity,
    sampling,
    laws,
    constraints,
    categories,
)
