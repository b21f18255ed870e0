"""What the data says about each node of a tree: its sums, weight, gain and rival splits.

`replay` follows a training and yields the `TreeStatistics` of each tree. Nothing here judges a
model: `checks` does that, by holding the stored numbers to these.
"""

from .replay import Diverged, replay, statistics_of
from .statistics import Candidate, Derived, TreeStatistics

__all__ = ["Candidate", "Derived", "Diverged", "TreeStatistics", "replay", "statistics_of"]
