"""Hold `best_iteration` and `best_score` to the scores that the held-out rows give.

The margins are the audit's own. The metrics are the engine's, which the suite holds to xgboost's.
"""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ..errors import InputError
from ..models.model import number
from ..report import Cause, Finding
from .derivation.cuts import Binning
from .derivation.margins import Margins
from .derivation.replay import replay
from .derivation.rows import route
from .inputs import AuditInputs, Data
from .objectives import objective_of
from .parameter_table import CUSTOM_METRIC
from .rounded import UNIT

_MAXIMISED = re.compile("auc|pre|ndcg|map(?!e$)")
_MAXIMISED_SINCE_3_5 = re.compile("ams@|interval-regression-accuracy")
_USUAL_METRICS = ("auc", "aucpr", "error", "merror", "mae", "mape", "rmse", "rmsle", "ndcg", "map")


class Stopping(NamedTuple):
    """What does not follow from the held-out rows, and the cause if the model may be honest."""

    findings: list[Finding]
    excuse: Cause | None = None


def check_stopping(inputs: AuditInputs, held_out: Data) -> Stopping:
    model, metric = inputs.model, inputs.params["eval_metric"]
    uses_all = model.n_rounds_used == model.n_rounds
    if uses_all and model.best_score is None and not inputs.params["early_stopping_rounds"]:
        return Stopping([])
    if model.best_iteration is None or model.best_score is None:
        message = "the model does not record its best round and score, as early stopping does"
        return Stopping([Finding("best_iteration", message)])
    if metric == CUSTOM_METRIC:
        message = "Training was stopped by a custom metric, which the audit cannot compute."
        return Stopping([], Cause("eval_metric", message, "Audit the model without eval_set."))
    attempts = _attempts(inputs, held_out, metric)
    findings = next(attempts)
    if not findings or not all(attempts):
        return Stopping([])
    return Stopping(findings, _excuse(inputs, held_out, findings))


def _attempts(inputs: AuditInputs, held_out: Data, metric: str | None) -> Iterator[list[Finding]]:
    """Yield the findings for each way in which xgboost may have scored the rows."""
    try:
        name, scores = _scores(inputs, held_out, metric)
    except ValueError as error:
        raise InputError(f"The eval_set cannot be scored: {error}") from None
    yield [*_findings(inputs, name, scores)]
    if inputs.method == "hist" and not inputs.updates:  # an estimator bins them
        yield [*_findings(inputs, *_scores(inputs, held_out, metric, by_bins=True))]
    # A config names the default metric like any other, but the objective may have set it up.
    if metric and inputs.params.entries["eval_metric"].source != "user":
        default, scores = _scores(inputs, held_out, None)
        yield from [[*_findings(inputs, name, scores)]] * (default == name)


def _excuse(inputs: AuditInputs, held_out: Data, findings: list[Finding]) -> Cause | None:
    """Return what the audit was not told or cannot know, if that could explain the findings."""
    for metric in _USUAL_METRICS if inputs.params.is_assumed("eval_metric") else ():
        try:
            if not any(_findings(inputs, *_scores(inputs, held_out, metric))):
                step = f"If that is true, state --param eval_metric={metric}, and audit again."
                return Cause(
                    "eval_metric", f"The model conforms with eval_metric = {metric}.", step
                )
        except ValueError:  # it does not suit these labels
            continue
    if inputs.params["callbacks"] or inputs.model.estimator_params.get("callbacks"):
        message = "A callback may have stopped training by another metric, set or rule."
        return Cause("callbacks", message, "Audit the model without eval_set.")
    if not inputs.dialect.certain and {finding.check for finding in findings} == {"best_score"}:
        return Cause("release", "This release may compute the metric in another way.")
    return None


