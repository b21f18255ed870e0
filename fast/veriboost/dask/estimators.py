"""The scikit-learn estimators, fitted to Dask collections and predicting lazily."""

import copy
import inspect
from collections.abc import Callable
from functools import partial, wraps
from typing import Any

import dask
import numpy as np
from distributed import Client
from sklearn.base import is_classifier
from sklearn.metrics import accuracy_score, r2_score

from veriboost.api.booster.booster import Booster
from veriboost.api.estimators import classes
from veriboost.api.estimators.base import FitInputs, XGBModel
from veriboost.api.estimators.classifier import XGBClassifier
from veriboost.api.estimators.parameters import with_parameter_docs
from veriboost.api.estimators.regressor import XGBRegressor
from veriboost.api.inputs.batches import located
from veriboost.dask.cluster.partitions import client_or_default, in_rows, is_frame, release, split
from veriboost.dask.matrix import DaskDMatrix
from veriboost.dask.prediction import map_model
from veriboost.dask.training import train


def _lazy(method: Callable[..., np.ndarray]) -> Any:
    """Turn an estimator's method into one that gives a Dask array, partition by partition."""

    @wraps(method)
    def lazy(self: "_OnDask", *arguments: Any, **keywords: Any) -> Any:
        given = inspect.signature(method).bind(self, *arguments, **keywords).arguments
        _, X, base_margin = (given.pop(name, None) for name in ("self", "X", "base_margin"))
        local = self._local(missing=self.missing, n_jobs=1)
        function = partial(_call_local, local, method.__name__, given)
        return map_model(function, self.get_booster(), X, base_margin, keep_index=False)

    return lazy


def _call_local(
    local: XGBModel, method: str, keywords: dict[str, Any], booster: Booster, data: Any, **rows: Any
) -> np.ndarray:
    fitted = copy.copy(local)
    fitted._Booster = booster
    return getattr(fitted, method)(data, **rows, **keywords)


class _OnDask(XGBModel):
    """What the Dask estimators share: they train on a cluster, and predict lazily."""

    _local: type[XGBModel]  # the estimator that predicts for one partition
    _client: Client | None = None
    predict, apply = _lazy(XGBModel.predict), _lazy(XGBModel.apply)

    @property
    def client(self) -> Client:
        """The client to train with, which is Dask's default one unless it is set."""
        return client_or_default(self._client)

    @client.setter
    def client(self, client: Client | None) -> None:
        self._client = client

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_client"}

    def _matrix(self, arguments: dict[str, Any], params: dict[str, Any], ref: Any = None) -> Any:
        by_position = ref is not None and is_frame(ref._data) and not is_frame(arguments["data"])
        return DaskDMatrix(
            self.client,
            **arguments,
            missing=self.missing,
            feature_names=list(map(str, ref._data.columns)) if by_position else None,
            feature_types=self.feature_types,
            enable_categorical=self.enable_categorical,
        )

    def _train(
        self, params: Any, dtrain: Any, *arguments: Any, evals_result: Any, **keywords: Any
    ) -> Booster:
        try:
            result = train(self.client, params, dtrain, *arguments, **keywords)
        finally:
            for matrix in (dtrain, *(matrix for matrix, _ in keywords["evals"])):
                release(matrix._partitions)
        evals_result.update(result["history"])
        return result["booster"]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return accuracy or R², for which the labels and predictions come to the client."""
        labels, predictions, weights = (
            dask.compute(each, scheduler=self.client)[0]  # Dask warns of mixing arrays and frames
            for each in (y, self.predict(X), sample_weight)
        )
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(labels, predictions, sample_weight=weights))


@with_parameter_docs
class DaskXGBRegressor(_OnDask, XGBRegressor):
    """`XGBRegressor` for Dask arrays and data frames."""

    __module__ = "veriboost.dask"
    _local = XGBRegressor


@with_parameter_docs
class DaskXGBClassifier(_OnDask, XGBClassifier):
    """`XGBClassifier` for Dask arrays and data frames."""

    __module__ = "veriboost.dask"
    _local = XGBClassifier
    predict_proba = _lazy(XGBClassifier.predict_proba)

    def _encode_targets(self, inputs: FitInputs) -> dict[str, str | None]:
        training, sets, params, earlier = inputs
        labels = in_rows(training["label"], "y")
        if labels.ndim == 2 and labels.shape[1] != 1:
            return {}
        tasks = [dask.delayed(_classes_in)(part["data"], i) for i, part in enumerate(split(labels))]
        found = [part for part in self.client.compute(tasks, sync=True) if len(part)]
        known = self._choose_classes(np.concatenate(found or [[]]), params, earlier)
        named = {id(given): (given, f"eval_set[{index}]") for index, given in enumerate(sets)}
        for given, name in (named | {id(training): (training, "y")}).values():
            given["label"] = _encoded(in_rows(given["label"], name), known, name)
        return {classes.ATTRIBUTE: classes.to_attribute(known)}


def _classes_in(labels: Any, index: int) -> np.ndarray:
    with located(f"partition {index} of y"):
        return classes.find_classes(classes.read_labels(labels)) if len(labels) else np.empty(0)


def _encoded(labels: Any, known: np.ndarray, name: str) -> Any:
    def encode(partition: Any) -> np.ndarray:
        return classes.encode(classes.read_labels(partition), known, f"a partition of {name}")

    meta = np.empty(0, np.intp)
    if is_frame(labels):
        return labels.map_partitions(encode, meta=meta, enforce_metadata=False)
    return labels.map_blocks(encode, meta=meta, drop_axis=list(range(1, labels.ndim)))
