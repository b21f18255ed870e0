"""What holds of the other ways to train in any right implementation, whatever its generator."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ...models import Tree
from ..assertions import ROUNDING, require, require_close
from ..capabilities import METHODS
from ..implementations import Implementation
from ..problem import Problem
from ..registry import FEW, Budget, Examples, add, register
from ..strategies.choices import pick
from ..strategies.objectives import REALS
from ..strategies.portable import ONE_OUTPUT, portable
from ..traversal import leaf_values, leaves_reached
from .conformity import conforms, require_conformity
from .prediction import require_predictions
from .sampling import chance_spread

_SEEDS = st.integers(0, 2**31 - 1)
_DROPS = {"booster": "dart", "one_drop": 0, "skip_drop": 0, "sample_type": "uniform"}
_STUMPS = {"objective": "reg:squarederror", "base_score": 0, "eta": 1, "lambda": 0}
_STUMPS |= {"max_depth": 1, "min_child_weight": 0}


def _settings(
    methods: tuple[str, ...] = METHODS, **choices: list[Any]
) -> Callable[[frozenset[str]], st.SearchStrategy[dict[str, Any]]]:
    """Parameters alone, for a property that brings a table made for it."""

    def draw_from(supports: frozenset[str]) -> st.SearchStrategy[dict[str, Any]]:
        offered = choices | {"tree_method": [method for method in methods if method in supports]}
        drawn = {name: st.sampled_from(values) for name, values in offered.items()}
        return st.fixed_dictionaries(drawn | {"seed": _SEEDS})

    return draw_from


@st.composite
def _with_dropout(draw: st.DrawFn, supports: frozenset[str]) -> Problem:
    drops: dict[str, Any] = {"rate_drop": pick(draw, [1, 0.5, 0.5]), "seed": draw(_SEEDS)}
    drops |= {"normalize_type": pick(draw, ["tree", "forest"]), "one_drop": pick(draw, [0, 1])}
    problem = draw(portable(maybe=["missing"])(supports)).with_params(**_DROPS | drops)
    return replace(problem, rounds=draw(st.integers(2, 5)))


@register("dropout", _with_dropout, needs=["dart"])
def a_round_stands_in_for_the_trees_it_dropped(
    implementation: Implementation, problem: Problem
) -> None:
    """The last round's drops are read from the weights that it changed.

    So one round fewer must give the same first trees, as it does if the seed decides the drops.
    """
    fitted = implementation.fit(problem)
    before = implementation.fit(replace(problem, rounds=problem.rounds - 1)).model
    weights, counts = fitted.model.scales, [len(m.trees) for m in (before, fitted.model)]
    require_close("[rounds] the numbers of trees", counts, [problem.rounds - 1, problem.rounds])
    is_dropped = weights[:-1] != before.scales
    factor, new = _normalisation(is_dropped.sum(), problem.params)
    expected = np.append(before.scales * np.where(is_dropped, factor, 1), new)
    require_close("[tree_weight] the weights", weights, expected, 4 * ROUNDING * expected)
    steps = leaf_values(before, problem.table)[..., 0]
    _require_leaves(fitted.model.trees[-1], problem, steps, is_dropped)
    require_predictions(implementation, fitted, problem)


def _normalisation(n_dropped: int, params: dict[str, Any]) -> tuple[float, float]:
    """Return the factor on the dropped trees' weights, and the new tree's weight."""
    if not n_dropped:
        return 1, 1
    if params["normalize_type"] == "forest":
        return 1 / (1 + params["eta"]), 1 / (1 + params["eta"])
    return n_dropped / (n_dropped + params["eta"]), 1 / (n_dropped + params["eta"])


def _require_leaves(
    tree: Tree, problem: Problem, steps: np.ndarray, is_dropped: np.ndarray
) -> None:
    """Require each leaf to be −η·G/(H + λ) of squared error, without the dropped trees' steps."""
    params, leaves = problem.params, leaves_reached(tree, problem.table)
    residuals = np.array(problem.labels) - params["base_score"] - steps[~is_dropped].sum(axis=0)
    sums, counts = np.bincount(leaves, residuals), np.bincount(leaves)
    is_light = (
        len(leaves) < params["min_child_weight"]
    )  # such a root may be 0, as the ledger has it
    expected = params["eta"] * sums[leaves] / (counts[leaves] + params["lambda"])
    expected *= not (is_light and tree.value[0] == 0)
    # A leaf is at most a mean of residuals. A step may be weighed, added, and weighed and taken off
    # again, and a row costs one addition.
    size = abs(params["base_score"]) + max(map(abs, problem.labels)) + abs(steps).sum(axis=0).max()
    bound = (4 * len(steps) + len(leaves) + 8) * ROUNDING * size
    require_close("[leaf] by row, the last tree's leaves", tree.value[leaves], expected, bound)


