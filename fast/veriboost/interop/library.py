"""The booster inside xgboost's library, while the engine has its trees."""

import ctypes
from dataclasses import replace
from typing import Any

import numpy as np
import xgboost

from veriboost.api.booster.snapshot import Snapshot
from veriboost.interop import matrices, state
from veriboost.model.ensemble import Model


class Library(xgboost.Booster):
    """A second name for a Booster's handle. It keeps parameters and attributes, and scores.

    The engine's metrics can differ from xgboost's in the last digits, which early stopping may see.
    So xgboost scores an outline of each matrix, whose base margin is the engine's margins.
    """

    def __init__(self, handle: ctypes.c_void_p | None) -> None:
        self.handle = handle
        self._outlines: dict[matrices.Copy, tuple[xgboost.DMatrix, np.ndarray, bytes]] = {}

    def __del__(self) -> None:
        """The Booster frees its handle."""

    def _assign_dmatrix_features(self, data: xgboost.DMatrix) -> None:
        """Outlines have no names to check."""

    def attr(self, key: str) -> str | None:
        try:
            return super().attr(key)
        except AssertionError:  # xgboost stores an empty string, but will not read it
            return ""

    def predict(self, *arguments: Any, **options: Any) -> Any:
        """`eval_set` calls it for a custom metric, which gets the engine's predictions instead."""

    def write(self, now: Snapshot, booster: xgboost.Booster, is_exact: bool = True) -> None:
        """Give a Booster the engine's trees and generator, and all else as it is here."""
        self._write(now.model, now, booster, is_exact)

    def _write(self, model: Model, now: Snapshot, booster: xgboost.Booster, is_exact: bool) -> None:
        config, names, types = state.config_of(self), self.feature_names, self.feature_types
        model = replace(
            model,
            schema=replace(model.schema, names=tuple(names or ()), types=tuple(types or ())),
            attributes={key: value or "" for key, value in self.attributes().items()},
            boost_from_average=state.sizes_in(config)["boost_from_average"] == "1",
        )
        state.load_state(
            booster, model, now.randomness, state.exact(config) if is_exact else config
        )

    def prepare_scoring(self, now: Snapshot, labels: np.ndarray) -> None:
        """Take the model's shape, and drop any trees."""
        if self.num_boosted_rounds():
            self._write(now.model.keep_rounds(range(0)), now, self, is_exact=True)
        elif not self.num_features():  # from 3.5 it waits for its first matrix
            row = xgboost.DMatrix(np.zeros((1, now.model.n_features)), labels[:1], nthread=1)
            super().predict(row, training=True, validate_features=False)

    def outline_with(self, copy: matrices.Copy, margins: np.ndarray) -> xgboost.DMatrix:
        """Return the outline of a matrix, with these margins."""
        if copy not in self._outlines:
            buffer = np.empty_like(margins)
            self._outlines[copy] = copy.outline(), buffer, xgboost.data.array_interface(buffer)
        outline, buffer, interface = self._outlines[copy]
        buffer[...] = margins
        # `set_base_margin` would take as long as a small round.
        setter = xgboost.core._LIB.XGDMatrixSetInfoFromInterface
        xgboost.core._check_call(setter(outline.handle, b"base_margin", interface))
        return outline
