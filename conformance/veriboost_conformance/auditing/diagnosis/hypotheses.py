"""The usual reasons why an honest model fails, each as changed inputs that can be tried."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...models.model import listed
from ...report import Cause
from ..checks.numbers import agrees, estimated_intercept
from ..derivation import TreeStatistics
from ..derivation.row_kernels import G, H
from ..derivation.rows import strict
from ..inputs import AuditInputs
from ..reading.parameters import stored_parameters

USUAL_BINS = (16, 32, 63, 64, 100, 127, 128, 255, 256, 512, 1024)
USUAL_SEEDS = (0, 1, 42, 123)
USUAL_SHARES = (1.0, 0.9, 0.8, 0.75, 0.7, 0.6, 0.5)


@dataclass(frozen=True)
class Hypothesis:
    """A possible cause of a failure, and the inputs as they would be if it were true."""

    cause: Cause
    inputs: AuditInputs
    unstated: bool = False  # it only changes defaults which nobody had vouched for


def hypotheses(stats: TreeStatistics, checks: set[str]) -> Iterator[Hypothesis]:
    """Yield what could explain why a tree fails these checks, the likeliest first."""
    inputs = stats.inputs
    changes: list[Mapping[str, Any]] = []
    if checks & {"cover", "routing"} or inputs.model.declared_missing is not None:
        yield from _other_data(stats)
        changes += _other_row_samples(stats)
    if checks & {"cover", "leaf", "weight", "gain"}:
        yield from _other_intercepts(inputs)
        changes += [{name: value} for name, value in stored_parameters(inputs.model).items()]
        changes += solved_from_leaves(stats)
    changes += _other_growth(inputs, checks)
    for change in changes:
        change = {name: value for name, value in change.items() if value != inputs.params[name]}
        if change:
            yield _with_params(inputs, change)


def claimed_intercept(inputs: AuditInputs) -> Hypothesis | None:
    """Return the file's own word that its intercept was given, if nobody has stated one."""
    is_unstated = inputs.params["base_score"] is inputs.params["boost_from_average"] is None
    if not (is_unstated and inputs.model.intercept_was_given) or inputs.relative:
        return None
    values = inputs.model.intercept
    message = (
        f"base_score = {listed(values)}, which only its own file names: state it if it is true"
    )
    return Hypothesis(
        Cause("base_score", message), inputs.with_params({"base_score": (*values,)}), True
    )


def _with_params(inputs: AuditInputs, change: Mapping[str, Any]) -> Hypothesis:
    clauses = [f"{name} = {v} instead of {inputs.params[name]}" for name, v in change.items()]
    unstated = all(inputs.params.is_assumed(name) for name in change)
    cause = Cause(next(iter(change)), " and ".join(clauses))
    return Hypothesis(cause, inputs.with_params(change), unstated)


def _other_data(stats: TreeStatistics) -> Iterator[Hypothesis]:
    """Yield the usual ways in which data comes to differ from what training saw."""
    inputs, data, features = stats.inputs, stats.inputs.data, stats.inputs.data.features

    def hypothesis(name: str, message: str, **changes: Any) -> Hypothesis:
        return Hypothesis(Cause(name, message), inputs.with_data(**changes))

    if (marker := inputs.model.declared_missing) is not None:
        message = f"missing = {marker:g}, which only its own file names: state it if it is true"
        marked = np.where(features == np.float32(marker), np.nan, features)
        yield replace(hypothesis("missing", message, features=marked), unstated=True)
    if data.allreduce((features == 0).any()):
        message = "zeros read as missing values, as a sparse matrix would give them"
        yield hypothesis("zeros", message, features=np.where(features == 0, np.nan, features))
    if data.allreduce(np.isnan(features).any()):
        message = "missing values read as zeros, as a dense matrix would give them"
        yield hypothesis("zeros", message, features=np.nan_to_num(features))
    if data.weights is not None:
        yield hypothesis("weights", "no sample weights", weights=None)
    order, label = _column_order(stats), inputs.model.feature_label
    if moved := [f"{label(f)} from column {c}" for f, c in enumerate(order) if f != c]:
        message = f"the columns in another order ({', '.join(moved)})"
        yield hypothesis("columns", message, features=np.ascontiguousarray(features[:, order]))


def _column_order(stats: TreeStatistics) -> list[int]:
    """Going down the tree, find for each feature the column that gives its children's covers."""
    inputs, tree, h = stats.inputs, stats.tree, stats.grown_from.terms[:, H].astype(np.float64)
    features = inputs.data.features
    order, settled = list(range(inputs.model.n_features)), set(inputs.model.categorical)
    rows = {0: np.arange(len(h))}
    for node in tree.splits.tolist():
        here, feature, left = rows.pop(node, None), int(tree.feature[node]), tree.left[node]
        if here is None or node in tree.categories:
            continue
        others = [] if feature in settled else sorted(set(order) - settled - {feature})
        for other in (feature, *others):
            values = features[here, order[other]]
            below = values < strict(tree.threshold[node], inputs.model)
            goes_left = np.where(np.isnan(values), tree.default_left[node], below)
            cover = inputs.data.allreduce(h[here[goes_left]].sum())
            if agrees(tree.cover[left], cover, stats.covers.bound[0]):
                order[feature], order[other] = order[other], order[feature]
                settled.add(feature)
                rows[left], rows[tree.right[node]] = here[goes_left], here[~goes_left]
                break
    return order


