"""Other parameters under which a model might conform, most of them read off its own trees."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np

from ...models.model import Tree, listed
from ...platforms import PLATFORMS
from ...report import Cause
from ..checks import CheckResults, tree_findings
from ..checks.numbers import estimated_intercept, number_findings
from ..derivation.row_kernels import G, H
from ..derivation.sampling import sample_size
from ..derivation.statistics import PrunedSplits, TreeStatistics
from ..inputs import AuditInputs
from ..reading.parameters import stored_parameters
from .changes import USUAL_SEEDS, Change, faults, guesses, seeds_to_try, with_each
from .first_tree import FirstTree, draws_alone

# Finer bins can hold the cuts of coarser ones, so those are tried first.
USUAL_BINS = (16, 32, 64, 128, 256, 255, 100, 63, 127, 200, 512, 1024, 300, 500, 1000)
USUAL_SHARES = (1.0, 0.8, 0.9, 0.7, 0.5, 0.6, 0.75, 0.85, 0.95, 0.65, 0.4, 0.3, 0.25, 0.2, 0.1)
TREES_FOR_COLUMNS = 12  # whose features must all lie in their samples
LARGEST_SOLUTION = 1e30  # which leaves float32 room to multiply it
MOST_CONSTRAINTS = 4  # features on which one more is tried


def claimed_intercept(failed: CheckResults) -> Change | None:
    """Return the file's own word that its intercept was given, if nobody has stated one."""
    inputs = failed.inputs
    if failed.findings[0].check != "intercept":
        return None
    is_unstated = inputs.params["base_score"] is inputs.params["boost_from_average"] is None
    if not (is_unstated and inputs.model.intercept_was_given) or inputs.relative:
        return None
    return Change(inputs.with_params({"base_score": (*inputs.model.intercept,)}), is_shown=True)


def other_intercepts(inputs: AuditInputs) -> Iterator[Change]:
    """Yield the model with an intercept that its first tree might have started from."""
    stated = inputs.params["base_score"]
    for values in (*([stated] if stated else []), estimated_intercept(inputs).value, 0.5, 0.0):
        intercept = np.resize(np.float32(values), inputs.model.n_outputs).astype(np.float64)
        if (intercept != inputs.model.intercept).any():
            message = f"the intercept {listed(intercept[:1])} instead of the one in the model"
            changed = inputs.with_params({"base_score": (*intercept,)})
            yield Change(changed.with_model(intercept=intercept), (Cause("intercept", message),))


def other_row_samples(first: FirstTree, seeds: list[int]) -> Iterator[Change]:
    """Yield the rate and seed that draw the first tree's rows, if they are usual ones."""
    inputs = first.inputs
    seeds, rates = [*dict.fromkeys([inputs.params["seed"], *seeds])], likely_rates(first)
    usual = [rate for rate in rates if rate in (*USUAL_SHARES, inputs.params["subsample"])]
    for seed, rate in dict.fromkeys([*product(seeds[:2], rates), *product(seeds, usual)]):
        changed = inputs.with_params({"subsample": rate, "seed": seed})
        if first.fits(changed):
            yield Change(changed)


def other_sampling_methods(first: FirstTree) -> Iterator[Change]:
    """Yield the samples that go by the gradients, whose covers are near those of all the rows."""
    inputs, params = first.inputs, first.inputs.params
    if inputs.method == "exact" or inputs.data.shard or not inputs.dialect.certain:
        return
    if inputs.samples_rows:  # untested, since it may depend on the threads
        other = "uniform" if inputs.samples_by_gradient else "gradient_based"
        yield Change(inputs.with_params({"sampling_method": other}), any_build=True)
    is_open = params["sampling_method"] == "gradient_based" or params.is_assumed("sampling_method")
    if not is_open or not 1 / 2 < first.share < 2:
        return
    tried = [*product([params["seed"], USUAL_SEEDS[0]], USUAL_SHARES[1:])]
    tried += [(seed, params["subsample"]) for seed in USUAL_SEEDS if inputs.samples_rows]
    for seed, rate in dict.fromkeys(tried):
        sample = {"sampling_method": "gradient_based", "subsample": rate, "seed": seed}
        if first.fits(changed := inputs.with_params(sample)):
            yield Change(changed)


