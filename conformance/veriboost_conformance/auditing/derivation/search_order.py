"""The order in which xgboost meets a node's splits, which decides between those that tie.

It takes the features in rising order. A numeric one is scanned upward with the missing values on
the right, and then downward with them on the left. Categories are taken one by one, each with the
missing values left and then right; or, once sorted, in a run that grows and then one that shrinks.

A split's *turn* is its place among those of its feature: a scan, and a position in that scan.
"""

from typing import NamedTuple

import numpy as np

from ..compiling import compiled
from .cuts import ABOVE_ALL

kernel = compiled()


class Earlier(NamedTuple):
    """For each node, the strongest legal split that xgboost meets before the stored one.

    The first fields are those of `Rivals`.
    """

    gain: np.ndarray
    error: np.ndarray
    status: np.ndarray
    below: np.ndarray
    above: np.ndarray
    missing_left: np.ndarray
    g_left: np.ndarray
    h_left: np.ndarray
    feature: np.ndarray
    has_same_sums: np.ndarray  # its two sides have the stored split's sums, either way round
    has_other_set: np.ndarray  # the stored categories are no set that the search makes


@kernel
def numeric_turn(below: float, above: float, is_downward: bool, is_binned: bool) -> tuple:
    """Return the scan and the position of the gap between two keys.

    A key is a value, or under `is_binned` the cut above a bin.
    """
    if is_downward:
        return 1.0, -(above if is_binned else below)
    return 0.0, below if is_binned else above


@kernel
def category_turn(first: float, stop: float, missing_left: bool, one_hot: bool) -> tuple:
    """Return the scan and the position of the split that sends these places of the order right."""
    if one_hot:
        return 0.0, 2 * first + (not missing_left)
    return (0.0, stop) if missing_left else (1.0, -stop)


def stored_numeric_turn(threshold: float, default_left: bool, cuts: np.ndarray) -> tuple:
    """Return the scan and the position of a stored threshold. No cuts means the exact method."""
    if not default_left:
        return 0.0, min(threshold, ABOVE_ALL)  # the last cut can overflow
    if not len(cuts):
        return 1.0, -np.nextafter(threshold, -np.inf)
    return 1.0, -cuts[min(int(cuts.searchsorted(threshold, "right")), len(cuts) - 1)]
