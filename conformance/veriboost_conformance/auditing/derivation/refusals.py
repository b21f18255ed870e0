"""The combinations of parameters that a release refuses to train, so that no model has them."""

from collections.abc import Iterator

from ..inputs import AuditInputs
from ..parameter_table import UPDATERS


def refusal(inputs: AuditInputs) -> str | None:
    """Return the sentence on why these inputs describe no training, if they do not."""
    return next(_refusals(inputs), None)


def _refusals(inputs: AuditInputs) -> Iterator[str]:
    if inputs.samples_by_gradient and inputs.method == "exact":
        yield "xgboost has no gradient-based sampling under tree_method exact."
    if inputs.samples_by_gradient and inputs.params["order_free"]:
        yield "There is no gradient-based sampling under order_free."
    yield from _of_updates(inputs)
    yield from _of_vector_leaves(inputs)
    yield from _of_projection(inputs) if inputs.projects else ()


def _of_updates(inputs: AuditInputs) -> Iterator[str]:
    names = inputs.updaters
    if not inputs.updates:
        if names and names[0] in UPDATERS:
            yield f"The updater {names[0]} grows no tree, so it needs process_type = update."
        return
    if not names or not set(names) <= UPDATERS | {"sync"}:
        yield "process_type = update needs an updater: refresh, prune, or a list of those."
    is_monotone = any(inputs.params["monotone_constraints"])
    if is_monotone and "refresh" in names and not inputs.dialect.refresh_ignores_monotone:
        yield f"xgboost {inputs.dialect} cannot refresh a model under monotone_constraints."
    if inputs.earlier and inputs.earlier.weighs_trees:
        yield "xgboost cannot update a model whose trees have DART weights, as xgb_model's do."


def _of_vector_leaves(inputs: AuditInputs) -> Iterator[str]:
    params, dialect = inputs.params, inputs.dialect
    if params["multi_strategy"] == "multi_output_tree" and inputs.method != "hist":
        yield f"xgboost grows vector leaves only under hist, not under {inputs.method}."
    if not inputs.has_vector_leaves:
        return
    if inputs.updates:
        yield "xgboost cannot refresh or prune trees with vector leaves."
    lacking = {
        "categorical features": inputs.model.categorical,
        "monotone_constraints": params["monotone_constraints"],
        "interaction_constraints": params["interaction_constraints"] is not None,
        "booster = dart": params["booster"] == "dart",
    }
    for name in filter(lacking.__getitem__, lacking) if dialect.limits_vector_leaves else ():
        yield f"xgboost {dialect} does not combine vector leaves with {name}."


def _of_projection(inputs: AuditInputs) -> Iterator[str]:
    if not inputs.has_vector_leaves:
        yield "multi_projection_ratio needs several outputs and multi_strategy = multi_output_tree."
    if not inputs.n_split_outputs:
        yield f"multi_projection_ratio leaves none of the {inputs.model.n_outputs} outputs."
    if inputs.directions.any():
        yield "xgboost does not combine multi_projection_ratio with monotone_constraints."
    if inputs.params["order_free"]:
        yield "There is no multi_projection_ratio under order_free."
