"""The audit's entry points."""

from collections.abc import Sequence
from typing import Any

from ..report import Report
from . import scope
from .checks import Progress
from .derivation import Diverged, replay
from .reading.arguments import read_inputs
from .rounded import summation_error
from .verdict import run_audit


def audit(
    model: Any,
    X: Any,
    y: Any,
    params: Any = None,
    *,
    sample_weight: Any = None,
    base_margin: Any = None,
    qid: Any = None,
    label_bounds: Any = None,
    missing: float | None = None,
    dialect: str | None = None,
    resumed_at: int | Sequence[int] | None = None,
    eval_set: Any = None,
    xgb_model: Any = None,
    progress: Progress | None = None,
) -> Report:
    """Check, node by node and without retraining, that a model follows from its data.

    `model` is a path, a Booster, or a fitted estimator, Pipeline or search. `params` is the dict
    it was trained with, or a parsed `save_config()`; a live booster or estimator brings its own.
    `dialect` overrides the release named in the model; "foreign" suits any other implementation.
    `resumed_at` is the round, or the rounds, at which training went on from a model file.
    `eval_set` is the (X, y) by which it stopped early, against which the best round is checked.
    `xgb_model` is the model that training updated or went on from, which is taken as it is.
    `progress` is called with the number of trees checked and their total, which grows if a failure
    is diagnosed. Bad input raises `InputError`. Dask collections are audited where they lie,
    through Dask's current client and without calls of `progress`.
    """
    rows = {"sample_weight": sample_weight, "base_margin": base_margin, "qid": qid}
    rows["label_bounds"] = label_bounds
    options: dict[str, Any] = {"missing": missing, "dialect": dialect}
    options |= {"resumed_at": resumed_at, "eval_set": eval_set, "xgb_model": xgb_model}
    if hasattr(X, "__dask_graph__"):
        from .on_dask import audit_on_dask

        return audit_on_dask(model, X, params, {"y": y, **rows}, options)
    return run_audit(read_inputs(model, X, y, params, **rows, **options), progress)


def model_sums_are_exact(
    model: Any, X: Any, y: Any, params: Any = None, *, tree: int | None = None, **keywords: Any
) -> bool:
    """Say whether float64 adds up one tree's gradients exactly, or else every tree's.

    Takes `audit`'s arguments. A training that the audit cannot follow counts as exact, as
    nothing shows that it is not.
    """
    inputs = read_inputs(model, X, y, params, **keywords)
    if scope.unsupported(inputs):
        return True
    try:
        for stats in replay(inputs):
            columns = stats.grown_from.split_terms + stats.grown_from.leaf_terms * inputs.projects
            g_and_h = (own for terms in columns for own in terms.T[:2])
            if tree in (None, stats.index) and any(map(summation_error, g_and_h)):
                return False
            if tree == stats.index:
                break
    except Diverged:
        return False
    return True
