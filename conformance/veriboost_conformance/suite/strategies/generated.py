"""Problems too large to draw cell by cell, and so built from a seed."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..capabilities import CONSTRAINTS, CORE_OBJECTIVES, METHODS
from ..problem import Problem
from . import edge_cases, modes
from .choices import pick, seldom
from .constraints import constraints
from .objectives import IN_REFERENCE, OBJECTIVES, RANKING, REALS, count_outputs

Random = np.random.RandomState  # numpy keeps its streams fixed, so a printed recipe stays valid
Column = Callable[[Random, int], np.ndarray]


def _normal(random: Random, n: int) -> np.ndarray:
    return random.randn(n)


def _levels(count: int) -> Column:
    return lambda random, n: random.randint(count, size=n)


def _every_level(count: int) -> Column:
    return lambda random, n: random.permutation(n) % count


def _present(share: float, column: Column) -> Column:
    """Keep about this share of a column's values, and make the others missing."""
    return lambda random, n: np.where(random.rand(n) < share, column(random, n), np.nan)


# The kinds of column. Failures print their names in scripts, so the names must not change.
MANY_VALUED: dict[str, Column] = {
    "normal": _normal,
    "gappy": _present(0.7, _normal),
    "rounded": lambda random, n: np.round(random.randn(n), 2),
    "mostly zero": lambda random, n: random.randn(n) * (random.rand(n) < 0.3),
    "rising": lambda random, n: np.sort(random.randn(n)),
    "runs": lambda random, n: np.repeat(random.randn(n), 3)[:n],
    "heavy tail": lambda random, n: np.exp(5 * random.randn(n)),
}
FEW_VALUED: dict[str, Column] = {
    "binary": lambda random, n: random.rand(n) < 0.2,
    "levels": _levels(12),
    "gappy levels": _present(0.7, _levels(3)),
    "indicator": lambda random, n: random.rand(n) < 0.01,
    "constant": _levels(1),
}
RARE: dict[str, Column] = {
    "rare": _present(0.03, _normal),
    "rare ones": _present(0.04, lambda random, n: np.ones(n)),
    "rare levels": _present(0.05, _levels(4)),
}
CATEGORIES: dict[str, Column] = {
    "3 categories": _levels(3),
    "40 categories": _present(0.9, _levels(40)),
    "300 categories": _levels(300),
}
OUTLYING: dict[str, Column] = {"gappy heavy tail": _present(0.5, MANY_VALUED["heavy tail"])}
# Their bins or thresholds just fit in a byte, or just do not.
BYTE_SIZED: dict[str, Column] = {
    **{f"{count} levels": _every_level(count) for count in (256, 257)},
    **{f"{count} gappy levels": _present(0.9, _every_level(count)) for count in (255, 256)},
}
_COLUMNS = MANY_VALUED | FEW_VALUED | RARE | CATEGORIES | OUTLYING | BYTE_SIZED
_WEIGHTS: dict[str | None, Callable[[Random, int], np.ndarray | None]] = {
    None: lambda random, n: None,
    "whole": lambda random, n: np.append(1, random.randint(4, size=n - 1)),
    "fractional": lambda random, n: random.uniform(0.1, 2, n),
}


def generated(
    seed: int,
    shape: tuple[int, int],
    columns: Sequence[str],
    params: dict[str, Any],
    rounds: int = 1,
    weights: str | None = None,
    sparse: bool = False,
    two_targets: bool = False,
) -> Problem:
    """Build the problem that these arguments stand for. The kinds in `columns` take turns."""
    random, (n_rows, width) = Random(seed), shape
    kinds = [columns[j % len(columns)] for j in range(width)]
    table = np.column_stack([_COLUMNS[kind](random, n_rows) for kind in kinds]).astype(np.float32)
    effects = np.sin(2 * np.nan_to_num(table, nan=-1).astype(float))
    signal = effects.sum(axis=1) + random.randn(n_rows) / 2
    targets = _targets(random, signal, params, weights)
    if two_targets:
        other = _targets(random, 3 * effects[:, 0] + random.randn(n_rows), params, None)
        targets["labels"] = np.column_stack([targets["labels"], other["labels"]])
    return Problem(
        table,
        params=params,
        rounds=rounds,
        categorical=tuple(j for j, kind in enumerate(kinds) if kind in CATEGORIES),
        sparse=sparse,
        recipe=f"generated{(seed, shape, columns, params, rounds, weights, sparse, two_targets)!r}",
        **targets,
    )


def _targets(
    random: Random, signal: np.ndarray, params: dict[str, Any], weights: str | None
) -> dict[str, Any]:
    """Return labels that rise with the signal, and what else is given for each row or query."""
    objective, n_rows = params.get("objective", "reg:squarederror"), len(signal)
    classes, choices = params.get("num_class"), OBJECTIVES[objective].labels
    values = np.array(sorted(range(classes) if classes else choices[0]))
    graded = values[signal.argsort().argsort() * len(values) // n_rows]
    targets: dict[str, Any] = {"labels": signal if choices is REALS else graded}
    if objective == "survival:aft":
        targets = {"labels": None, "label_bounds": graded.tolist()}
    if objective not in RANKING:
        return targets | {"sample_weight": _WEIGHTS[weights](random, n_rows)}
    qid = np.cumsum(random.rand(n_rows) < 0.02)
    return targets | {"qid": qid, "sample_weight": _WEIGHTS[weights](random, len(np.unique(qid)))}


@dataclass(frozen=True)
class Family:
    """A kind of problem. Each field lists what an example may get."""

    sizes: Sequence[int]
    widths: Sequence[int]
    columns: Sequence[str] = (*MANY_VALUED, *FEW_VALUED, *RARE)
    methods: Sequence[str] = METHODS
    objectives: Sequence[str] = CORE_OBJECTIVES
    rounds: Sequence[int] = (1, 2, 3)
    sparse: Sequence[bool] = (False, False, False, True)
    params: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    weights: Sequence[str | None] = tuple(_WEIGHTS)
    two_targets: Sequence[bool] = (False,)
    modes: Sequence[str] = ()  # every example has those that the release allows together


@st.composite
def problems(draw: st.DrawFn, family: Family) -> Problem:
    """Draw a problem of this family."""
    objective, width = pick(draw, family.objectives), pick(draw, family.widths)
    used = [*family.modes, *([pick(draw, CONSTRAINTS)] if seldom(draw, 5) else [])]
    used, two_targets = modes.compatible(used), pick(draw, family.two_targets)
    two_targets &= IN_REFERENCE[objective].labels == "numbers"
    params = {"objective": objective, **draw(OBJECTIVES[objective].params)}
    params |= draw(edge_cases.parameters(modes.allowed_methods(family.methods, used)))
    params |= constraints(draw, used, width)
    params |= {name: pick(draw, values) for name, values in family.params.items()}
    params |= modes.mode_parameters(draw, used, count_outputs(params) * (1 + two_targets))
    params, seed = edge_cases.accepted(params), draw(st.integers(0, 2**31))
    build = partial(
        generated,
        shape=(pick(draw, family.sizes) + pick(draw, range(70)), width),
        columns=draw(st.lists(st.sampled_from(family.columns), min_size=1, max_size=min(width, 8))),
        rounds=pick(draw, family.rounds),
        weights=pick(draw, family.weights),
        sparse=pick(draw, family.sparse),
        two_targets=two_targets,
    )
    problem = build(seed, params=params)
    if set(modes.STARTS).isdisjoint(used):
        return problem
    return build(seed + 1, params=modes.going_on(draw, params, used)).after(problem)
