"""Binning batches, and keeping their bins in place of their values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from veriboost.data.batches import Batches, count_all_rows
from veriboost.data.bins import Binned, code_type, code_values, dense_bins, describe_features
from veriboost.data.cuts import Cuts
from veriboost.data.dataset import Dataset
from veriboost.data.scan import categorical_flags

_CELLS_DECODED_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Coded(Batches):
    """Reading gives the least value of each cell's bin, which every cut sends the same way."""

    codes: np.ndarray  # (features, rows)
    cuts: Cuts


def code_batches(data: Dataset, cuts: Cuts, n_threads: int) -> Coded:
    batches = data.features
    assert isinstance(batches, Batches)
    if isinstance(batches, Coded) and batches.cuts is cuts:
        return batches
    dtype = code_type(np.diff(cuts.starts) + _has_missing(data, cuts))
    codes = np.empty(batches.shape[::-1], dtype)
    for rows, batch in batches:
        codes[:, rows] = code_values(Dataset(batch), cuts, dtype, n_threads).reshape(len(codes), -1)
        del batch
    categorical = categorical_flags(data)
    return Coded(batches.shape, lambda: _decode(codes, cuts, categorical), codes, cuts)


def bin_batches(data: Dataset, cuts: Cuts, n_threads: int) -> Binned:
    """Bin without bundling, which would rewrite the codes, and differently on each worker."""
    features = describe_features(cuts, _has_missing(data, cuts), categorical_flags(data))
    codes = code_batches(data, cuts, n_threads).codes
    return dense_bins(codes, features, cuts, n_threads, bundle=False)


def _has_missing(data: Dataset, cuts: Cuts) -> np.ndarray:
    if cuts.n_present is None:
        return np.full(data.n_features, True)
    return cuts.n_present < count_all_rows(data)


def _decode(codes: np.ndarray, cuts: Cuts, categorical: np.ndarray) -> Iterator[np.ndarray]:
    starts, values = cuts.with_lower_bounds()
    values[starts[:-1]] = np.where(categorical, 0, cuts.lower_bounds.clip(np.finfo("f").min))
    values[starts[1:] - 1] = np.nan  # the code after the last bin
    size = max(_CELLS_DECODED_AT_ONCE // len(codes), 1)
    for start in range(0, codes.shape[1], size):
        yield values[codes[:, start : start + size] + starts[:-1, None]].T
