"""The conformance suite: properties of gradient boosting, searched for counterexamples.

    problem, strategies     a training job, and the ways to draw one
    implementations         one interface to the reference, the engine, xgboost and anyone's code
    outside_models          the little that anyone's model has to hold
    registry, properties    what a property is, and the properties themselves
    assertions              how a property fails
    set_aside               the one table of failures that are not held against an implementation
    runner, run, formats    one property on one implementation, a whole run, and its reports

The names exported here are those that a failure's script or an adapter uses.
"""

from ..models.building import Leaf, Split, build_model
from .problem import Problem
from .runner import replay
from .strategies.generated import generated

__all__ = ["Leaf", "Problem", "Split", "build_model", "generated", "replay"]
