"""Timing contenders in turn, so that a slow minute of the machine falls on all of them."""

import time
from collections.abc import Callable
from typing import Any

_PAUSE = 0.02  # seconds, for the previous contender's threads to stop spinning


class Contender:
    """A piece of work that remembers its best time and its latest result."""

    def __init__(self, work: Callable[[], Any]) -> None:
        self._work = work
        self.seconds = self.cpu_seconds = float("inf")
        self.result: Any = None

    def __call__(self) -> None:
        cpu_start, start = time.process_time(), time.perf_counter()
        self.result = self._work()
        seconds = time.perf_counter() - start
        if seconds < self.seconds:
            self.seconds, self.cpu_seconds = seconds, time.process_time() - cpu_start


def race(benchmark: Any, works: dict[str, Callable[[], Any]], repeats: int) -> dict[str, Contender]:
    """Give the first work to pytest-benchmark, and run the others before each of its rounds."""
    contenders = {name: Contender(work) for name, work in works.items()}
    first, *others = contenders.values()

    def run_others() -> None:
        for contender in others:
            time.sleep(_PAUSE)
            contender()
        time.sleep(_PAUSE)

    benchmark.pedantic(first, setup=run_others, rounds=repeats)
    return contenders
