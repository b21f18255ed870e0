"""Does a model follow from its data?"""

from .audit import audit, conforms_with_known_defects, model_sums_are_exact

__all__ = ["audit", "conforms_with_known_defects", "model_sums_are_exact"]