def likely_rates(first: FirstTree) -> list[float]:
    """Return the round values of `subsample` that could give the root its cover, nearest first."""
    inputs, h = first.inputs, first.h
    if not inputs.knows_samples or inputs.updates or not 0 < first.share < np.inf:
        return []
    spread = np.sqrt(inputs.data.allreduce(h @ h)) / inputs.data.allreduce(h.sum())
    rates = {inputs.params["subsample"], *(percent / 100 for percent in range(1, 101))}
    likely = [r for r in rates if abs(r - first.share) <= 4 * spread * np.sqrt(r - r * r) + 1e-6]
    return sorted(likely, key=lambda r: (r not in USUAL_SHARES, abs(r - first.share)))


def samples_of_other_builds(first: FirstTree) -> list[Change]:
    """Return the likeliest samples untested, since Windows draws others from the same seed."""
    seeds = first.inputs.params["seed"], USUAL_SEEDS[0]
    tried = ({"subsample": r, "seed": seed} for r in likely_rates(first)[:1] for seed in seeds)
    return [replace(change, any_build=True) for change in with_each(first.inputs, *tried)]


def other_column_samples(inputs: AuditInputs) -> Iterator[Change]:
    """Yield the settings whose column samples hold every feature that the first trees use."""
    model, params = inputs.model, inputs.params
    # The samples of rows have settled the seed already.
    seeds = [params["seed"], *([] if inputs.samples_rows else seeds_to_try(inputs)[:40])]
    if min(params["colsample_bylevel"], params["colsample_bynode"]) < 1:  # these draw in between
        yield from with_each(inputs, *({"seed": seed} for seed in seeds[:6]))
        yield from with_each(inputs, *({"colsample_bytree": share} for share in USUAL_SHARES[:6]))
        return
    most = max(len(set(tree.feature[tree.splits])) for tree in model.trees[inputs.first_tree :])
    shares = {sample_size(model.n_features, share): share for share in USUAL_SHARES[::-1]}
    for count in range(most, min(most + 3, model.n_features)):
        shares.setdefault(count, np.ceil(1000 * count / model.n_features + 0.01).item() / 1000)
    builds = dict.fromkeys([inputs.dialect, *map(inputs.dialect.on, PLATFORMS.values())])
    sizes = sorted(size for size in shares if most <= size < model.n_features)
    for build, seed in product(builds, dict.fromkeys(seeds)):
        # A smaller sample from one seed lies within a larger one, so the largest tells for all.
        fitting = []
        for size in sizes[::-1]:
            changed = inputs.with_params({"colsample_bytree": shares[size], "seed": seed})
            if not _draws_hold(changed := replace(changed, dialect=build)):
                break
            fitting.append(Change(changed))
        yield from fitting[::-1]


def _draws_hold(inputs: AuditInputs) -> bool:
    trees = islice(draws_alone(inputs), TREES_FOR_COLUMNS)
    return all(columns[0, tree.feature[tree.splits]].all() for tree, columns, _ in trees)


def samples_within_trees(inputs: AuditInputs) -> list[Change]:
    """Return the usual ways to sample columns that a tree's features alone do not show."""
    scopes = ("level",) if inputs.method == "exact" else ("level", "node")
    tried = [{f"colsample_by{scope}": share} for share in USUAL_SHARES[:6] for scope in scopes]
    return guesses(inputs, {"colsample_bytree": 1.0}, *tried)


def other_restarts(stats: TreeStatistics) -> list[Change]:
    """Return the ways in which the generator may have been seeded again before a later tree."""
    inputs = stats.inputs
    at = inputs.up_to_tree(stats.index).model.n_rounds - 1
    stated = inputs.params["resumed_at"] or ()
    # A round that is stated and lies near is the likeliest to be the one that is wrong.
    moved = {*stated} - {min(stated, key=lambda each: abs(each - at), default=None)}
    tried = [
        {"resumed_at": (*sorted(each),)}
        for each in (moved | {at}, {*stated, at}, moved)
        if each or stated
    ]
    return with_each(inputs, *tried, {"seed_per_iteration": True}) if at else []


def other_weights_of_leaves(stats: TreeStatistics) -> list[Change]:
    """Return the settings that give most of a tree's leaves."""
    inputs = stats.inputs
    tried = [*solved_from_leaves(stats), *_clipped_steps(stats)]

    def n_wrong(change: Mapping[str, Any]) -> int:
        return len([*number_findings(regrown(stats, change))])

    best = dict(min(tried, key=n_wrong, default={}))
    for name, value in [*best.items()]:  # as few digits as will do
        best = min([best | {name: tidy(value, digits)} for digits in range(1, 9)], key=n_wrong)
    return with_each(inputs, best)


