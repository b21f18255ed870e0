"""A model type that is neutral between libraries, and the readers that produce it."""

from .model import Model, Tree
from .sources import read_model

__all__ = ["Model", "Tree", "read_model"]
