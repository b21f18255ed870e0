"""Does a model follow from its data?"""

from .audit import audit, model_sums_are_exact

__all__ = ["audit", "model_sums_are_exact"]
