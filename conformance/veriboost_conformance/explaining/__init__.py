"""Work out one node, or one row's prediction, with the data's own numbers."""

from .explain import explain

__all__ = ["explain"]