def _findings(inputs: AuditInputs, metric: str, scores: np.ndarray) -> Iterator[Finding]:
    model, patience = inputs.model, inputs.params["early_stopping_rounds"]
    claimed, start = (
        model.best_iteration,
        max((inputs.first_round, *(inputs.params["resumed_at"] or ()))),
    )
    assert claimed is not None
    if not start <= claimed < len(scores):
        message = f"best_iteration is {claimed}, which is no round of the last training"
        yield Finding("best_iteration", message, stored=claimed)
        return
    is_new = inputs.dialect.release >= (3, 5) and _MAXIMISED_SINCE_3_5.match(metric)
    losses = -scores if _MAXIMISED.match(metric) or is_new else scores
    # A score is a mean of float32 terms, each of which another C library may round otherwise.
    slack = 4 * UNIT * abs(scores[claimed]) if np.isfinite(scores[claimed]) else 0.0
    best = start + int(np.nan_to_num(losses[start:], nan=np.inf).argmin())
    if losses[best] < losses[claimed] - slack or losses[claimed] in losses[start:claimed]:
        message = (
            f"best_iteration is {claimed}, with {metric} {scores[claimed]:.9g} on the held-out "
            f"rows, but round {best} has {scores[best]:.9g}"
        )
        yield Finding("best_iteration", message, None, None, claimed, best)
    stored = _as_number(model.best_score)
    if not scores[claimed] - slack <= stored <= scores[claimed] + slack:
        message = (
            f"best_score is {number(stored)}, but round {claimed} has {metric} "
            f"{scores[claimed]:.9g} on the held-out rows"
        )
        yield Finding("best_score", message, None, None, stored, float(scores[claimed]))
    if patience and (due := _round_to_stop(losses, start, patience, slack)) < len(scores) - 1:
        message = f"training went on after round {due}, but early_stopping_rounds is {patience}"
        yield Finding("rounds", message, None, None, len(scores), due + 1)


def _as_number(text: Any) -> float:
    try:
        return float(text)
    except ValueError:
        return np.nan


def _round_to_stop(losses: np.ndarray, start: int, patience: int, slack: float) -> int:
    """Return the first round that surely ends so many without a gain, or else the last."""
    best = start
    for index in range(start, len(losses)):
        if losses[index] < losses[best] + slack and losses[index] != losses[best]:
            best = index
        if index - best >= patience:
            return index
    return len(losses) - 1


def _scores(
    inputs: AuditInputs, held_out: Data, metric: str | None, by_bins: bool = False
) -> tuple[str, np.ndarray]:
    """Return the metric's name, by default the objective's, and its value in each round."""
    import veriboost

    model, matrix = inputs.model, _matrix(inputs, held_out)
    params = {name: inputs.params[name] for name in objective_of(inputs).parameters}
    params |= {"objective": model.objective, "eval_metric": metric, "dialect": inputs.dialect.name}
    if "num_class" in params:
        params["num_class"] = model.n_outputs
    given = {k: json.dumps(v) if isinstance(v, tuple) else v for k, v in params.items()}
    scorer = veriboost.Booster({k: v for k, v in given.items() if v is not None}, [matrix])
    lines = []
    for margins in _margins(inputs, held_out, by_bins):
        matrix.set_base_margin(margins.copy())
        lines.append(scorer.eval(matrix, "").partition("\t-")[2].rpartition(":"))
    return lines[0][0], np.array([float(score) for _, _, score in lines])


def _matrix(inputs: AuditInputs, data: Data) -> Any:
    """Return the labels, weights and queries as a matrix, whose one feature is never read."""
    import veriboost

    keywords: dict[str, Any] = {"label": data.labels, "weight": data.weights}
    if inputs.model.objective == "survival:aft":
        lower, upper = data.labels.T
        keywords |= {"label": None, "label_lower_bound": lower, "label_upper_bound": upper}
    if inputs.model.objective.startswith("rank:"):
        keywords["group"] = np.diff(data.query_starts)
        keywords["weight"] = None if data.weights is None else data.weights[data.query_starts[:-1]]
    return veriboost.DMatrix(np.zeros((len(data), 1), np.float32), **keywords)


def _margins(inputs: AuditInputs, held_out: Data, by_bins: bool) -> Iterator[np.ndarray]:
    """Yield the held-out rows' margins after each round."""
    model, margins = inputs.model, Margins(replace(inputs, data=held_out), bounded=False)
    cuts = Binning(inputs).cuts_for(model.trees[0], np.empty(0)) if by_bins else None
    # With dropout, a round was scored under the weights that the trees had then.
    rounds = (
        ((s.index + 1, s.grown_from.round) for s in replay(inputs)) if inputs.has_dropout else ()
    )
    scales = {end: state.scales.after for end, state in rounds if state}
    for first, end in pairwise(model.round_starts):
        for tree in model.trees[first:end]:
            thresholds = cuts.rounded_thresholds(tree) if cuts else tree.threshold
            margins.append(tree, route(model, tree, held_out.features, thresholds))
        yield margins.under(scales.get(end, model.scales[:end])).value