def stored_in_the_file(inputs: AuditInputs) -> list[Change]:
    return with_each(inputs, *({name: v} for name, v in stored_parameters(inputs.model).items()))


def regrown(stats: TreeStatistics, change: Mapping[str, Any]) -> TreeStatistics:
    """Return one tree's statistics under parameters that alter no gradient, sample or cut."""
    grown_from = replace(stats.grown_from, inputs=stats.inputs.with_params(change))
    return replace(stats, grown_from=grown_from, pruned=PrunedSplits())


def solved_from_leaves(stats: TreeStatistics) -> Iterator[Mapping[str, Any]]:
    """Solve v·(H + λ) = −η·(G − α·sign G), which is linear in η, λ and η·α, by least squares."""
    stats = stats.leaf_parts[0]
    params, tree = stats.inputs.params, stats.tree
    leaves = tree.leaves[np.isfinite(tree.value[tree.leaves]) & (tree.value[tree.leaves] != 0)]
    # Leaves of one size were clipped, so they say nothing of the penalties.
    _, sizes, repeats = np.unique(abs(tree.value[leaves]), return_inverse=True, return_counts=True)
    leaves = leaves[repeats[sizes] == 1] if np.count_nonzero(repeats == 1) > 1 else leaves
    g, h, v = stats.sums[leaves, G], stats.sums[leaves, H], tree.value[leaves]
    known = np.array([stats.inputs.step, params["lambda"], stats.inputs.step * params["alpha"]])
    shrunk = g - params["alpha"] * np.sign(g)
    for free in ([0], [1], [2], [0, 1], [0, 2], [0, 1, 2]):
        if len(leaves) <= len(free):
            continue
        alpha_is_free = 2 in free
        matrix = np.column_stack([-(g if alpha_is_free else shrunk), -v, np.sign(g)])
        solution = known * [1, 1, alpha_is_free]
        solution[free] = 0
        # Relative residuals, so that the light leaves, which pin down λ, count in full.
        scale = np.abs(v) * (np.abs(h) + 1)
        target = (v * h - matrix @ solution) / scale
        solution[free] = _fit_to_most(matrix[:, free] / scale[:, None], target)
        step, reg_lambda, step_alpha = solution
        if step > 0 and max(step, reg_lambda, step_alpha / step) < LARGEST_SOLUTION:
            found = step * params["num_parallel_tree"], reg_lambda, step_alpha / step
            for digits in (3, 8):
                yield {("eta", "lambda", "alpha")[i]: tidy(found[i], digits) for i in free}


