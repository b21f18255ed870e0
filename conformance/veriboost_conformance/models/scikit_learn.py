"""Read a fitted HistGradientBoostingRegressor or HistGradientBoostingClassifier.

scikit-learn has no public form for these trees, so this goes by its private attributes.
"""

from typing import Any

import numpy as np

from ..errors import InputError
from .model import LEAF, Model, Tree


def looks_like(source: Any) -> bool:
    return any(kind.__name__ == "BaseHistGradientBoosting" for kind in type(source).__mro__)


def read_estimator(estimator: Any) -> Model:
    """Return a fitted estimator's model, or raise a clause that says what is wrong with it."""
    import sklearn

    if estimator.is_categorical_ is not None:
        raise InputError("it has categorical features, which are not supported for scikit-learn")
    n_outputs, n_features = estimator.n_trees_per_iteration_, estimator.n_features_in_
    trees = [
        _tree(predictor.nodes, output)
        for predictors in estimator._predictors
        for output, predictor in enumerate(predictors)
    ]
    for index, tree in enumerate(trees):
        tree.check_links(f"tree {index}", n_features)
    log_loss = "binary:logistic" if n_outputs == 1 else "multi:softprob"
    objectives = {"squared_error": "reg:squarederror", "log_loss": log_loss}
    return Model(
        trees=trees,
        round_starts=list(range(0, len(trees) + 1, n_outputs)),
        objective=objectives.get(estimator.loss, repr(estimator.loss)),
        intercept=np.ravel(estimator._baseline_prediction).astype(np.float64),
        n_features=n_features,
        library="scikit-learn",
        version=tuple(int(part) for part in sklearn.__version__.split(".")[:2]),
        equal_goes_left=True,
        feature_names=list(getattr(estimator, "feature_names_in_", [])),
        stored_params=estimator.get_params() | {"early_stopping": estimator.do_early_stopping_},
        cuts=list(estimator._bin_mapper.bin_thresholds_),
    )


def _tree(nodes: np.ndarray, output: int) -> Tree:
    is_leaf = nodes["is_leaf"] != 0
    return Tree(
        left=np.where(is_leaf, LEAF, nodes["left"].astype(np.int64)),
        right=np.where(is_leaf, LEAF, nodes["right"].astype(np.int64)),
        feature=nodes["feature_idx"].astype(np.int64),
        threshold=nodes["num_threshold"].astype(np.float64),
        default_left=nodes["missing_go_to_left"] != 0,
        value=nodes["value"].astype(np.float64),
        gain=nodes["gain"].astype(np.float64),
        cover=nodes["count"].astype(np.float64),  # it keeps no sum of hessians
        output=output,
    )
