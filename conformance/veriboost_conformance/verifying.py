"""Train the reference, the engine and xgboost on the same data, and compare their models."""

import logging
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from types import ModuleType
from typing import Any

import numpy as np
import veriboost
import xgboost
from sklearn import datasets
from veriboost.probe import unpatched_xgboost

from . import oracle
from .dataset import Dataset
from .document import Table
from .errors import InputError
from .reference_calls import train_reference
from .report import Report

STANDARD_PARAMS = {"eta": 0.05, "max_depth": 6, "subsample": 0.9, "colsample_bytree": 0.9}
METHODS = ("hist", "approx", "exact")

# The reference is slow by design, so it gets as many rows as keep a run to a second or so.
_REFERENCE_ROUNDS = 2
_REFERENCE_CELLS = 6_000  # rows x columns x outputs
_REFERENCE_ROWS = (30, 200)


@dataclass(frozen=True)
class Job:
    """One training: its data, its parameters and its number of rounds."""

    data: Dataset
    params: dict[str, Any]
    rounds: int


@dataclass(frozen=True)
class Comparison:
    """One implementation's model of a job, held to xgboost's."""

    job: Job
    model: Any
    standard: xgboost.Booster
    report: Report

    def to_dict(self) -> dict[str, Any]:
        rows = self.job.data.n_rows
        return {"rows": rows, "rounds": self.job.rounds, "report": self.report.to_dict()}


@dataclass(frozen=True)
class Verification:
    """How the engine and the reference each compare with xgboost on one job."""

    job: Job
    sides: dict[str, Comparison]  # "engine" and "reference"
    seconds: dict[str, float]  # of "engine" and "xgboost"

    @property
    def name(self) -> str:
        return f"{self.job.data.name} by {self.job.params['tree_method']}"

    @property
    def departures(self) -> dict[str, Comparison]:
        """The sides whose model is not identical to xgboost's."""
        return {name: own for name, own in self.sides.items() if own.report.verdict != "identical"}

    def to_dict(self) -> dict[str, Any]:
        job = {"data": self.job.data.name, "params": self.job.params}
        sides = {name: side.to_dict() for name, side in self.sides.items()}
        return {**job, **sides, "seconds": self.seconds}


def results_table(results: list[Verification]) -> Table:
    """Return one row for each job, with its verdicts and times."""
    header = ["data", "method", "engine", "nodes", "time", "xgboost", "ratio"]
    header += ["reference", "nodes", "rows x rounds"]
    return Table(header, list(map(_row, results)), numeric={3, 4, 5, 6, 8, 9})


def _row(result: Verification) -> list[str]:
    ours, theirs = result.seconds.values()
    times = f"{ours:.3f} s", f"{theirs:.3f} s", f"{theirs / ours:.1f}x"
    engine, reference = ((s.report.verdict, f"{s.report.nodes:,}") for s in result.sides.values())
    job, small = result.job, result.sides["reference"].job
    size = f"{small.data.n_rows} x {small.rounds}"
    return [job.data.name, job.params["tree_method"], *engine, *times, *reference, size]


def bundled_datasets() -> list[tuple[Dataset, dict[str, Any]]]:
    """Return real data that ships with scikit-learn, each set with its objective."""
    tasks: list[tuple[str, Any, dict[str, Any]]] = [
        ("diabetes", datasets.load_diabetes, {"objective": "reg:squarederror"}),
        ("breast cancer", datasets.load_breast_cancer, {"objective": "binary:logistic"}),
        ("digits", datasets.load_digits, {"objective": "multi:softprob", "num_class": 10}),
    ]
    return [(Dataset(name, *load(return_X_y=True)), params) for name, load, params in tasks]


def usual_params(data: Dataset, params: dict[str, Any]) -> dict[str, Any]:
    """Return the objective that suits a user's data unless one is stated, and its classes."""
    usual = "reg:squarederror" if data.qid is None else "rank:ndcg"
    if data.classes:
        usual = "binary:logistic" if len(data.classes) <= 2 else "multi:softprob"
    elif data.label_bounds:
        usual = "survival:aft"
    objective = str(params.get("objective") or usual)
    if not objective.startswith("multi:") or data.labels is None or "num_class" in params:
        return {"objective": objective}
    if not 0 <= (largest := data.labels.max()) < data.n_rows:
        raise InputError(f"Classes are numbered from 0, but the largest label is {largest:g}.")
    return {"objective": objective, "num_class": int(largest) + 1}


