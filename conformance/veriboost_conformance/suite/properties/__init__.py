"""The properties, in the order in which they run.

`identity` and `evaluation` hold the reference and the engine to xgboost, bit for bit. `paper`
checks the reference's formulas against their definitions. The rest hold for any implementation.
"""

# isort: off
from . import identity, evaluation, paper, conformity, sampling, laws, constraints, categories  # noqa: F401
