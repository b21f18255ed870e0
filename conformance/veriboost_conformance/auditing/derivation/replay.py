"""Follow a model's training with its own trees: margins, gradients, samples, then each tree."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from ..gradients.objectives import objective_of
from ..gradients.problem import Problem
from ..gradients.ranking import samples_pairs
from ..gradients.rounded import TINY, UNIT, Rounded, bound, given, size
from ..inputs.case import Case
from .cuts import Binning
from .evidence import Evidence, Setting
from .grid import round_to_grid
from .permissions import sampled_columns
from .pruning import Regrowth, regrow
from .row_kernels import H
from .rows import Columns
from .sampling import Sampler


class Diverged(Exception):
    """The gradients for a tree are not finite, so nothing can be derived from there on."""


def replay(case: Case, columns: Columns | None = None) -> Iterator[tuple[Evidence, Regrowth]]:
    """Yield the evidence on each tree in turn."""
    model, objective = case.model, objective_of(case)
    unsure = not case.dialect.certain or any(
        map(case.params.may_have_drifted, objective.parameters)
    )
    problem = Problem.of(case, bounded=unsure and objective.has_bound)
    columns = columns or Columns(case.data.features)
    sampler, binning = Sampler(case), Binning(case, columns)
    margins = starting_margins(problem)
    for round_index, (first, end) in enumerate(pairwise(model.round_starts)):
        sampler.start_round(round_index)
        if samples_pairs(case):
            problem = replace(problem, pair_seed=_pair_seed(case, sampler, round_index))
        with np.errstate(all="ignore"):
            g, h = objective.gradients(margins, problem)
            parts = np.broadcast_arrays(g.value, h.value, bound(g), bound(h))
        for index in range(first, end):
            tree = model.trees[index]
            # The parallel trees of approx share one sample and one sketch.
            if case.method != "approx" or (index - first) % case.params["num_parallel_tree"] == 0:
                terms = _terms(case, parts, tree.output, index)
                if case.params["order_free"]:
                    round_to_grid(terms, case.data, problem.bounded)
                kept = sampler.start_tree(terms[:, H])
                terms[~kept] = 0
                cuts = binning.cuts_for(tree, np.ascontiguousarray(terms[:, H]))
                setting = Setting(case, columns, terms, kept, cuts)
            placement = setting.place(tree)
            sampled = sampled_columns(case, tree, sampler, placement.totals[0][:, H])
            evidence = Evidence(index, setting, placement, sampled)
            yield evidence, regrow(evidence, sampler)
            _add_tree(margins, evidence)


def starting_margins(problem: Problem) -> Rounded:
    case = problem.case
    if case.data.base_margin is not None:
        return given(case.data.base_margin, problem.bounded)
    stored = case.model.intercept[None]
    error = UNIT * size(stored) * case.dialect.foreign if problem.bounded else None
    with np.errstate(all="ignore"):
        start = objective_of(case).link(Rounded(stored.astype(np.float32), error))
    rows = len(case.data), 1
    return Rounded(
        np.tile(start.value, rows), None if error is None else np.tile(bound(start), rows)
    )


def _pair_seed(case: Case, sampler: Sampler, round_index: int) -> int:
    dialect = case.dialect
    if dialect.pairs_ignore_seed:
        return (round_index + 1) * (len(case.data.query_starts) - 1)
    estimated = not (case.model.intercept_was_given or dialect.revised_objectives)
    if round_index == 0 and estimated and not case.params["seed_per_iteration"]:
        sampler.master.word()  # spent on the pairs for the intercept
    return sampler.master.word()


def _terms(case: Case, parts: tuple[np.ndarray, ...], output: int, index: int) -> np.ndarray:
    with np.errstate(over="ignore"):
        terms = np.stack([part[:, output] for part in parts], axis=1, dtype=np.float32)
    if case.data.pooled(not np.isfinite(terms).all()):
        raise Diverged(f"Tree {index} and those after it: their gradients are not finite.")
    return terms


def _add_tree(margins: Rounded, evidence: Evidence) -> None:
    """Add a tree's leaves to the margins, in place and in float32."""
    case, tree, leaves = evidence.case, evidence.tree, evidence.placement.leaves
    predicted_afresh = (
        case.dialect.forests_route_by_value and case.params["num_parallel_tree"] > 1
    ) or (case.dialect.base_margin_routes_by_value and case.data.base_margin is not None)
    if predicted_afresh:
        leaves = evidence.placement.layout.route(case, tree.threshold)
    with np.errstate(all="ignore"):
        steps = tree.value.astype(np.float32)[leaves]
        margins.value[:, tree.output] += steps
    if margins.error is not None and case.dialect.foreign:
        # Every xgboost makes these same additions. Another library may have rounded the leaf
        # only to store it, and both it and we round the sum.
        rounded = size(steps) + 2 * size(margins.value[:, tree.output])
        margins.error[:, tree.output] += UNIT * rounded + TINY