@register(
    "dropout",
    _settings(rate_drop=[1, 0, 0.1, 0.9], skip_drop=[0, 0, 0, 1], one_drop=[0, 1]),
    budget=Budget(20, 20, 60),
    needs=["dart"],
)
def trees_are_dropped_at_the_stated_rate(
    implementation: Implementation, params: dict[str, Any]
) -> None:
    """The last tree has the weight 1/(k + η) if its round dropped k trees, and 1 if none."""
    n_trees, rate = 100, params["rate_drop"]
    stated = _STUMPS | _DROPS | {"eta": 0.5, "normalize_type": "tree"} | params
    weights = implementation.fit(Problem([[0]], [1], stated, n_trees + 1)).model.scales
    require(len(weights) and weights[-1] > 0, "[tree_weight] the last tree has no weight")
    dropped = 0 if weights[-1] == 1 else round(1 / float(weights[-1]) - 0.5)
    spread = chance_spread(n_trees, 0) if 0 < rate < 1 else 0
    least, most = (max(rate * n_trees + off, params["one_drop"]) for off in (-spread, spread))
    if params["skip_drop"]:
        least = most = 0
    message = (
        f"[dropout] a round dropped {dropped} of {n_trees} trees, not {least:.0f} to {most:.0f}"
    )
    require(least <= dropped <= most, message)


@st.composite
def _two_targets(draw: st.DrawFn, supports: frozenset[str]) -> Problem:
    maybe = ["missing", "sample_weight", "alpha", "gamma"]
    problem = draw(portable(methods=["hist"], maybe=maybe)(supports))
    labels = [[label, pick(draw, REALS[0])] for label in problem.labels]
    return replace(problem, labels=labels).with_params(multi_strategy="multi_output_tree")


@register("vector leaves", _two_targets, needs=["multi_output_tree", "hist"])
def a_tree_of_vector_leaves_conforms(implementation: Implementation, problem: Problem) -> None:
    """Each round has one tree for both targets. Its gains and covers are sums over the two."""
    fitted = implementation.fit(problem)
    require_conformity(implementation, fitted.model, problem)
    require_predictions(implementation, fitted, problem)


@register(
    "gradient-based sampling",
    _settings(("hist",), subsample=[0.5, 0.3, 0.6]),
    budget=FEW,
    needs=["gradient_based", "hist"],
)
def rows_are_kept_by_the_size_of_their_gradients(
    implementation: Implementation, params: dict[str, Any]
) -> None:
    """A row's chance p follows √(g² + h²/10) up to 1, and a row that is kept counts 1/p times.

    The rows fall in three groups of one label each, and each group gets a leaf.
    """
    labels, counts = np.array([0.5, -1, 1000]), np.array([900, 900, 200])
    groups = np.repeat(range(3), counts)
    stated = _STUMPS | {"max_depth": 2, "sampling_method": "gradient_based"} | params
    model = implementation.fit(Problem(groups[:, None], labels[groups], stated)).model
    require(model.trees, "[rounds] there is no tree")
    tree = model.trees[0]
    leaves = leaves_reached(tree, np.arange(3)[:, None])
    rounding = len(groups) * ROUNDING  # of a float32 sum over the rows, relative to it
    require_close("[leaf] the groups' leaves", tree.value[leaves], labels, rounding * abs(labels))

    sizes = np.hypot(labels[:2], 0.1**0.5)
    left_over = params["subsample"] * len(groups) - counts[2]
    chances = np.append(sizes * left_over / (sizes @ counts[:2]), 1)
    kept = tree.cover[leaves] * chances
    spreads = [chance_spread(counts[0], 1), chance_spread(counts[1], 1), 0]
    require_close("[subsample] the rows kept of each group", kept, chances * counts, spreads)
    require_close("[cover] the covers times the chances", kept, kept.round(), 2 * rounding * kept)


