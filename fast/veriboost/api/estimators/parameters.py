"""An estimator's parameters, as scikit-learn and the booster each want them."""

import inspect
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator

from veriboost.api.help_text import append_section, describe
from veriboost.api.training.callbacks import TrainingCallback
from veriboost.settings import parsing, values
from veriboost.settings.params import PARAMETERS

Estimator = TypeVar("Estimator", bound=type)

_DEFAULT_ROUNDS = 100


class Parameters(BaseEstimator):
    """An estimator's parameters. Every estimator's docstring gets these, and then the booster's.

    n_estimators : default=100
        How many rounds to boost; in a random forest, how many trees to grow.
    early_stopping_rounds : optional
        Stop when the last metric on the last eval_set has not improved for this many rounds.
        Predictions then use the rounds up to the best one.
    callbacks : optional
        A list of `veriboost.callback.TrainingCallback`, to run around each round.
    missing : default=nan
        A value that stands for a missing one, as NaN always does.
    enable_categorical : default=True
        Accept the categorical columns of a data frame.
    feature_types : optional
        For each column of an array, "c" if it holds category codes and "q" if numbers.
    feature_weights : optional
        For each column, how likely column sampling is to pick it.
    importance_type : default="gain"
        What `feature_importances_` measures: weight, gain, cover, total_gain or total_cover.
    device : optional
        Training is always on the CPU, with a warning if this is "cuda".
    validate_parameters : optional
        It has no effect, since parameters are always checked.
    **kwargs
        Any parameter below that the signature does not name. None leaves any at its default.
        `objective` may also be a function from (y_true, margins) to (gradients, hessians),
        `eval_metric` one from (y_true, y_pred) to a number, and `random_state` a numpy generator.
    """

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
        self.__dict__.update(values.pick(locals(), _named_parameters(Parameters)))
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
def _named_parameters(cls: type) -> dict[str, Any]:
    """A constructor's arguments with their defaults, and through **kwargs those above it."""
    found: dict[str, Any] = {}
    for base in cls.__mro__:
        if "__init__" in vars(base):
            arguments = list(inspect.signature(vars(base)["__init__"]).parameters.values())[1:]
            named = (a for a in arguments if a.kind not in (a.VAR_KEYWORD, a.VAR_POSITIONAL))
            found = {a.name: a.default for a in named} | found
            if base is Parameters or not any(a.kind == a.VAR_KEYWORD for a in arguments):
                break
    return dict(sorted(found.items()))


def with_parameter_docs(cls: Estimator) -> Estimator:
    """Describe every parameter in an estimator's docstring, with that class's defaults."""
    named = _named_parameters(cls)
    spelt = {parsing.ALIASES.get(name, name): name for name in named}
    entries = [inspect.cleandoc(Parameters.__doc__ or "").partition("\n\n")[2]]
    for name in PARAMETERS:
        own = spelt.get(name, name)
        entries.append(describe(name, [own], named.get(own)))
    append_section(cls, "Parameters", entries)
    return cls


def _seed_from(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState):
        return random_state.randint(values.INT32_MAX)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(values.INT32_MAX))
    return random_state
