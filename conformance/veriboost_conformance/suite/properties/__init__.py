"""The properties, in the order in which they run.

`identity`, `evaluation` and `extensions` hold the reference and the engine to xgboost. `paper`
checks the reference's formulas against their definitions. The rest hold for any implementation.
"""

# isort: off
from . import (
    identity,
    evaluation,
    extensions,
    paper,
    conformity,
    sampling,
    laws,
    constraints,
    categories,
)  # noqa: F401
