"""Deciding which features share a bundle, and listing how to take such bundles apart."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.bins import bundling
from veriboost.kernels.histograms.bin_matrix import NONE
from veriboost.native.thread_pool import get_pool
from veriboost.settings.thresholds import NARROW_TABLE_BUNDLES, UNBUNDLED_ROWS

_MOST_COPIES = 8


class Bundles(NamedTuple):
    """The columns of codes that histograms are built from. See `BinLayout` for the last three."""

    codes: np.ndarray  # (bundles, rows)
    n_codes: np.ndarray
    slot_of_code: np.ndarray = np.empty((0, bundling.MAX_CODES), np.uint8)
    list_starts: np.ndarray = np.empty(0, np.int64)
    listed_codes: np.ndarray = np.empty(0, np.uint8)


def unbundled(codes: np.ndarray, features: np.ndarray) -> Bundles:
    """Give each feature a bundle of its own."""
    features["bundle"], features["member"] = np.arange(len(features)), NONE
    return Bundles(codes, features["n_bins"].astype(np.int64) + features["has_missing"])


def bundle_features(codes: np.ndarray, features: np.ndarray, n_threads: int) -> Bundles:
    """Let features with few bins share bundles, and note in `features` where each went."""
    single = unbundled(codes, features)
    (candidates,) = np.nonzero(single.n_codes <= bundling.MAX_CODES // 2)
    if len(candidates) == 0 or not UNBUNDLED_ROWS.exceeded_by(codes.shape[1]):
        return single
    found = bundling.Bundling(codes[candidates], single.n_codes[candidates], n_threads)
    n_tasks = -(-len(candidates) // bundling.TASK_FEATURES)
    get_pool(n_threads).run(bundling.bundle_columns(found), n_tasks)
    firsts = np.arange(len(features))  # by feature: the first member of its bundle
    firsts[candidates] = candidates[found.bundle]
    kept, features["bundle"] = np.unique(firsts, return_inverse=True)
    shares = np.bincount(found.bundle)[found.bundle] > 1
    if not NARROW_TABLE_BUNDLES.exceeded_by(len(kept)):
        shares |= _repeat_codes(found)
    if not shares.any():
        return single
    n_codes = single.n_codes
    n_codes[candidates] = found.n_codes[found.bundle]
    members, slot_of_code = candidates[shares], found.slot_of_code[shares]
    features["member"][members] = np.arange(len(members))
    lists = _list_codes(features, members, slot_of_code, n_codes[members], found.n_slots[shares])
    joint_codes = codes[kept]
    for first in np.unique(found.bundle):
        joint_codes[features["bundle"][candidates[first]]] = found.codes[first]
    return Bundles(joint_codes, n_codes[kept], slot_of_code.astype(np.uint8), *lists)


def _repeat_codes(found: bundling.Bundling) -> np.ndarray:
    """Give small bundles several copies of their codes, which the rows use in turn.

    An addition must wait for the last one to the same slot, and in a narrow table too few others
    come between. Returns which candidates' bundles were changed.
    """
    n_codes = found.n_codes[found.bundle]
    copies = np.clip(
        min(bundling.MAX_CODES, found.codes.shape[1] // 256) // n_codes, 1, _MOST_COPIES
    )
    for first in np.unique(found.bundle[copies > 1]):
        for copy in range(1, copies[first]):
            found.codes[first, copy :: copies[first]] += int(copy * n_codes[first])
        found.n_codes[first] *= copies[first]
    originals = np.arange(bundling.MAX_CODES) % n_codes[:, None]
    found.slot_of_code[:] = np.take_along_axis(found.slot_of_code, originals, axis=1)
    return copies > 1


def _list_codes(
    features: np.ndarray,
    members: np.ndarray,
    slot_of_code: np.ndarray,
    n_codes: np.ndarray,
    n_slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """List the codes behind each slot of each member, but for the slot that has the most."""
    first_lists = np.append(0, np.cumsum(n_slots))
    member, code = np.nonzero(np.arange(bundling.MAX_CODES) < n_codes[:, None])
    slot = slot_of_code[member, code]
    sizes = np.zeros((len(members), n_slots.max()), np.int64)
    np.add.at(sizes, (member, slot), 1)
    implied = sizes.argmax(axis=1)
    features["first_list"][members], features["implied_slot"][members] = first_lists[:-1], implied
    is_listed = slot != implied[member]
    lists = (first_lists[member] + slot)[is_listed]
    starts = np.append(0, np.cumsum(np.bincount(lists, minlength=first_lists[-1])))
    return starts, code[is_listed][np.argsort(lists, kind="stable")].astype(np.uint8)
