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

from . import oracle
from .dataset import Dataset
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
    data: Dataset
    params: dict[str, Any]
    rounds: int


@dataclass(frozen=True)
class Verification:
    """How the engine and the reference each compare with xgboost on one job."""

    job: Job
    engine: Report
    engine_seconds: float
    xgboost_seconds: float
    reference_job: Job
    reference: Report
    models: dict[str, tuple[Any, Any]]  # the engine's and the reference's, each with xgboost's

    def to_dict(self) -> dict[str, Any]:
        def side(job: Job, report: Report) -> dict[str, Any]:
            return {"rows": job.data.n_rows, "rounds": job.rounds, "report": report.to_dict()}

        return {
            "data": self.job.data.name,
            "params": self.job.params,
            "engine": side(self.job, self.engine),
            "reference": side(self.reference_job, self.reference),
            "seconds": {"engine": self.engine_seconds, "xgboost": self.xgboost_seconds},
        }


def bundled_datasets() -> list[tuple[Dataset, dict[str, Any]]]:
    """Return real data that ships with scikit-learn, each set with its objective."""
    from sklearn import datasets

    tasks: list[tuple[str, Any, dict[str, Any]]] = [
        ("diabetes", datasets.load_diabetes, {"objective": "reg:squarederror"}),
        ("breast cancer", datasets.load_breast_cancer, {"objective": "binary:logistic"}),
        ("digits", datasets.load_digits, {"objective": "multi:softprob", "num_class": 10}),
    ]
    return [(Dataset(name, *load(return_X_y=True)), params) for name, load, params in tasks]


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
    except (veriboost.core.XGBoostError, UserWarning) as error:
        raise InputError(str(error)) from error
    standard = _train_oracle(job)
    _, xgboost_seconds = _timed(xgboost, job.data, {**job.params, "nthread": threads}, job.rounds)
    small = _cut_down(job)
    try:
        reference = train_reference(small.data, small.params, small.rounds, oracle.DIALECT)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The reference refuses this job: {error}") from error
    small_standard = _train_oracle(small)
    return Verification(
        job,
        oracle.hold_to_xgboost(engine, standard, job.data, job.params),
        engine_seconds,
        xgboost_seconds,
        small,
        oracle.hold_to_xgboost(reference, small_standard, small.data, small.params),
        {"engine": (engine, standard), "reference": (reference, small_standard)},
    )


def _train_oracle(job: Job) -> xgboost.Booster:
    try:
        return oracle.train(job.data, job.params, job.rounds)
    except ValueError as error:  # below its first line is a C++ stack trace
        raise InputError(f"xgboost refuses this job: {str(error).splitlines()[0]}") from error


def _timed(
    library: ModuleType, data: Dataset, params: dict[str, Any], rounds: int
) -> tuple[Any, float]:
    start = time.perf_counter()
    booster = library.train(params, data.dmatrix(library), rounds)
    return booster, time.perf_counter() - start


def _cut_down(job: Job) -> Job:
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
