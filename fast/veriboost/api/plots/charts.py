"""Importances and learning curves. Names are drawn as they are, never as mathematics."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from veriboost.api.plots.common import axes, booster_of
from veriboost.model.files.atomic import Path
from veriboost.settings import values
from veriboost.settings.errors import XGBoostError, invalid

_INCHES_PER_BAR = 0.25
_ROOM_PER_CHARACTER = 0.03  # for a bar's label, as a share of the longest bar
_TALLEST = 60  # inches


def plot_importance(
    booster: Any,
    ax: Any = None,
    height: float = 0.2,
    xlim: tuple[float, float] | None = None,
    ylim: tuple[float, float] | None = None,
    title: str | None = "Feature importance",
    xlabel: str | None = "Importance score",
    ylabel: str | None = "Features",
    fmap: Path = "",
    importance_type: str = "weight",
    max_num_features: int | None = None,
    grid: bool = True,
    show_values: bool = True,
    values_format: str = "{v:.6g}",
    **kwargs: Any,
) -> Any:
    """Draw a bar for each used feature of a booster, an estimator or a dict; return the axes.

    Further keywords go to matplotlib's `barh`.
    """
    is_dict = isinstance(booster, Mapping)
    scores = booster if is_dict else booster_of(booster).get_score(fmap, importance_type)
    most = values.whole(0)("max_num_features", max_num_features or len(scores))
    names = sorted(scores, key=scores.__getitem__)[-most:]
    if not names:
        raise XGBoostError("The model has no splits, so no feature has any importance.")
    lengths = [scores[name] for name in names]
    ax = axes(ax, (6.4, min(max(3.2, 1.2 + _INCHES_PER_BAR * len(names)), _TALLEST)))
    bars = ax.barh(range(len(names)), lengths, height=height, **kwargs)
    ax.set_yticks(range(len(names)), names, parse_math=False)
    room = 1.05
    if show_values:
        labels = [values.text("values_format", values_format).format(v=v) for v in lengths]
        ax.bar_label(bars, labels, padding=3)
        room += _ROOM_PER_CHARACTER * max(map(len, labels))
    ax.set(xlim=xlim or (0, room * max(lengths) or 1), ylim=ylim or (-1, len(names)))
    ax.set(title=title, xlabel=xlabel, ylabel=ylabel, axisbelow=True)
    if grid:
        ax.grid(axis="x", alpha=0.4)
    return ax


def plot_learning_curve(history: Any, *, metric: str | None = None, ax: Any = None) -> Any:
    """Draw one metric, by default the last, round by round on each set; return the axes.

    `history` is a fitted estimator, the `evals_result` of `train`, or the result of `cv`, whose
    standard deviations become bands. An estimator's best round is marked.
    """
    curves = _curves(history.evals_result() if hasattr(history, "evals_result") else history)
    if not curves:
        raise XGBoostError("There are no scores to draw; train with an evaluation set.")
    metric = values.one_of("The metric", metric or next(reversed(curves)), curves)
    ax = axes(ax)
    lines, labels = [], list(curves[metric])
    for scores, spread in curves[metric].values():
        lines += ax.plot(scores, marker="o" if len(scores) == 1 else None)
        if spread is not None:
            band = range(len(scores)), scores - spread, scores + spread
            ax.fill_between(*band, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if hasattr(history, "best_iteration"):
        earlier_rounds = history.get_booster().num_boosted_rounds() - len(scores)
        best = history.best_iteration - max(earlier_rounds, 0)
        lines.append(ax.axvline(best, color="grey", linestyle=":"))
        labels.append(f"best round, {best}")
    for text in ax.legend(lines, labels).get_texts():
        text.set_parse_math(False)
    ax.set(title="Learning curve", xlabel="Round")
    ax.set_ylabel(metric, parse_math=False)
    ax.locator_params(axis="x", integer=True)
    ax.grid(alpha=0.4)
    return ax


def _curves(history: Any) -> dict[str, dict[str, tuple[np.ndarray, np.ndarray | None]]]:
    """For each metric and set, the scores and their spread."""
    if not hasattr(history, "items"):
        raise invalid("history", "an estimator, an evals_result or cv's result", history)
    curves: dict[str, dict[str, tuple[np.ndarray, np.ndarray | None]]] = {}
    for key, column in history.items():
        if isinstance(column, Mapping):
            for metric, scores in column.items():
                if isinstance(scores, Mapping):
                    raise XGBoostError(f"history is nested too deep; pass history[{key!r}].")
                curves.setdefault(metric, {})[key] = np.asarray(scores), None
        elif key.endswith("-mean"):
            stem = key.removesuffix("-mean")
            name, _, metric = stem.partition("-")
            spread = np.asarray(history[f"{stem}-std"])
            curves.setdefault(metric, {})[name] = np.asarray(column), spread
    return curves
