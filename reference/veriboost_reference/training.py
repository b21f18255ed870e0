"""`train`: start from the intercept, boost round by round, and watch the evaluation sets."""

from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from .arithmetic.libm import linked
from .booster import Booster, OrderFreeBooster
from .extensions.ensemble import Ensemble
from .inputs.columns import check_codes, check_metric_labels, with_columns
from .inputs.combinations import check_combinations
from .inputs.earlier import check_same_kind, check_update, kept_parameters
from .inputs.params import as_tuple, read_integer, read_parameters, without_aliases
from .inputs.tables import read_dataset, read_evals, read_list
from .method.data import Dataset, Row
from .method.early_stopping import best_round, should_stop
from .model import Model, starting_margins
from .objectives.base import Objective
from .objectives.registry import find_metric, find_objective
from .parameters import Parameters


class EvalSet:
    """An evaluation set, with its margins so far and its scores after each round."""

    def __init__(self, model: Model, data: Dataset) -> None:
        self.model = model
        self.data = read_dataset(data, model.params, model.num_feature)
        check_metric_labels(self.data, model.params)
        self.margins = self.fresh_margins()
        self.scores: dict[str, list[float]] = {name: [] for name in model.params.eval_metric}

    def fresh_margins(self) -> list[list[float]]:
        """Return the margins after all the model's trees."""
        model, starts = self.model, margins_before_trees(self.model, self.data)
        return model.ensemble.added_to(starts, self.data.rows, model.params.dialect)

    def score_last_round(self) -> None:
        """Add the newest trees to the margins, and note each metric."""
        params, objective = self.model.params, find_objective(self.model.params)
        if self.model.ensemble.weights:  # dropout has changed the earlier trees too
            self.margins = self.fresh_margins()
        else:
            newest = Ensemble(self.model.rounds[-1:])
            self.margins = newest.added_to(self.margins, self.data.rows, params.dialect)
        # The metrics of `survival:aft` are given margins, not times.
        transform = list if objective.labels == "intervals" else objective.transform
        predictions = [transform(row) for row in self.margins]
        for name, scores in self.scores.items():
            scores.append(float(find_metric(name, params).score(predictions, self.data)))


def intercept(
    data: Dataset, objective: Objective, num_boost_round: int, earlier: Model | None
) -> Sequence[float]:
    """Return `base_score`, or else an earlier model's, or else estimate it from the labels."""
    params = objective.params
    if params.base_score is not None:
        return params.base_score
    if earlier and (earlier.rounds or params.dialect.untrained_intercept is None):
        return earlier.base_score
    if num_boost_round == 0 and params.dialect.untrained_intercept is not None:
        return [params.dialect.untrained_intercept] * params.num_output
    return objective.intercept(data)


def margins_before_trees(model: Model, data: Dataset) -> list[list[float]]:
    """Return the margins that the rows of a data set start from."""
    return starting_margins(model.base_score, data.base_margin, len(data.rows), model.params)


def stops_early(model: Model, eval_set: EvalSet, early_stopping_rounds: int) -> bool:
    """Note the best round so far by the last metric, and say whether to give up."""
    name, scores = list(eval_set.scores.items())[-1]
    maximize = find_metric(name, model.params).maximize
    best, earlier_rounds = best_round(scores, maximize), len(model.rounds) - len(scores)
    model.best_iteration, model.best_score = earlier_rounds + best, scores[best]
    return should_stop(scores, early_stopping_rounds, maximize)


def boost(
    settings: Parameters,
    data: Dataset,
    num_boost_round: int,
    held_out: Mapping[str, Dataset],
    early_stopping_rounds: int | None,
    earlier: Model | None,
) -> Model:
    """Train on arguments that have been checked."""
    booster = (OrderFreeBooster if settings.order_free else Booster)(data, settings)
    base_score = intercept(data, booster.objective, num_boost_round, earlier)
    model = Model(settings, data.num_feature, base_score, booster.ensemble)
    booster.start(margins_before_trees(model, data), earlier.ensemble if earlier else Ensemble())
    eval_sets = [EvalSet(model, one) for one in held_out.values()]
    model.evals_result = {name: e.scores for name, e in zip(held_out, eval_sets, strict=True)}

    for iteration in range(num_boost_round):
        booster.boost(iteration)
        for eval_set in eval_sets:
            eval_set.score_last_round()
        if early_stopping_rounds and stops_early(model, eval_sets[-1], early_stopping_rounds):
            break
    model.learned = booster.objective.learned()
    return model


def with_kept_parameters(params: Mapping[str, Any], earlier: Model | None) -> Mapping[str, Any]:
    """Fill in the parameters that an earlier model keeps."""
    if earlier is None:
        return params
    if not isinstance(earlier, Model):
        raise ValueError(f"xgb_model must be a Model that train has returned, not {earlier!r}.")
    return kept_parameters(earlier.params) | without_aliases(params)


def train(
    params: Mapping[str, Any],
    rows: Sequence[Row],
    labels: Sequence[float] | Sequence[Sequence[float]],
    num_boost_round: int = 10,
    sample_weight: Sequence[float] | None = None,
    *,
    base_margin: Sequence[float] | Sequence[Sequence[float]] | None = None,
    qid: Sequence[int] | None = None,
    feature_types: Sequence[str] | None = None,
    feature_weights: Sequence[float] | None = None,
    evals: Sequence[tuple[Dataset, str]] = (),
    early_stopping_rounds: int | None = None,
    xgb_model: Model | None = None,
) -> Model:
    """Train a model, given xgboost's parameters, `dialect` and `platform`. NaN is a missing value.

    `evals` names the data sets to score after each round; early stopping watches the last.
    `xgb_model` is a model to go on from, or to update; it is left as it is.

    The "paper" dialect works in exact fractions if any label is one:

    >>> params = {"dialect": "paper", "eta": 1, "lambda": 1}
    >>> train(params, [[0], [0], [1]], [Fraction(0), 0, 3], num_boost_round=1).predict([[0], [1]])
    [Fraction(1, 3), Fraction(2, 1)]
    """
    given = Dataset(
        read_list("rows", rows), read_list("labels", labels), sample_weight, base_margin, qid
    )
    in_fractions = any(isinstance(y, Fraction) for label in given.labels for y in as_tuple(label))
    settings = read_parameters(with_kept_parameters(params, xgb_model), in_fractions)
    settings = with_columns(settings, given, feature_types, feature_weights)
    data = read_dataset(given, settings, xgb_model.num_feature if xgb_model else None)
    check_codes(data, settings)
    check_combinations(settings)
    num_boost_round = read_integer("num_boost_round", num_boost_round, 0)
    if xgb_model:
        check_same_kind(xgb_model.params, settings)
    if settings.process_type == "update":
        check_update(xgb_model.ensemble if xgb_model else Ensemble(), num_boost_round)
    if early_stopping_rounds is not None:
        early_stopping_rounds = read_integer("early_stopping_rounds", early_stopping_rounds, 0)
    held_out = read_evals(evals)
    if early_stopping_rounds and not held_out:
        raise ValueError("early_stopping_rounds needs at least one data set in evals.")

    with linked(settings.dialect.platform.c_library()):
        return boost(settings, data, num_boost_round, held_out, early_stopping_rounds, xgb_model)
