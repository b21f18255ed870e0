"""Does a model follow from its data?"""

from .audit import audit, conforms_on_a_second_look, model_sums_are_exact

__all__ = ["audit", "conforms_on_a_second_look", "model_sums_are_exact"]