def _fit_to_most(matrix: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Solve by least squares, leaving out equations such as those of constrained leaves."""
    solution = np.linalg.lstsq(matrix, target)[0]
    for _ in range(4 if len(target) > 2 * matrix.shape[1] + 2 else 0):
        errors = np.abs(matrix @ solution - target)
        near = errors <= 4 * np.median(errors)
        solution = np.linalg.lstsq(matrix[near], target[near])[0]
    return solution


def tidy(value: float, digits: int) -> float:
    return float(f"{max(round(value, digits + 1), 0.0):.{digits}g}")


def _clipped_steps(stats: TreeStatistics) -> Iterator[Mapping[str, Any]]:
    """Yield `max_delta_step` if several of the model's leaves share the largest size."""
    inputs = stats.inputs
    trees = [own for tree in inputs.model.trees[inputs.first_tree :] for own in tree.components]
    sizes = np.abs(np.concatenate([tree.value[tree.leaves] for tree in trees]))
    if 0 < sizes.max() < np.inf and np.count_nonzero(sizes == sizes.max()) > 1:
        # A split node's weight is stored before eta, so one that was clipped gives eta away.
        weights = [t.weight[t.splits] for t in trees if t.weight is not None]
        limit = np.abs(np.concatenate([[0], *weights])).max()
        eta = sizes.max() * inputs.params["num_parallel_tree"] / max(limit, 1 / LARGEST_SOLUTION)
        shown = [{"eta": tidy(eta, 6)}] if 0 < eta < LARGEST_SOLUTION else []
        for change in ({}, *shown, *solved_from_leaves(stats)):
            if sizes.max() < LARGEST_SOLUTION * (step := inputs.with_params(change).step):
                yield {**change, "max_delta_step": tidy(sizes.max() / step, 6)}


def other_methods(inputs: AuditInputs) -> list[Change]:
    methods = ("hist", "approx") if inputs.data.shard else ("hist", "exact", "approx")
    tried = [{"tree_method": method} for method in methods]
    return guesses(inputs, *tried, {"order_free": not inputs.params["order_free"]})


def other_bin_counts(inputs: AuditInputs, strays: bool) -> list[Change]:
    """Return the usual values of `max_bin`. With no stray threshold, there can only be fewer."""
    least = max(map(len, inputs.model.thresholds.values()), default=0)
    most = np.inf if strays else inputs.params["max_bin"]
    tried = ({"max_bin": bins} for bins in USUAL_BINS if least <= bins + 1 and bins < most)
    return [] if inputs.method == "exact" else guesses(inputs, *tried)


def other_limits(failed: CheckResults, stats: TreeStatistics) -> list[Change]:
    """Return the limits that the trees keep to and that help this one, the best first."""
    tried = [*_limits_kept(stats.inputs, failed.first_checks)]
    left = [faults(tree_findings(regrown(stats, change))) for change in tried]
    helping = [place for place, own in enumerate(left) if own < faults(failed.first_findings)]
    return with_each(stats.inputs, *(tried[i] for i in sorted(helping, key=left.__getitem__)[:3]))


def _limits_kept(inputs: AuditInputs, checks: set[str]) -> Iterator[Mapping[str, Any]]:
    """Read limits off the model itself: its depth, its leaves, its weakest split."""
    trees = inputs.model.trees[inputs.first_tree :]
    depth = max(max(len(tree.levels) for tree in trees) - 1, 1)
    if checks & {"depth", "unsplit"} and depth != inputs.max_depth:
        yield {"max_depth": depth}
    sizes = [len(tree.leaves) for tree in trees]
    is_limited = max(sizes) > 1 and 2 * sizes.count(max(sizes)) > len(sizes)
    if checks & {"leaves", "unsplit", "order"} and is_limited:
        for policy in ("depthwise", "lossguide"):
            yield {"max_leaves": max(sizes), "grow_policy": policy}
        yield {"max_leaves": max(sizes), "grow_policy": "lossguide", "max_depth": 0}
    if checks & {"unsplit", "best_split", "min_child_weight", "gamma"}:
        covers = np.concatenate([tree.cover[tree.nodes[1:]] for tree in trees])
        gains = np.concatenate([tree.gain[tree.splits] for tree in trees])
        covers /= inputs.n_split_outputs
        for name, values in (("min_child_weight", covers), ("gamma", gains)):
            if len(values) and 0 < values.min() < np.inf:
                rounded = dict.fromkeys(rounded_down(values.min(), n) for n in (1, 2, 6))
                yield from ({name: value} for value in rounded)
    if inputs.model.categorical and checks & {"best_split", "threshold"}:
        yield from ({"max_cat_to_onehot": count} for count in (1, 4, 2**32 - 1))
    if checks & {"leaf", "best_split", "unsplit"}:
        yield from _constraints_kept(inputs)


def rounded_down(value: float, digits: int) -> float:
    unit = 10.0 ** (np.floor(np.log10(value)) - digits + 1)
    return float(f"{np.floor(value / unit) * unit:.{digits}g}")


def _constraints_kept(inputs: AuditInputs) -> Iterator[Mapping[str, Any]]:
    """Yield one more monotone constraint, on each of the most used features that keep to one."""
    trees, stated = inputs.model.trees, inputs.directions
    splits = np.concatenate([tree.feature[tree.splits] for tree in trees])
    rises = np.concatenate([_rises(tree)[tree.splits] for tree in trees])
    uses, ups, downs = (np.bincount(splits, w, len(stated)) for w in (None, rises > 0, rises < 0))
    kept = np.flatnonzero((stated == 0) & (uses > 2) & ((ups == 0) != (downs == 0)))
    for feature in sorted(kept, key=lambda f: -uses[f])[:MOST_CONSTRAINTS]:
        directions = stated.copy()
        directions[feature] = 1 if ups[feature] else -1
        yield {"monotone_constraints": tuple(directions.tolist())}


def _rises(tree: Tree) -> np.ndarray:
    """Return by how much each split's right side is higher, going by each side's first leaf."""
    values, rises = tree.value.copy(), np.zeros(len(tree.left))
    for node in tree.splits[::-1].tolist():
        values[node], rises[node] = values[tree.left[node]], np.diff(values[tree.children[node]])[0]
    return rises
