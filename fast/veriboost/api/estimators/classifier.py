"""XGBClassifier."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from veriboost.api.booster.booster import Booster
from veriboost.api.estimators import classes
from veriboost.api.estimators.base import FitInputs, XGBModel
from veriboost.api.estimators.parameters import with_parameter_docs
from veriboost.objectives import OBJECTIVES
from veriboost.settings.errors import XGBoostError
from veriboost.settings.parsing import READERS


@with_parameter_docs
class XGBClassifier(ClassifierMixin, XGBModel):
    """Gradient-boosted trees for two classes or more, or for several yes-or-no labels at once.

    Classes may be strings or any whole numbers. The parameters are those of `XGBModel`.
    """

    __module__ = "veriboost.sklearn"
    _default_objective = "binary:logistic"
    _kind = "classifier"

    def __init__(
        self, *, objective: str | Callable[..., Any] | None = "binary:logistic", **kwargs: Any
    ) -> None:
        super().__init__(objective=objective, **kwargs)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    @property
    def classes_(self) -> np.ndarray:
        return classes.classes_of(self.get_booster()._learner.model)

    @property
    def n_classes_(self) -> int:
        return len(self.classes_)

    @n_classes_.setter
    def n_classes_(self, count: int) -> None:
        """Scripts that put a booster into an estimator set this too. The booster decides."""
        if self.__sklearn_is_fitted__() and count != len(self.classes_):
            raise XGBoostError(f"The booster has {len(self.classes_)} classes, not {count}.")

    def _encode_targets(self, inputs: FitInputs) -> dict[str, str | None]:
        training, sets, params, earlier = inputs
        labels = classes.read_labels(training["label"])
        if labels.ndim == 2:
            return {}
        found = self._choose_classes(labels, params, earlier)
        attribute = classes.to_attribute(found)
        if attribute or earlier or labels.dtype == object:
            labels = classes.encode(labels, found, "y")
        training["label"] = labels
        for index, given in enumerate(sets):
            if given is not training:
                where = f"eval_set[{index}]"
                given["label"] = classes.encode(classes.read_labels(given["label"]), found, where)
        return {classes.ATTRIBUTE: attribute}

    def _choose_classes(
        self, labels: np.ndarray, params: dict[str, Any], earlier: Booster | None
    ) -> np.ndarray:
        """Return the classes to learn, and fit the objective in `params` to their number."""
        # A later batch may lack some classes, and must not renumber the others.
        known = classes.classes_of(earlier._learner.model) if earlier else None
        found = _with_room(classes.find_classes(labels), params) if known is None else known
        if len(found) > 2 or str(params["objective"]).startswith("multi:"):
            params["num_class"] = max(len(found), 2)
            if params["objective"] != "multi:softmax":
                params["objective"] = _multi_class_objective(params["objective"])
        return found

    def predict(
        self,
        X: Any,
        output_margin: bool = False,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """Return the likeliest class of each row."""
        model = self.get_booster()._learner.model
        name = model.objective.name
        scores = super().predict(X, output_margin, validate_features, base_margin, iteration_range)
        if output_margin:
            return scores
        codes: np.ndarray
        if name == "multi:softmax":
            codes = scores.astype(np.int32)
        elif model.objective.num_class > 1:
            codes = scores.argmax(axis=1)
        else:
            positive = scores > (0 if name == "binary:logitraw" else 0.5)
            codes = positive.astype(np.int64 if scores.ndim == 1 else np.float64)
        if classes.ATTRIBUTE in model.attributes:
            return classes.classes_of(model).take(codes, mode="clip")
        return codes

    def predict_proba(
        self,
        X: Any,
        validate_features: bool = True,
        base_margin: Any = None,
        iteration_range: tuple[int, int] | None = None,
    ) -> np.ndarray:
        """Return a probability for each of `classes_`, or for each of several labels."""
        name = self.get_booster()._learner.model.objective.name
        is_softmax = name == "multi:softmax"
        scores = super().predict(X, is_softmax, validate_features, base_margin, iteration_range)
        if is_softmax:
            from scipy.special import softmax

            return softmax(scores, axis=1)  # as in xgboost; multi:softprob rounds otherwise
        if name == "binary:logitraw":
            scores = np.exp(-np.logaddexp(0, -scores))
        if scores.ndim == 2:
            return scores
        both = np.empty((len(scores), 2), np.float32)
        both[:, 0], both[:, 1] = 1 - scores, scores
        return both


def _with_room(found: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    """Numbered classes that the user counted, or 0 and 1, stay classes even if some are absent."""
    expected = np.arange(_stated_count(params) or 2)
    if found.dtype.kind in "biuf" and np.isin(found, expected).all():
        return expected
    if _stated_count(params) not in (0, len(found)):
        raise XGBoostError(f"num_class is {params['num_class']}, but y has {len(found)} classes.")
    return found


def _stated_count(params: dict[str, Any]) -> int:
    count = READERS["num_class"]("num_class", params.get("num_class") or 0)
    return count if count > 1 else 0


def _multi_class_objective(named: str) -> str:
    """Two-class objectives give way, as in xgboost. A misspelt one stays, to be refused."""
    return "multi:softprob" if named in OBJECTIVES else named
