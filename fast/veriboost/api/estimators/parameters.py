"""An estimator's parameters, as scikit-learn and the booster each want them."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self, cast

import numpy as np
from sklearn.base import BaseEstimator

from veriboost.api.training.callbacks import TrainingCallback
from veriboost.settings import parsing, values

_DEFAULT_ROUNDS = 100


class Parameters(BaseEstimator):
    """None leaves a parameter at the booster's default. `kwargs` takes others, like `dialect`."""

    objective: Any
    n_estimators: int | None
    n_jobs: int | None
    random_state: Any
    missing: float
    importance_type: str | None
    enable_categorical: bool
    feature_types: Sequence[str] | None
    feature_weights: Any
    eval_metric: Any
    early_stopping_rounds: int | None
    callbacks: Sequence[TrainingCallback] | None

    def __init__(
        self,
        *,
        max_depth: int | None = None,
        max_leaves: int | None = None,
        max_bin: int | None = None,
        grow_policy: str | None = None,
        learning_rate: float | None = None,
        n_estimators: int | None = None,
        verbosity: int | None = None,
        objective: str | Callable[..., Any] | None = None,
        booster: str | None = None,
        tree_method: str | None = None,
        n_jobs: int | None = None,
        gamma: float | None = None,
        min_child_weight: float | None = None,
        max_delta_step: float | None = None,
        subsample: float | None = None,
        sampling_method: str | None = None,
        colsample_bytree: float | None = None,
        colsample_bylevel: float | None = None,
        colsample_bynode: float | None = None,
        reg_alpha: float | None = None,
        reg_lambda: float | None = None,
        scale_pos_weight: float | None = None,
        base_score: float | Sequence[float] | None = None,
        random_state: Any = None,
        missing: float = np.nan,
        num_parallel_tree: int | None = None,
        monotone_constraints: Any = None,
        interaction_constraints: Any = None,
        importance_type: str | None = None,
        device: str | None = None,
        validate_parameters: bool | None = None,
        enable_categorical: bool = True,
        feature_types: Sequence[str] | None = None,
        feature_weights: Any = None,
        max_cat_to_onehot: int | None = None,
        max_cat_threshold: int | None = None,
        multi_strategy: str | None = None,
        eval_metric: Any = None,
        early_stopping_rounds: int | None = None,
        callbacks: Sequence[TrainingCallback] | None = None,
        **kwargs: Any,
    ) -> None:
        given = locals()
        self.__dict__.update({name: given[name] for name in _named_parameters(Parameters)})
        if kwargs:
            self.kwargs = kwargs

    @classmethod
    def _get_param_names(cls) -> list[str]:
        return list(_named_parameters(cast(type, cls)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return super().get_params(deep) | getattr(self, "kwargs", {})

    def set_params(self, **params: Any) -> Self:
        named = self._get_param_names()
        others = {key: params[key] for key in params if key.partition("__")[0] not in named}
        if others:
            self.kwargs = getattr(self, "kwargs", {}) | others
        return super().set_params(**{key: params[key] for key in params if key not in others})

    def get_xgb_params(self) -> dict[str, Any]:
        """Return the parameters that are the booster's."""
        # A subclass may name parameters of its own, and more of the booster's.
        declared = {*_named_parameters(Parameters), *self._get_param_names()}
        named = sorted(declared & parsing.NAMES)
        params = {name: getattr(self, name) for name in named} | getattr(self, "kwargs", {})
        params["random_state"] = _seed_from(self.random_state)
        return {name: None if callable(value) else value for name, value in params.items()}

    def get_num_boosting_rounds(self) -> int:
        rounds = _DEFAULT_ROUNDS if self.n_estimators is None else self.n_estimators
        return values.whole(0)("n_estimators", rounds)


@cache
def _named_parameters(cls: type) -> tuple[str, ...]:
    """A constructor's arguments, and through **kwargs those of the classes above it."""
    names: set[str] = set()
    for base in cls.__mro__:
        if "__init__" in vars(base):
            arguments = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            names.update(
                a.name for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL)
            )
            if base is Parameters or not any(a.kind == a.VAR_KEYWORD for a in arguments):
                break
    return tuple(sorted(names))


def _seed_from(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(values.INT32_MAX)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(values.INT32_MAX))
    return random_state