def _other_intercepts(inputs: AuditInputs) -> Iterator[Hypothesis]:
    if inputs.data.base_margin is not None:
        yield Hypothesis(Cause("base_margin", "no base margin"), inputs.with_data(base_margin=None))
        return
    stated = inputs.params["base_score"]
    for values in (*([stated] if stated else []), estimated_intercept(inputs).value, 0.5, 0.0):
        intercept = np.resize(np.float32(values), inputs.model.n_outputs).astype(np.float64)
        if (intercept != inputs.model.intercept).any():
            changed = inputs.with_params({"base_score": tuple(intercept)})
            message = f"the intercept {np.float32(intercept[0])!s} instead of the one in the model"
            yield Hypothesis(Cause("intercept", message), changed.with_model(intercept=intercept))


def _other_row_samples(stats: TreeStatistics) -> list[Mapping[str, Any]]:
    """Return the rates that the root's cover suggests, and the usual seeds."""
    inputs, derived = stats.inputs, stats.covers.value[0]
    if not inputs.knows_samples or derived <= 0:
        return []
    share = inputs.params["subsample"] * stats.tree.cover[0] / derived
    nearest = sorted(np.arange(1, 21) / 20, key=lambda rate: abs(rate - share))[:3]
    return [*({"subsample": float(rate)} for rate in nearest), *_other_seeds(inputs)]


def _other_seeds(inputs: AuditInputs) -> list[Mapping[str, Any]]:
    samples = inputs.knows_samples and (inputs.samples_rows or inputs.samples_columns)
    return [{"seed": seed} for seed in USUAL_SEEDS if samples]


def solved_from_leaves(stats: TreeStatistics) -> Iterator[Mapping[str, Any]]:
    """Solve v·(H + λ) = −η·(G − α·sign G), which is linear in η, λ and η·α, by least squares."""
    params, tree = stats.inputs.params, stats.tree
    leaves = tree.leaves[np.isfinite(tree.value[tree.leaves]) & (tree.value[tree.leaves] != 0)]
    g, h, v = stats.sums[leaves, G], stats.sums[leaves, H], tree.value[leaves]
    known = np.array([stats.inputs.step, params["lambda"], stats.inputs.step * params["alpha"]])
    shrunk = g - params["alpha"] * np.sign(g)
    for free in ([0], [1], [2], [0, 1], [0, 1, 2]):
        if len(leaves) <= len(free):
            continue
        alpha_is_free = 2 in free
        matrix = np.column_stack([-(g if alpha_is_free else shrunk), -v, np.sign(g)])
        solution = known * [1, 1, alpha_is_free]
        solution[free] = 0
        # Relative residuals, so that the light leaves, which pin down λ, count in full.
        scale = np.abs(v) * (np.abs(h) + 1)
        target = (v * h - matrix @ solution) / scale
        solution[free] = np.linalg.lstsq(matrix[:, free] / scale[:, None], target)[0]
        if solution[0] > 0:
            step, reg_lambda, step_alpha = solution
            found = step * params["num_parallel_tree"], reg_lambda, step_alpha / step
            for digits in (3, 7):
                yield {("eta", "lambda", "alpha")[i]: _tidy(found[i], digits) for i in free}


def _tidy(value: float, digits: int) -> float:
    return float(f"{max(round(value, digits), 0.0):.{digits}g}")


def _other_growth(inputs: AuditInputs, checks: set[str]) -> Iterator[Mapping[str, Any]]:
    """Read limits off the model itself: its depth, its leaves, its weakest split."""
    trees, params = inputs.model.trees, inputs.params
    if "threshold" in checks:
        yield {"order_free": not params["order_free"]}
        methods = ("hist", "approx") if inputs.data.shard else ("hist", "exact", "approx")
        yield from ({"tree_method": method} for method in methods)
        if inputs.method != "exact":
            yield from ({"max_bin": bins} for bins in USUAL_BINS)
    if checks & {"depth", "unsplit"}:
        yield {"max_depth": max(max(len(tree.levels) for tree in trees) - 1, 1)}
    if checks & {"leaves", "unsplit", "order"}:
        most = max(len(tree.leaves) for tree in trees)
        yield from ({"max_leaves": most, "grow_policy": p} for p in ("depthwise", "lossguide"))
    if not checks & {"unsplit", "best_split", "min_child_weight", "gamma", "column"}:
        return
    covers = np.concatenate([tree.cover[tree.nodes[1:]] for tree in trees])
    gains = np.concatenate([tree.gain[tree.splits] for tree in trees])
    for name, values in (("min_child_weight", covers), ("gamma", gains)):
        if len(values) and 0 < values.min() < np.inf:
            yield from ({name: _rounded_down(values.min(), digits)} for digits in (1, 2, 6))
    if inputs.knows_samples and checks & {"best_split", "column"}:
        yield from ({"colsample_bytree": share} for share in USUAL_SHARES)
        yield from _other_seeds(inputs)
    if params["tree_method"] != "exact" and "threshold" not in checks and "best_split" in checks:
        yield from ({"max_bin": bins} for bins in USUAL_BINS if bins < params["max_bin"])


def _rounded_down(value: float, digits: int) -> float:
    unit = 10.0 ** (np.floor(np.log10(value)) - digits + 1)
    return float(f"{np.floor(value / unit) * unit:.{digits}g}")
