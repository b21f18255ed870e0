"""What is known about the columns of a table, or of the table that a model was trained on."""

from dataclasses import dataclass

import numpy as np

FEATURE_TYPES = ("float", "int", "i", "q", "c")  # i: indicator; q: quantity; c: categorical
MAX_CATEGORIES = 2**24  # codes travel as float32, which holds every whole number up to here

# A column's category names in order of code: an integer array, or an object array of str.
Categories = np.ndarray


@dataclass(frozen=True, eq=False)
class Schema:
    """The columns' names, types and categories. Each is None if unknown."""

    names: tuple[str, ...] | None = None
    types: tuple[str, ...] | None = None
    categories: tuple[Categories | None, ...] | None = None

    def name(self, feature: int) -> str:
        return self.names[feature] if self.names else f"f{feature}"

    def column(self, feature: int) -> str:
        """How a message refers to a column."""
        return f"column {self.names[feature]!r}" if self.names else f"column {feature}"


UNKNOWN = Schema()
