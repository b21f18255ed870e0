"""Deciding which features share a lane of codes, and listing how to take such lanes apart."""

from typing import NamedTuple

import numpy as np

from veriboost.kernels.bins import bundling
from veriboost.kernels.histograms.bin_matrix import NONE
from veriboost.native.thread_pool import get_pool

_LEAST_ROWS = 2048  # with fewer, scanning histograms costs more than building them


class Lanes(NamedTuple):
    codes: np.ndarray  # (lanes, rows)
    n_codes: np.ndarray
    slot_of_code: np.ndarray = np.empty((0, bundling.MAX_CODES), np.uint8)
    list_starts: np.ndarray = np.empty(0, np.int64)
    listed_codes: np.ndarray = np.empty(0, np.uint8)


def single_lanes(codes: np.ndarray, features: np.ndarray) -> Lanes:
    """Give each feature a lane of its own."""
    features["lane"], features["bundle"] = np.arange(len(features)), NONE
    return Lanes(codes, features["n_bins"].astype(np.int64) + features["has_missing"])


def bundled_lanes(codes: np.ndarray, features: np.ndarray, n_threads: int) -> Lanes:
    """Let features with few bins share lanes, and note in `features` where each went."""
    single = single_lanes(codes, features)
    (candidates,) = np.nonzero(single.n_codes <= bundling.MAX_CODES // 2)
    if len(candidates) < 2 or codes.shape[1] < _LEAST_ROWS:
        return single
    joint_codes = codes[candidates]
    bundles = _bundle(joint_codes, single.n_codes[candidates], n_threads)
    leaders = np.arange(len(features))
    leaders[candidates] = candidates[bundles.lane]
    kept, features["lane"], n_members = np.unique(leaders, return_inverse=True, return_counts=True)
    if len(kept) == len(features):
        return single
    n_codes = single.n_codes
    n_codes[candidates] = bundles.n_codes[bundles.lane]
    shares = n_members[features["lane"][candidates]] > 1
    members, slot_of_code = candidates[shares], bundles.slot_of_code[shares]
    features["bundle"][members] = np.arange(len(members))
    lists = _list_codes(features, members, slot_of_code, n_codes[members], bundles.n_slots[shares])
    lanes = codes[kept]
    for leader in np.unique(bundles.lane):
        lanes[features["lane"][candidates[leader]]] = joint_codes[leader]
    return Lanes(lanes, n_codes[kept], slot_of_code.astype(np.uint8), *lists)


def _bundle(codes: np.ndarray, n_slots: np.ndarray, n_threads: int) -> bundling.Bundles:
    count, most = len(codes), bundling.MAX_CODES
    lane, n_codes, cost = np.zeros((3, count), np.int64)
    slot_of_code = np.zeros((count, most), np.uint16)
    bundles = bundling.Bundles(n_slots, lane, n_codes, cost, slot_of_code)
    scratch = np.empty((n_threads, (3 + most // 2) * most), np.uint16)
    job = bundling.bundle_columns(codes, bundles, scratch)
    get_pool(n_threads).run(job, -(-count // bundling.TASK_FEATURES))
    return bundles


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