def _updates(updater: str) -> Examples:
    @st.composite
    def problems(draw: st.DrawFn, supports: frozenset[str]) -> Problem:
        maybe = ["missing", "sample_weight", "alpha"]
        earlier = draw(portable(objectives=ONE_OUTPUT, maybe=maybe)(supports))
        params: dict[str, Any] = {"process_type": "update", "updater": updater}
        if updater == "prune":  # a deep tree is likelier to have a strong split below a weak one
            earlier = earlier.with_params(max_depth=4, min_child_weight=0)
            params |= {
                "gamma": pick(draw, [1, 0.25, 4, 12, 30]),
                "max_depth": pick(draw, [4, 4, 2]),
            }
        else:
            params |= {"refresh_leaf": pick(draw, [1, 1, 0]), "eta": pick(draw, [1, 0.5])}
        return replace(earlier, labels=earlier.labels[::-1]).with_params(**params).after(earlier)

    return problems


add("a_refreshed_model_conforms", "updates", _updates("refresh"), conforms, needs=["refresh"])
add("a_pruned_model_conforms", "updates", _updates("prune"), conforms, needs=["prune"])

_POSITIONS = 3
_UNBIASED = _STUMPS | {"objective": "rank:pairwise", "lambdarank_unbiased": 1, "lambda": 1}
_UNBIASED |= {"lambdarank_pair_method": "topk", "lambdarank_num_pair_per_sample": _POSITIONS}
_UNBIASED |= {"lambdarank_normalization": 0, "lambdarank_score_normalization": 0}


@st.composite
def _clicks(draw: st.DrawFn, supports: frozenset[str]) -> Problem:
    """Draw queries of three like rows. Each position is the one clicked in at least one."""
    clicks = st.lists(st.integers(0, 1), min_size=_POSITIONS, max_size=_POSITIONS)
    queries = np.eye(_POSITIONS, dtype=int).tolist() + draw(st.lists(clicks, max_size=8))
    params = _UNBIASED | draw(_settings(lambdarank_bias_norm=[0, 1, 0.5])(supports))
    qid = np.repeat(range(len(queries)), _POSITIONS).tolist()
    return Problem([[0]] * len(qid), np.ravel(queries).tolist(), params, qid=qid)


@register("unbiased ranking", _clicks, needs=["lambdarank_unbiased"])
def pairs_are_divided_by_their_position_biases(
    implementation: Implementation, problem: Problem
) -> None:
    """No split can part the rows, so their scores stay equal and every pair costs the same.

    The biases after one round then follow from the counts of pairs, and set the next round's cover.
    """
    clicks = np.reshape(problem.labels, (-1, _POSITIONS))
    pairs = clicks.T @ (1 - clicks)  # by the position that was clicked, and the one passed over
    exponent = 1 / (1 + problem.params["lambdarank_bias_norm"])
    biases = np.array([(n / n[0]) ** exponent for n in (pairs.sum(axis=1), pairs.sum(axis=0))])
    rounding = (pairs.sum() + 8) * ROUNDING
    found = implementation.fit(problem).model.position_biases
    require_close("[position_bias] ti+ and tj-", found, biases, rounding * biases)

    model = implementation.fit(replace(problem, rounds=2)).model
    covers = np.array([tree.cover[0] for tree in model.trees])
    expected = np.array([1, (pairs / np.outer(*biases)).sum() / pairs.sum()]) * covers[0]
    require_close("[cover] the covers of two rounds", covers, expected, 4 * rounding * expected)