def methods_for(data: Dataset, params: dict[str, Any]) -> tuple[str, ...]:
    """Return the tree method that is stated, or else each that xgboost has for this job."""
    if "tree_method" in params:
        return (params["tree_method"],)
    if params.get("multi_strategy") == "multi_output_tree":
        return METHODS[:1]
    beyond_exact = params.get("colsample_bynode", 1) != 1 or params.get("max_depth") == 0
    beyond_exact |= params.get("sampling_method") == "gradient_based"
    return METHODS[:2] if beyond_exact or data.categorical_columns else METHODS


def verify(job: Job, threads: int, on_compile: Callable[[], None]) -> Verification:
    """Take the times at equal threads, and the verdicts against xgboost on one."""
    ours = {**job.params, "nthread": threads, "dialect": oracle.DIALECT}
    try:
        with _watching_compilation(on_compile) as compiled, warnings.catch_warnings():
            # A script may carry a stray parameter, but a verdict must be on those that are stated.
            warnings.filterwarnings("error", "The parameter .* not used")
            _timed(veriboost, job.data, ours, rounds=1)  # loads or compiles the kernels
            compiled.clear()
            engine, engine_seconds = _timed(veriboost, job.data, ours, job.rounds)
            if compiled:  # a later round needed one more
                engine, engine_seconds = _timed(veriboost, job.data, ours, job.rounds)
            if (comparable := oracle.with_same_rows(ours)) != ours:
                engine, _ = _timed(veriboost, job.data, comparable, job.rounds)
    except (veriboost.core.XGBoostError, UserWarning) as error:
        raise InputError(str(error)) from error
    sides = {"engine": _compared(job, engine)}
    _, xgboost_seconds = _timed(xgboost, job.data, {**job.params, "nthread": threads}, job.rounds)
    small = _cut_down(job)
    try:
        reference = train_reference(small.data, small.params, small.rounds, oracle.DIALECT)
    except ValueError as error:
        raise InputError(f"The reference refuses this job: {error}") from error
    sides["reference"] = _compared(small, reference)
    return Verification(job, sides, {"engine": engine_seconds, "xgboost": xgboost_seconds})


def _compared(job: Job, model: Any) -> Comparison:
    try:
        standard = oracle.train(job.data, job.params, job.rounds)
    except ValueError as error:  # below its first line is a C++ stack trace
        raise InputError(f"xgboost refuses this job: {str(error).splitlines()[0]}") from error
    report = oracle.hold_to_xgboost(model, standard, job.data, job.params)
    return Comparison(job, model, standard, report)


@unpatched_xgboost()
def _timed(
    library: ModuleType, data: Dataset, params: dict[str, Any], rounds: int
) -> tuple[Any, float]:
    start = time.perf_counter()
    booster = library.train(params, data.dmatrix(library), rounds)
    return booster, time.perf_counter() - start


def _cut_down(job: Job) -> Job:
    """Return a job small enough for the reference."""
    data = job.data
    width = data.features.shape[1] * max(int(job.params.get("num_class", 1)), 1)
    count = min(int(np.clip(_REFERENCE_CELLS // width, *_REFERENCE_ROWS)), data.n_rows)
    # Files are often sorted, so rows come from all over. Ranking needs neighbours to form pairs.
    last = data.n_rows - 1 if data.qid is None else count - 1
    rows = np.linspace(0, last, count).round().astype(int)
    return Job(data.take(rows), job.params, min(job.rounds, _REFERENCE_ROUNDS))


@contextmanager
def _watching_compilation(on_compile: Callable[[], None]) -> Iterator[list[str]]:
    """Yield a list that grows whenever the engine compiles a kernel."""
    compiled: list[str] = []

    def notice(record: logging.LogRecord) -> bool:
        if record.getMessage().startswith("compiling"):
            compiled.append(record.getMessage())
            on_compile()
        return True

    logger = logging.getLogger("veriboost.native")
    level = logger.level
    logger.setLevel(logging.INFO)
    logger.addFilter(notice)
    try:
        yield compiled
    finally:
        logger.removeFilter(notice)
        logger.setLevel(level)
