"""The guide's plots. `build.py` saves each under its function's name."""

import hashlib
from typing import Any

import numpy as np
import veriboost as xgb
import veriboost_reference as ref
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from veriboost_reference import relatives

NEWEST = {"dialect": "3.5"}  # so that a figure does not depend on the installed xgboost
NOISE = 0.4
GRID = np.linspace(0, 10, 500).reshape(-1, 1)


def truth(x: np.ndarray) -> np.ndarray:
    return np.sin(x) + 1.5 * (x > 6)


def sample(count: int, columns: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Draw rows of which only the first column matters."""
    random = np.random.RandomState(seed)
    rows = random.uniform(0, 10, (count, columns))
    return rows, truth(rows[:, 0]) + random.normal(0, NOISE, count)


def panels(rows: int, columns: int, height: float) -> tuple[Figure, list[Axes]]:
    figure = Figure(figsize=(8, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=True, squeeze=False).flat)
    for panel in axes:
        panel.spines[["top", "right"]].set_visible(False)
    return figure, axes


def show_fit(panel: Axes, title: str, fitted: Any) -> None:
    panel.plot(*sample(80, 1, seed=0), ".", color="0.6", markersize=4, label="training rows")
    panel.plot(GRID, truth(GRID), "k:", linewidth=1, label="truth")
    panel.plot(GRID, fitted, label="model")
    panel.set_title(title, fontsize=10)


def errors(rounds: int, stop: int | None = None, **params: float) -> dict[str, list[float]]:
    """Return the training and the held-out error after each round."""
    sets = {"training": sample(300, 5, seed=1), "held out": sample(2000, 5, seed=2)}
    evals = [(xgb.DMatrix(*data), name) for name, data in sets.items()]
    history: dict[str, Any] = {}
    options = {"evals_result": history, "early_stopping_rounds": stop, "verbose_eval": False}
    defaults = NEWEST | {"max_depth": 3, "eta": 0.1, "nthread": 1}
    xgb.train(defaults | params, evals[0][0], rounds, evals=evals, **options)
    return {name: scores["rmse"] for name, scores in history.items()}


def show_errors(panel: Axes, curves: dict[str, list[float]], logarithmic: bool = True) -> None:
    for name, curve in curves.items():
        panel.plot(range(1, len(curve) + 1), curve, label=name)
    panel.axhline(NOISE, color="k", linestyle=":", linewidth=1, label="noise")
    panel.set(xlabel="rounds", xscale="log" if logarithmic else "linear")
    panel.xaxis.set_major_formatter("{x:g}")


def gamma_and_lambda() -> Figure:
    figure, axes = panels(2, 3, height=4.6)
    settings = [("gamma", value) for value in (0, 0.7, 5)] + [("lambda", v) for v in (1, 10, 50)]
    for panel, (name, value) in zip(axes, settings, strict=True):
        tree = xgb.train(
            NEWEST | {"eta": 1, "lambda": 0, name: value}, xgb.DMatrix(*sample(80, 1, 0)), 1
        )
        title = f"{name} = {value}: {tree.get_dump()[0].count('leaf')} leaves"
        show_fit(panel, title, tree.inplace_predict(GRID))
    figure.legend(handles=axes[0].lines, loc="outside lower center", ncols=3, frameon=False)
    return figure


def eta_and_rounds() -> Figure:
    figure, (panel,) = panels(1, 1, height=3.2)
    show_errors(
        panel, {f"eta = {eta}": errors(400, eta=eta)["held out"] for eta in (1, 0.3, 0.1, 0.03)}
    )
    panel.set_ylabel("held-out RMSE")
    panel.legend(frameon=False)
    return figure


def depth() -> Figure:
    figure, axes = panels(1, 3, height=3)
    for panel, max_depth in zip(axes, (1, 3, 8), strict=True):
        curves = errors(400, max_depth=max_depth)
        show_errors(panel, curves)
        panel.set_title(f"max_depth = {max_depth}: best {min(curves['held out']):.3f}", fontsize=10)
    axes[0].set_ylabel("RMSE")
    axes[0].legend(frameon=False, loc="lower left")
    return figure


def sampling() -> Figure:
    figure, axes = panels(1, 2, height=3)
    rates = [0.2, 0.4, 0.6, 0.8, 1]
    for panel, name in zip(axes, ("subsample", "colsample_bytree"), strict=True):
        best = [
            [min(errors(300, 30, seed=seed, **{name: rate})["held out"]) for seed in range(5)]
            for rate in rates
        ]
        panel.plot(rates, best, ".", color="0.6")
        panel.plot(rates, np.mean(best, axis=1))
        panel.set(xlabel=name, xticks=rates)
    axes[0].set_ylabel("best held-out RMSE")
    return figure


def early_stopping() -> Figure:
    figure, (panel,) = panels(1, 1, height=3.2)
    show_errors(panel, errors(100, eta=0.3), logarithmic=False)
    watched = errors(100, stop=20, eta=0.3)["held out"]
    panel.axvline(np.argmin(watched) + 1, color="C2", label="best round")
    panel.axvline(len(watched), color="C3", linestyle="--", label="stop, 20 rounds later")
    panel.set_ylabel("RMSE")
    panel.legend(frameon=False, ncols=2)
    return figure


def five_methods() -> Figure:
    data = sample(80, 1, seed=0)
    boosting: dict[str, Any] = {"n_estimators": 25, "learning_rate": 0.2}
    models = {
        "one tree": relatives.cart(*data),
        "random forest": relatives.random_forest(*data, n_estimators=25, subsample=0.4, **NEWEST),
        "first-order": relatives.gradient_boosting(*data, **boosting, max_depth=2),
        "XGBoost": ref.train(NEWEST | {"eta": 0.2, "max_depth": 2}, *data, 25),
        "leaf-wise": relatives.leaf_wise_boosting(
            *data, **boosting, num_leaves=4, max_bin=32, min_child_samples=5
        ),
    }
    figure, axes = panels(2, 3, height=4.6)
    for panel, (name, model) in zip(axes, models.items(), strict=False):
        fitted = np.array(model.predict(GRID.tolist()))
        distance = np.sqrt(np.mean((fitted - truth(GRID[:, 0])) ** 2))
        show_fit(panel, f"{name}: {distance:.2f} from the truth", fitted)
    axes[-1].axis("off")
    axes[-1].legend(handles=axes[0].lines, loc="center", frameon=False)
    return figure


FIGURES = [gamma_and_lambda, eta_and_rounds, depth, sampling, early_stopping, five_methods]


def digest(figure: Figure) -> str:
    """Sum up a figure's words, and its lines to the precision of a pixel."""
    shown = [
        [panel.get_title(), panel.get_xlabel(), panel.get_ylabel()]
        + [line.get_xydata().round(3).tolist() for line in panel.lines]
        for panel in figure.axes
    ]
    return hashlib.sha256(repr(shown).encode()).hexdigest()
