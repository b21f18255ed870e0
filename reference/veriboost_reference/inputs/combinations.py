"""Checks that the extensions which are switched on can work together, as xgboost judges it."""

from collections.abc import Mapping

from ..extensions.projection import num_mixture
from ..parameters import Parameters


def refuse(subject: str, conflicts: Mapping[str, object]) -> None:
    """Raise an error for the first of the conflicts that is present."""
    for words, is_present in conflicts.items():
        if is_present:
            raise ValueError(f"{subject} is not supported with {words}.")


def check_sampling(params: Parameters) -> None:
    """Gradient-based sampling needs bins. It also takes gradients off the grid of `order_free`."""
    if params.samples_by_gradient and params.process_type != "update":
        is_exact = params.tree_method == "exact"
        conflicts = {"tree_method 'exact'": is_exact, "order_free": params.order_free}
        refuse("sampling_method 'gradient_based'", conflicts)


def check_vector_leaves(params: Parameters) -> None:
    """Vector leaves need hist, and in 3.2 they allow little else."""
    if params.multi_strategy != "multi_output_tree":
        return
    limited = params.dialect.limits_vector_leaves and params.has_vector_leaves
    conflicts = {
        f"tree_method {params.tree_method!r}": params.tree_method != "hist",
        "process_type 'update'": params.has_vector_leaves and params.process_type == "update",
        "booster 'dart' in this dialect": params.is_dart_booster,
        "categorical features in this dialect": limited and params.categorical_features,
        "monotone_constraints in this dialect": limited and params.monotone_constraints,
        "interaction_constraints in this dialect": limited and params.interaction_constraints,
    }
    refuse("multi_strategy 'multi_output_tree'", conflicts)


def check_projection(params: Parameters) -> None:
    """A projection needs vector leaves, and mixes outputs that constraints must keep apart."""
    ratio = params.multi_projection_ratio
    if ratio == 1:
        return
    conflicts = {
        f"dialect {params.dialect.name!r}": not params.dialect.has_multi_projection,
        "multi_strategy 'one_output_per_tree'": params.multi_strategy != "multi_output_tree",
        "monotone_constraints": any(params.monotone_constraints),
        "order_free": params.order_free,
    }
    refuse("A multi_projection_ratio below 1", conflicts)
    if num_mixture(ratio, params.num_output, params.dialect) == 0:
        raise ValueError(f"multi_projection_ratio must be at least 1/{params.num_output} here.")


def check_updater(params: Parameters) -> None:
    """The updaters change trees and grow none."""
    if params.process_type == "update" and not params.updater:
        raise ValueError("process_type 'update' needs an updater: refresh, prune or both.")
    if params.updater and params.process_type != "update":
        raise ValueError(f"updater {','.join(params.updater)!r} needs process_type 'update'.")
    if "refresh" in params.updater and not params.dialect.refresh_ignores_monotone:
        refuse("updater 'refresh'", {"monotone_constraints": any(params.monotone_constraints)})


def check_combinations(params: Parameters) -> None:
    """Check parameters that have been completed from the data."""
    check_sampling(params)
    check_vector_leaves(params)
    check_projection(params)
    check_updater(params)
