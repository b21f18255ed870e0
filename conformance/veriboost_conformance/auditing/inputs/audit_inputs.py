"""Everything that one audit is about."""

import math
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...errors import InputError
from ...models import Model, read_model
from ..relatives.reading import read_relative
from ..relatives.settings import Settings, restated
from .data import Data, read_data
from .dialects import Dialect, choose_dialect
from .parameters import Parameters, gather_parameters

COLUMN_RATES = ("colsample_bytree", "colsample_bylevel", "colsample_bynode")


@dataclass(frozen=True, eq=False)
class AuditInputs:
    """The two flags say whether the dialect's own cuts and column samples may be relied on."""

    model: Model
    data: Data
    params: Parameters
    dialect: Dialect
    knows_cuts: bool
    knows_samples: bool
    relative: Settings | None = None  # LightGBM's or scikit-learn's own parameters

    def with_params(self, changes: Mapping[str, Any]) -> "AuditInputs":
        return replace(self, params=self.params.changed(changes))

    def with_data(self, **changes: Any) -> "AuditInputs":
        return replace(self, data=replace(self.data, **changes))

    def up_to_tree(self, index: int) -> "AuditInputs":
        """Drop the rounds after the one that holds this tree."""
        starts = self.model.round_starts
        starts = starts[: bisect_right(starts, index) + 1]
        model = replace(self.model, trees=self.model.trees[: starts[-1]], round_starts=starts)
        return replace(self, model=model)

    @property
    def method(self) -> str:
        return self.params["tree_method"]

    @property
    def prunes_afterwards(self) -> bool:
        return self.method == "exact" and self.params["gamma"] > 0

    @property
    def samples_rows(self) -> bool:
        return self.params["subsample"] < 1

    @property
    def samples_columns(self) -> bool:
        return any(self.params[rate] < 1 for rate in COLUMN_RATES)

    @property
    def max_depth(self) -> float:
        return self.params["max_depth"] or math.inf

    @property
    def max_leaves(self) -> float:
        return math.inf if self.method == "exact" else self.params["max_leaves"] or math.inf

    @property
    def step(self) -> float:
        """What a leaf's weight is multiplied by."""
        return self.params.real("eta") / self.params["num_parallel_tree"]

    @property
    def directions(self) -> np.ndarray:
        """The monotone constraint on each feature: -1, 0 or 1."""
        given = self.params["monotone_constraints"]
        return np.array([*given, *[0] * (self.model.n_features - len(given))], np.int64)


def read_inputs(
    source: Any,
    X: Any,
    y: Any,
    params: Any,
    *,
    dialect: str | None = None,
    read: Callable[..., Data] = read_data,
    **arrays: Any,
) -> AuditInputs:
    """Validate the arguments of `audit`."""
    model = read_model(source)
    try:
        params = None if params is None else dict(params)
    except (TypeError, ValueError):
        raise InputError("The parameters must be a dict, or a parsed save_config().") from None
    if model.library != "xgboost":
        return _of_relative(model, X, y, params, dialect, arrays)
    # An estimator's get_params() holds these two as well.
    chosen = choose_dialect(model, dialect or (params or {}).get("dialect"))
    markers = (arrays.get("missing"), (params or {}).get("missing"), model.missing)
    arrays["missing"] = next((marker for marker in markers if marker is not None), None)
    parameters = gather_parameters(model, params, chosen)
    data = read(model, X, y, **arrays)
    known = not chosen.foreign
    return AuditInputs(model, data, parameters, chosen, knows_cuts=known, knows_samples=known)


def _of_relative(
    model: Model, X: Any, y: Any, params: Any, dialect: str | None, arrays: dict[str, Any]
) -> AuditInputs:
    if dialect not in (None, "foreign"):
        raise InputError(
            f"The dialect {dialect} is xgboost's, and this is a {model.library} model."
        )
    model, data, own = read_relative(model, X, y, params, arrays)
    rules = replace(choose_dialect(model, None), gain_floor=0.0)
    parameters = restated(own, model)
    return AuditInputs(
        model, data, parameters, rules, knows_cuts=True, knows_samples=False, relative=own
    )
