"""XGBRanker."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from veriboost.api.booster.booster import Booster
from veriboost.api.booster.evaluation import built_in_scores, custom_scores
from veriboost.api.estimators import adapters
from veriboost.api.estimators.base import XGBModel
from veriboost.api.estimators.parameters import with_parameter_docs
from veriboost.api.inputs.frames import as_frame
from veriboost.api.matrices.dmatrix import ZeroCopyDMatrix
from veriboost.model.files.storage import Source
from veriboost.settings.errors import XGBoostError


@with_parameter_docs
class XGBRanker(XGBModel):
    """Learning to rank. Rows come sorted by query; a frame may carry the ids as a column "qid"."""

    __module__ = "veriboost.sklearn"
    _default_objective = "rank:ndcg"
    _kind = "ranker"

    def __init__(self, *, objective: str | None = "rank:ndcg", **kwargs: Any) -> None:
        super().__init__(objective=objective, **kwargs)

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any,
        group: Any = None,
        qid: Any = None,
        sample_weight: Any = None,
        base_margin: Any = None,
        eval_set: Sequence[tuple[Any, Any]] | None = None,
        eval_group: Sequence[Any] | None = None,
        eval_qid: Sequence[Any] | None = None,
        verbose: bool | int | None = True,
        xgb_model: XGBModel | Booster | Source | None = None,
        sample_weight_eval_set: Sequence[Any] | None = None,
        base_margin_eval_set: Sequence[Any] | None = None,
        feature_weights: Any = None,
    ) -> Self:
        """Train on queries, given by their sizes (`group`) or by each row's `qid`.

        Weights are one for each query. The rest is as in `XGBModel.fit`.
        """
        if not str(self.objective or self._default_objective).startswith("rank:"):
            raise XGBoostError(f"XGBRanker needs a rank: objective, not {self.objective!r}.")
        training, sets = adapters.matrix_arguments(locals())
        training = _with_queries(training, "fit")
        sets = [_with_queries(given, f"eval_set[{i}]") for i, given in enumerate(sets)]
        return self._fit(training, sets, verbose, xgb_model, feature_weights)

    def _features_of(self, X: Any) -> Any:
        return _without_qid(X)[0]

    def score(self, X: Any, y: Any) -> float:
        """Return the last evaluation metric for a frame with a "qid" column.

        Before dialect 3.5, the rounds after the best one count too.
        """
        booster = self.get_booster()
        if booster.attr("best_iteration") and not booster._dialect.ranker_scores_all_rounds:
            booster = booster[: booster.best_iteration + 1]
        now = booster._learner.now
        features, qid = _without_qid(X)
        matrix = ZeroCopyDMatrix(features, y, qid=qid, missing=self.missing)
        evals, custom = [(matrix, "X")], adapters.as_metric(self.eval_metric, now.model.dialect)
        scores = built_in_scores(now, evals) + custom_scores(now, evals, custom, False)
        return scores[-1][2]


def _without_qid(X: Any) -> tuple[Any, np.ndarray | None]:
    frame = None if isinstance(X, np.ndarray) else as_frame(X)
    if frame is None or "qid" not in frame.columns:
        return X, None
    return frame.drop("qid").to_native(), frame["qid"].to_numpy()


def _with_queries(arguments: dict[str, Any], where: str) -> dict[str, Any]:
    features, column = _without_qid(arguments["data"])
    n_sources = sum(given is not None for given in (column, arguments["qid"], arguments["group"]))
    if n_sources != 1:
        raise XGBoostError(f"{where} needs exactly one of group, qid and a column 'qid'.")
    return arguments if column is None else arguments | {"data": features, "qid": column}
