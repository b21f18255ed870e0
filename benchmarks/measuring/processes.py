"""Measurements that need a process of their own."""

import ctypes
import multiprocessing
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from ..work.jobs import Job, Run
from ..work.libraries import train

Way = Callable[[str, Run], object]  # from a library and a job to a model

_PRELUDE = """
import numpy as np
import {library} as xgb
X = np.random.default_rng(0).normal(size=(500, 10))
"""
FIT_AND_PREDICT = {
    "XGBRegressor": "xgb.XGBRegressor(n_jobs={n_threads}).fit(X, X[:, 0]).predict(X)",
    "train": (
        "booster = xgb.train(dict(nthread={n_threads}), xgb.DMatrix(X, X[:, 0]), 100)\n"
        "booster.predict(xgb.DMatrix(X))"
    ),
}


class Cost(NamedTuple):
    seconds: float
    megabytes: float


def fit_in_new_process(library: str, n_threads: int, way: str = "XGBRegressor") -> None:
    script = (_PRELUDE + FIT_AND_PREDICT[way]).format(library=library, n_threads=n_threads)
    subprocess.run([sys.executable, "-c", script], check=True)


def cost_in_new_process(
    library: str, job: Job, size: str, n_threads: int, way: Way = train
) -> Cost:
    """Return the time of a job, and how far it lifts a warmed-up process that holds the input."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_cost, library, job, size, n_threads, way).result()


def _cost(library: str, job: Job, size: str, n_threads: int, way: Way) -> Cost:
    way(library, job.at("smoke", n_threads))
    run = job.at(size, n_threads)
    # Otherwise a fit fills what making the table left free, and seems to need less than it does.
    with suppress(AttributeError):
        ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # forget the peak so far
    before, start = peak_megabytes(), time.perf_counter()
    way(library, run)
    return Cost(time.perf_counter() - start, peak_megabytes() - before)


def peak_megabytes() -> float:
    (kilobytes,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
    return int(kilobytes) / 1024


@contextmanager
def one_core_taken() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            yield
        finally:
            rival.kill()
