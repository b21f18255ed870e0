"""Each feature's bins. scikit-learn's model holds them; LightGBM's are worked out again."""

import math
from dataclasses import dataclass

import numpy as np
from veriboost.probe import cached_property

from ..inputs import AuditInputs, RelativeParameters

LIGHTGBM_ZERO = float(np.float32(1e-35))  # it reads anything this small as 0
LOPSIDED = 0.7  # the share of the rows from which the fullest bin is the one left implicit


@dataclass(frozen=True, eq=False)
class Bins:
    """One feature's bins.

    Bin i holds values above cut i - 1, up to cut i. Missing values have the last bin.
    """

    cuts: np.ndarray  # the last is infinite
    values: np.ndarray
    has_missing: bool  # if not, LightGBM reads a missing value as 0
    implicit: int = 0  # the bin whose sums LightGBM finds by subtraction
    searched: bool = True

    @cached_property
    def of_rows(self) -> np.ndarray:
        values = self.values if self.has_missing else np.nan_to_num(self.values)
        return self.cuts.searchsorted(values).astype(np.int32)  # NaN sorts past infinity


def bins_of(inputs: AuditInputs, settings: RelativeParameters) -> list[Bins]:
    columns = inputs.data.features.T
    if inputs.model.cuts is not None:
        return [
            Bins(np.append(cuts, np.inf), values, bool(np.isnan(values).any()))
            for cuts, values in zip(inputs.model.cuts, columns, strict=True)
        ]
    rows = sampled_rows(len(inputs.data), settings)
    return [_lightgbm_bins(values, rows, settings) for values in columns]


def sampled_rows(n_rows: int, settings: RelativeParameters) -> np.ndarray:
    """Return the rows that LightGBM makes its bins from, drawn with its own generator."""
    wanted, state = settings["bin_construct_sample_cnt"], settings["data_random_seed"]
    if wanted >= n_rows:
        return np.arange(n_rows)
    taken: set[int] = set()
    row_by_row = wanted > 1 and wanted > n_rows / math.log2(wanted)
    for row in range(0 if row_by_row else n_rows - wanted, n_rows):
        state = (214013 * state + 2531011) % 2**32
        if not row_by_row:  # Floyd's algorithm
            drawn = state % 2**31 % (row + 1)
            taken.add(row if drawn in taken else drawn)
        elif (state >> 16) % 2**15 / 2**15 < (wanted - len(taken)) / (n_rows - row):
            taken.add(row)
    return np.array(sorted(taken))


def _lightgbm_bins(values: np.ndarray, rows: np.ndarray, settings: RelativeParameters) -> Bins:
    sample = values[rows]
    has_missing = bool(settings["use_missing"] and np.isnan(sample).any())
    present = sample[~np.isnan(sample)] if has_missing else np.nan_to_num(sample)
    cuts = _cuts(present, settings["max_bin"] - has_missing, settings["min_data_in_bin"])
    sizes = np.bincount(Bins(cuts, sample, has_missing).of_rows)
    lopsided = sizes.max() / len(sample) >= LOPSIDED
    implicit = int(sizes.argmax() if lopsided else cuts.searchsorted(0))
    # The pre-filter drops a feature that cannot leave enough of the sample on both sides.
    needed = settings["min_data_in_leaf"] * len(sample) // len(values)
    below = np.cumsum(sizes)[:-1]
    splittable = (np.minimum(below, len(sample) - below) >= needed).any()
    searched = splittable or not settings["feature_pre_filter"]
    return Bins(cuts, values, has_missing, implicit, searched)


def _cuts(values: np.ndarray, budget: int, least_rows: int) -> np.ndarray:
    """Return LightGBM's cuts. Zero has a bin to itself, and the signs share the rest by rows."""
    negative, positive = values[values < 0], values[values > 0]
    cuts: list[float] = []
    if len(negative) and budget > 1:
        share = int(len(negative) / (len(negative) + len(positive)) * (budget - 1))
        cuts += [*_cuts_of_one_sign(negative, max(share, 1), least_rows), -LIGHTGBM_ZERO]
    if len(positive) and (rest := budget - 1 - len(cuts)) > 0:
        cuts += [LIGHTGBM_ZERO, *_cuts_of_one_sign(positive, rest, least_rows)]
    return np.array([*cuts, np.inf])


def _cuts_of_one_sign(values: np.ndarray, budget: int, least_rows: int) -> list[float]:
    rising = np.sort(values)
    # Neighbouring floats count as one value, the largest of them.
    lasts = np.flatnonzero(np.append(rising[1:] > np.nextafter(rising[:-1], np.inf), True))
    distinct, sizes = rising[lasts], np.diff(lasts, prepend=-1).tolist()
    if len(sizes) <= budget:
        ends = _ends_of_small_bins(sizes, least_rows)
    else:
        ends = _ends_of_even_bins(sizes, max(1, min(budget, len(values) // least_rows)))
    return [math.nextafter((distinct[end] + distinct[end + 1]) / 2, math.inf) for end in ends]


def _ends_of_small_bins(sizes: list[int], least_rows: int) -> list[int]:
    ends, held = [], 0
    for place, size in enumerate(sizes[:-1]):
        held += size
        if held >= least_rows:
            ends.append(place)
            held = 0
    return ends


def _ends_of_even_bins(sizes: list[int], budget: int) -> list[int]:
    """Return where bins end. A value that fills a bin closes one, and the rest share evenly."""
    total = sum(sizes)
    heavy = [size >= total / budget for size in sizes]
    light_rows = sum(size for size, is_heavy in zip(sizes, heavy, strict=True) if not is_heavy)
    light_bins = budget - sum(heavy)
    target = light_rows / light_bins if light_bins else math.inf
    ends: list[int] = []
    held = 0
    for place, size in enumerate(sizes[:-1]):
        held += size
        light_rows -= 0 if heavy[place] else size
        needed = min(target, max(1, target / 2)) if heavy[place + 1] else target
        if heavy[place] or held >= needed:
            ends.append(place)
            if len(ends) >= budget - 1:
                break
            held = 0
            if not heavy[place]:
                light_bins -= 1
                target = light_rows / light_bins if light_bins else math.inf
    return ends
