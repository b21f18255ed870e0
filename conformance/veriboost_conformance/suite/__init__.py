"""The conformance suite. The names here are those that a failure's script uses."""

from .problem import Problem
from .runner import replay
from .strategies.generated import generated

__all__ = ["Problem", "generated", "replay"]
