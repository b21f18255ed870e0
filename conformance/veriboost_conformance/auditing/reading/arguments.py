"""Read all the arguments of `audit`, and choose the dialect."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from ...dialects import DIALECTS, FOREIGN, Dialect, nearest_dialect
from ...errors import InputError
from ...models import Model, read_model
from ...platforms import HOST, HOST_IS_MEASURED, LINUX, PLATFORMS
from ..derivation.refusals import refusal
from ..inputs import AuditInputs, Data, Parameters
from .data import read_data, read_held_out
from .parameters import gather_parameters
from .pipelines import as_in_training
from .relative_data import read_relative
from .relative_parameters import restated

FOREIGN_NAMES = (*FOREIGN, "paper")


def read_inputs(
    source: Any,
    X: Any,
    y: Any,
    params: Any,
    *,
    dialect: str | None = None,
    resumed_at: Any = None,
    eval_set: Any = None,
    xgb_model: Any = None,
    may_be_restamped: bool = True,
    read: Callable[..., Data] = read_data,
    **arrays: Any,
) -> AuditInputs:
    """Validate the arguments of `audit`. `read` takes the place of `read_data` on Dask."""
    model = read_model(source)
    try:
        params = None if params is None else dict(params)
    except (TypeError, ValueError):
        raise InputError("The parameters must be a dict, or a parsed save_config().") from None
    X = as_in_training(model, X, y)
    if model.library != "xgboost":
        if resumed_at is not None or eval_set is not None:
            raise InputError(f"resumed_at and eval_set cannot be checked for {model.library}.")
        if xgb_model is not None:
            raise InputError(f"xgb_model cannot be checked for {model.library}.")
        if dialect not in (None, "foreign"):
            raise InputError(
                f"The dialect {dialect} is xgboost's, and this is a {model.library} model."
            )
        model, data, own = read_relative(model, X, y, params, arrays)
        rules = replace(nearest_dialect(()).as_foreign(), gain_floor=0.0)
        shared = model, data, restated(own, model), rules
        return AuditInputs(*shared, knows_cuts=True, knows_samples=False, relative=own)
    # An estimator's get_params() holds these two as well.
    requested = dialect or (params or {}).get("dialect")
    chosen = _choose_dialect(model, requested)
    markers = (arrays.get("missing"), (params or {}).get("missing"), model.missing)
    arrays["missing"] = next((marker for marker in markers if marker is not None), None)
    if arrays["missing"] is not None:  # so the file's own word can excuse nothing
        model = replace(model, declared_missing=None)
    earlier = None if xgb_model is None else read_earlier(xgb_model, model)
    parameters = gather_parameters(model, params, chosen, resumed_at, earlier)
    chosen = _first_build(chosen, parameters)
    data, known = read(model, X, y, **arrays), not chosen.foreign
    held_out = None if eval_set is None else read_held_out(model, eval_set, arrays["missing"])
    inputs = AuditInputs(model, data, parameters, chosen, known, known, held_out=held_out)
    inputs = replace(inputs, earlier=earlier)
    is_open = chosen.certain and not (requested or model.declared_dialect or model.was_trained_here)
    inputs = _with_open_release(inputs) if is_open and may_be_restamped else inputs
    if data.has_labels and (reason := refusal(inputs)):
        raise InputError(reason)
    return inputs


def read_earlier(source: Any, model: Model) -> Model:
    """Read `xgb_model`, which must take the same table as the model and predict as many numbers."""
    try:
        earlier = read_model(source)
    except InputError as error:
        raise InputError(f"In xgb_model: {error}") from None
    if earlier.library != "xgboost":
        raise InputError(
            f"xgb_model is a {earlier.library} model, which xgboost cannot go on from."
        )
    if not earlier.trees:
        raise InputError("xgb_model has no trees: audit the model without it.")
    for noun in ("features", "outputs"):
        theirs, own = (getattr(each, f"n_{noun}") for each in (earlier, model))
        if theirs != own:
            raise InputError(f"xgb_model has {theirs} {noun}, but the model has {own}.")
    return earlier


def _with_open_release(inputs: AuditInputs) -> AuditInputs:
    """Leave the release to the checks. They start from 3.4 if the leaves show one before 3.5."""
    inputs = replace(inputs, release_is_open=True)
    is_older = inputs.model.has_shrunk_weights and inputs.step != 1 and not inputs.earlier
    if is_older and inputs.dialect.release > (3, 4):
        return inputs.with_release(DIALECTS["3.4"])
    return inputs


def _choose_dialect(model: Model, requested: str | None) -> Dialect:
    """Take the dialect that was asked for, or else the one nearest to the model's release."""
    name = str(requested) if requested is not None else model.declared_dialect
    if name is not None and name not in (*DIALECTS, *FOREIGN_NAMES):
        choices = ", ".join([*DIALECTS, *FOREIGN_NAMES])
        raise InputError(f"The dialect {name!r} is unknown: choose from {choices}.")
    dialect = DIALECTS[name] if name in DIALECTS else nearest_dialect(model.version[:2])
    if name in FOREIGN_NAMES:
        return replace(
            dialect.as_foreign(), self_declared=requested is None, float32_sums=name == FOREIGN[1]
        )
    return dialect


def _first_build(dialect: Dialect, params: Parameters) -> Dialect:
    """Start from the stated platform, or else from this machine's. The checks try the others."""
    if params["order_free"] or dialect.foreign:
        return dialect.on(LINUX)
    platform = PLATFORMS[params["platform"] or HOST.name]
    is_unknown = platform.c_library is None or (platform is HOST and not HOST_IS_MEASURED)
    return replace(dialect.on(platform), unknown_c_library=is_unknown)
