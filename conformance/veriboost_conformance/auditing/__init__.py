"""Does a model follow from its data?"""

from .audit import audit, conforms_with_known_defects, model_sums_are_exact
from .diagnosis import defects

__all__ = ["audit", "conforms_with_known_defects", "defects", "model_sums_are_exact"]
