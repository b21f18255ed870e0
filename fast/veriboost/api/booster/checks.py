"""Whether this model can be trained on this data. Kernels run only after these pass."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from veriboost.api.inputs import columns, rows
from veriboost.api.inputs.numbers import as_array, as_float32
from veriboost.data.batches import Batches, shard_of
from veriboost.data.dataset import Dataset
from veriboost.model.ensemble import Model
from veriboost.model.schema import Schema
from veriboost.model.tree import NO_NODE, AnyTree, VectorTree
from veriboost.objectives import OBJECTIVES, Objective, find_metric
from veriboost.settings.errors import XGBoostError, warn
from veriboost.settings.params import OBJECTIVE, ObjectiveParams, TreeParams

_LEAST_SQUARES = 1e-3  # below it, a gain of 1e-6 is over a thousandth of all there is to gain


def check_has_columns(data: Dataset) -> None:
    if not data.n_features:
        raise XGBoostError(
            f"X has 0 feature(s) (shape={data.features.shape}) while a minimum of 1 is required."
        )


def check_rows(data: Dataset) -> None:
    if shard_of(data):
        return  # it may be empty or weightless; the whole table has been checked
    if not data.n_rows:
        raise XGBoostError("The data has no rows.")
    rows.check_weights(data)


def check_training_data(data: Dataset, schema: Schema) -> None:
    check_rows(data)
    # Batches are checked as they are read.
    if data.categorical is not None and not isinstance(data.features, Batches):
        columns.check_codes(data.features, data.categorical, schema)


def check_growth(
    data: Dataset, params: TreeParams, model: Model, objective: Objective, n_batches: int
) -> None:
    _check_projection(params, model)
    if params.multi_strategy == "multi_output_tree":
        _check_vector_leaves(data, params, model)
    if params.updaters:
        return
    if params.tree_method == "approx" and n_batches > 1 and not objective.has_constant_hessian:
        # xgboost then sketches each batch apart for every tree, which gives other cuts.
        raise XGBoostError(
            f"tree_method='approx' on an iterator's batches is not supported with "
            f"{objective.params.name}; use 'hist', or join the batches."
        )
    if params.tree_method == "exact" and data.categorical is not None:
        raise XGBoostError("tree_method='exact' does not support categorical features.")


def _check_vector_leaves(data: Dataset, params: TreeParams, model: Model) -> None:
    strategy = "multi_strategy='multi_output_tree'"
    if params.tree_method != "hist":
        raise XGBoostError(f"{strategy} needs tree_method='hist', not {params.tree_method!r}.")
    lacking = {"booster='dart'": model.tree_weights is not None}
    if model.n_outputs > 1:
        lacking |= {
            "monotone_constraints": bool(params.monotone_constraints),
            "interaction_constraints": bool(params.interaction_constraints),
            "categorical features": data.categorical is not None and bool(data.categorical.any()),
        }
    for name in filter(lacking.get, lacking if model.dialect.limits_vector_leaves else ()):
        raise XGBoostError(
            f"{strategy} does not support {name} in the {model.dialect.name} dialect; "
            "use 3.4 or later."
        )


def _check_projection(params: TreeParams, model: Model) -> None:
    ratio = params.multi_projection_ratio
    needs = {
        "the 3.5 dialect or a later one": model.dialect.has_multi_projection,
        "multi_strategy='multi_output_tree'": params.multi_strategy == "multi_output_tree",
        f"to keep at least one of the {model.n_outputs} output(s)": (
            params.count_projected(model.n_outputs)
        ),
        "a model without monotone_constraints": not any(params.monotone_constraints),
    }
    for need in (need for need, is_met in needs.items() if ratio < 1 and not is_met):
        raise XGBoostError(f"multi_projection_ratio={ratio:g} needs {need}.")


def check_update(
    process_type: str, params: TreeParams, model: Model, trees: Sequence[AnyTree]
) -> None:
    """Check that the process type, the updaters and the `trees` to update go together."""
    if process_type != "update":
        if params.updaters:
            raise XGBoostError(
                f"updater={','.join(params.updaters)!r} needs process_type='update'."
            )
        return
    has_constraints = any(params.monotone_constraints) and "refresh" in params.updaters
    has_vectors = params.has_vector_leaves(model.n_outputs) or VectorTree in map(type, trees)
    problems = {
        "needs an updater: 'refresh', 'prune' or 'refresh,prune'": not params.updaters,
        "needs a model with trees, given as xgb_model": not trees,
        "does not support vector leaves": has_vectors,
        "cannot keep monotone_constraints when it refreshes": (
            has_constraints and not model.dialect.refresh_ignores_monotone
        ),
    }
    for problem in filter(problems.get, problems):
        raise XGBoostError(f"process_type='update' {problem}.")


def count_targets(model: Model, objective: Objective, data: Dataset) -> int:
    """The `num_target` of a model that starts on this data."""
    n_columns = 1 if data.labels is None else data.labels.shape[1]
    if n_columns > 1 and model.objective.num_class > 1:
        raise XGBoostError(f"With num_class, labels need one column, but there are {n_columns}.")
    found = objective.outputs_for_one_label or n_columns
    if model.n_targets not in (1, found) and found > 1:
        raise XGBoostError(f"num_target is {model.n_targets}, but the data calls for {found}.")
    n_targets = max(found, model.n_targets)
    check_base_score(model, max(n_targets, model.objective.num_class))
    return n_targets


def check_base_score(model: Model, n_outputs: int) -> None:
    if len(model.base_score) not in (1, n_outputs):
        raise XGBoostError(
            f"base_score has {len(model.base_score)} values for {n_outputs} outputs."
        )


def check_objective(model: Model, objective: Objective, data: Dataset) -> None:
    name = model.objective.name
    objective.check(data)
    if objective.n_outputs(data) != model.n_outputs:
        cause = "num_class" if model.objective.num_class > 1 else "num_target"
        raise XGBoostError(
            f"{name} gives {objective.n_outputs(data)} output(s) on these labels, "
            f"but the model's {cause} is {model.n_outputs}."
        )
    per_query = data.weights is not None and len(data.weights) != data.n_rows
    if per_query and not objective.weighs_queries:
        raise XGBoostError(f"{name} needs a weight for each row, not for each query.")


def warn_of_tiny_labels(model: Model, data: Dataset, outputs: list[int]) -> None:
    """Say so if these outputs' trees found no split because of the labels' scale."""
    name, labels = model.objective.name, data.labels
    follows_scale = name.startswith(("reg:", "count:")) and not OBJECTIVES[name].is_scale_free
    if model.dialect.relative_gain_floor or not follows_scale or labels is None or shard_of(data):
        return
    targets = labels[:, outputs if labels.shape[1] > 1 else [0]].astype(np.float64)
    weights = np.ones(len(labels)) if data.weights is None else data.weights
    squares = weights @ np.square(targets - np.average(targets, 0, weights))
    spans = np.ptp(targets[weights > 0], axis=0)
    for span in spans[(spans > 0) & (squares < _LEAST_SQUARES)][:1]:
        warn(
            f"Trees have stopped splitting: the labels span only {span:.3g}, and in dialect "
            f"{model.dialect.name} a split must gain 1e-6; scale up the labels"
            f"{'' if data.weights is None else ' or the weights'}."
        )


def warn_of_divergence(model: Model) -> None:
    """An overflow lasts, so it shows in the last round."""
    trees = model.trees[model.round_starts[max(model.n_rounds - 1, 0)] :]
    for tree in (part for whole in trees for part in whole.per_output()):
        if not np.isfinite(tree.nodes["value"][tree.nodes["left"] == NO_NODE]).all():
            warn("Training diverged, and some leaves are not finite; lower the learning rate.")
            return


def read_gradients(pair: Any, shape: tuple[int, ...], iteration: int) -> list[np.ndarray]:
    """What a custom objective returned, as two finite arrays of the margins' shape."""
    if not (np.iterable(pair) and len(pair := list(pair)) == 2):
        raise XGBoostError("A custom objective must return two arrays: gradient and hessian.")
    arrays = []
    for what, values in zip(("gradient", "hessian"), pair, strict=True):
        array = as_float32(as_array(values, f"the {what}"), f"The {what}")
        if array.shape not in (shape, (shape[0] * shape[1],), (shape[0] * shape[1], 1)):
            raise XGBoostError(f"The {what} has shape {array.shape}, but the margins {shape}.")
        arrays.append(np.ascontiguousarray(array).reshape(shape))
        message = f"In round {iteration}, the {what} of row {{row}} is {{value}}."
        rows.refuse_rows(~np.isfinite(arrays[-1]), arrays[-1], message)
    return arrays


def warn_of_unused(
    params: Mapping[str, Any], model: Model, objective: Objective, tree: TreeParams
) -> None:
    """Tell the user of real parameters that this objective or tree method never reads."""
    used = {"num_class", "max_delta_step", *objective.block.names}
    for metric in params.get("eval_metric", ()):
        used.update(find_metric(metric).block.names)
    for name in sorted(params.keys() & OBJECTIVE.keys() - used):
        if params[name] != getattr(ObjectiveParams, name):
            warn(f"The parameter {name!r} is not used by {objective.params.name}.")
    if tree.dropout.drops and model.dialect.has_dart_booster and model.tree_weights is None:
        warn(f"In dialect {model.dialect.name}, no tree is dropped unless booster is 'dart'.")
    if tree.tree_method == "exact":
        for name in ("grow_policy", "max_leaves", "max_bin"):
            if getattr(tree, name) != getattr(TreeParams, name):
                warn(f"The parameter {name!r} is not used by tree_method='exact'.")
