"""A large array that is binned where it lies, instead of being copied.

Its owner may change it afterwards. Training on its bins never reads it again, and whatever does
read it checks first that it is the same. If it is not, predictions go by the bins, as xgboost's do.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from veriboost.data.batches import Batches
from veriboost.data.binned_batches import BinnedBatches
from veriboost.kernels.readers import digest_words
from veriboost.native.thread_pool import get_pool
from veriboost.settings.errors import XGBoostError

_DIGEST_TASKS = 128


@dataclass(frozen=True, eq=False, kw_only=True)
class ZeroCopyArray(BinnedBatches):
    """A user's array of numeric features, as one batch that is checked before each reading."""

    is_intact: Callable[[], bool]
    hand_back: Callable[[], None]  # says that the owner may change the array from now on
    allows_bundles = True

    def for_trees(self, nodes: np.ndarray) -> Batches:
        return self if self.is_intact() else self.from_bins()


def wrap_without_copy(table: np.ndarray, n_threads: int) -> ZeroCopyArray:
    """Wrap the array. The caller fills in `n_present`, and then calls `hand_back`."""
    digests: list[bytes] = []

    def hand_back() -> None:
        digests.append(_digest(table, n_threads))

    def is_intact() -> bool:
        return all(_digest(table, n_threads) == digest for digest in digests)

    def read() -> list[np.ndarray]:
        if not is_intact():
            raise XGBoostError(
                "This needs the values of a QuantileDMatrix whose array has changed since it was "
                "made; make it from a copy, or use a DMatrix."
            )
        return [table]

    n_present, largest = np.zeros((2, table.shape[1]), np.int64)
    return ZeroCopyArray(
        table.shape, read, n_present, largest, is_intact=is_intact, hand_back=hand_back
    )


def _digest(table: np.ndarray, n_threads: int) -> bytes:
    digests = np.empty(_DIGEST_TASKS, np.int64)
    get_pool(n_threads).run(digest_words(table.ravel("K").view(np.uint32), digests), len(digests))
    return digests.tobytes()
