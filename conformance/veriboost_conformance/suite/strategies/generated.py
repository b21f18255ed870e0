"""Problems too large to draw cell by cell, grown from a seed."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st

from ..capabilities import CORE_OBJECTIVES, METHODS
from ..problem import Problem
from . import wild
from .objectives import OBJECTIVES

Random = np.random.RandomState  # numpy keeps its streams fixed, so a printed recipe stays valid


def _gappy(share: float) -> Callable[[Random, int], np.ndarray]:
    return lambda random, n: np.where(random.rand(n) < share, np.nan, random.randn(n))


_COLUMNS: dict[str, Callable[[Random, int], np.ndarray]] = {
    "normal": lambda random, n: random.randn(n),
    "gappy": _gappy(0.3),
    "nearly empty": _gappy(0.97),
    "binary": lambda random, n: random.rand(n) < 0.2,
    "levels": lambda random, n: random.randint(12, size=n),
    "rounded": lambda random, n: np.round(random.randn(n), 2),
    "mostly zero": lambda random, n: random.randn(n) * (random.rand(n) < 0.3),
    "rising": lambda random, n: np.sort(random.randn(n)),
    "runs": lambda random, n: np.repeat(random.randn(n), 3)[:n],
    "heavy tail": lambda random, n: np.exp(5 * random.randn(n)),
}
_WEIGHTS: dict[str | None, Callable[[Random, int], np.ndarray | None]] = {
    None: lambda random, n: None,
    "whole": lambda random, n: np.append(1, random.randint(4, size=n - 1)),
    "fractional": lambda random, n: random.uniform(0.1, 2, n),
}


def generated(
    seed: int,
    n_rows: int,
    columns: Sequence[str],
    params: dict[str, Any],
    rounds: int = 1,
    weights: str | None = None,
    sparse: bool = False,
) -> Problem:
    """Build the problem that these arguments stand for. `columns` gives each column's kind."""
    random = Random(seed)
    table = np.column_stack([_COLUMNS[kind](random, n_rows) for kind in columns]).astype(np.float32)
    signal = (
        np.sin(2 * np.nan_to_num(table, nan=1).astype(float)).sum(axis=1) + random.randn(n_rows) / 2
    )
    return Problem(
        table,
        _labels(signal, params),
        params,
        rounds,
        sample_weight=_WEIGHTS[weights](random, n_rows),
        sparse=sparse,
        recipe=f"generated{(seed, n_rows, columns, params, rounds, weights, sparse)!r}",
    )


def _labels(signal: np.ndarray, params: dict[str, Any]) -> np.ndarray:
    objective = params.get("objective", "reg:squarederror")
    if objective == "reg:squarederror":
        return signal
    classes = params.get("num_class")
    palette = np.sort(range(classes) if classes else OBJECTIVES[objective].labels[0])
    return palette[signal.argsort().argsort() * len(palette) // len(signal)]


@st.composite
def problems(
    draw: st.DrawFn,
    sizes: Sequence[int],
    widths: Sequence[int],
    bins: Sequence[int],
    methods: Sequence[str] = METHODS,
    threads: Sequence[int] = (),
    objectives: Sequence[str] = CORE_OBJECTIVES,
) -> Problem:
    objective = draw(st.sampled_from(objectives))
    params = {"objective": objective, **draw(OBJECTIVES[objective].params)}
    params |= draw(wild.parameters(methods)) | {"max_bin": draw(st.sampled_from(bins))}
    if threads:
        params["nthread"] = draw(st.sampled_from(threads))
    width = draw(st.sampled_from(widths))
    kinds = draw(st.lists(st.sampled_from(list(_COLUMNS)), min_size=1, max_size=min(width, 8)))
    return generated(
        draw(st.integers(0, 2**31)),
        draw(st.sampled_from(sizes)) + draw(st.integers(0, 40)),
        (kinds * width)[:width],
        params,
        rounds=draw(st.integers(1, 2)),
        weights=draw(st.sampled_from(list(_WEIGHTS))),
        sparse=wild.seldom(draw, 4),
    )
