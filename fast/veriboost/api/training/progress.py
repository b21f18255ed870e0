"""Drawing a `ProgressBar`.

The bar lives here, not in its callback, so that an error or Ctrl-C restores the terminal.
"""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from veriboost.api.booster.evaluation import Score
from veriboost.api.training.callbacks import ProgressBar, TrainingCallback
from veriboost.native.notice import in_notebook

_SECONDS_BETWEEN_DRAWINGS = 0.2


@contextmanager
def showing_progress(
    callbacks: Sequence[TrainingCallback], n_rounds: int
) -> Iterator[Callable[[list[Score]], None]]:
    """Yield the function to call with each round's scores."""
    if not any(isinstance(callback, ProgressBar) for callback in callbacks):
        yield lambda scores: None
        return
    bar = _make_bar()
    task = bar.add_task("", total=n_rounds)
    with _drawn_in_notebook(bar) if in_notebook() else _drawn_on_terminal(bar) as redraw:

        def advance(scores: list[Score]) -> None:
            bar.update(task, advance=1, description=_last_score(scores))
            redraw()

        yield advance


def _make_bar() -> Any:
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    return progress.Progress(
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        disable=in_notebook() or not console.is_terminal,
        redirect_stdout=False,
    )


@contextmanager
def _drawn_on_terminal(bar: Any) -> Iterator[Callable[[], None]]:
    with bar:
        yield lambda: None  # rich redraws on a thread of its own


@contextmanager
def _drawn_in_notebook(bar: Any) -> Iterator[Callable[[], None]]:
    """Update one output of the cell. rich's own way needs ipywidgets, and is not saved with it."""
    display = import_module("IPython.display").display
    output, drawn_at = display(bar.make_tasks_table(bar.tasks), display_id=True), time.monotonic()

    def redraw(least_wait: float = _SECONDS_BETWEEN_DRAWINGS) -> None:
        nonlocal drawn_at
        if time.monotonic() - drawn_at >= least_wait:
            output.update(bar.make_tasks_table(bar.tasks))
            drawn_at = time.monotonic()

    try:
        yield redraw
    finally:
        redraw(0)


def _last_score(scores: list[Score]) -> str:
    if not scores:
        return ""
    data, metric, value = scores[-1]
    return f"{data}-{metric} {value[0] if isinstance(value, tuple) else value:.5f}"
