"""Results go to standard output or files, and progress to standard error if it is a terminal."""

from __future__ import annotations

import argparse
import json
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..document import Table
from ..errors import InputError
from ..report import Report
from .options import input_files, is_stream

if TYPE_CHECKING:
    from ..html.page import Origin


def print_table(
    header: Sequence[str], rows: list[list[str]], numeric: Collection[int] = ()
) -> None:
    print(Table(header, rows, numeric))


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the steps done and the steps in all."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def deliver(report: Report, options: argparse.Namespace, page: Callable[[Origin], str]) -> int:
    """Write a report where the options ask, print it, and return its exit code."""
    try:  # The files come first, as `head` may close the pipe.
        write_json(options.json, report.to_dict())
        write_page(options, page)
    finally:
        print(report)
    return report.exit_code


def write_page(options: argparse.Namespace, page: Callable[[Origin], str]) -> None:
    if options.html is not None:
        from ..html.page import Origin, Source

        sources = [Source.of_file(*named) for named in input_files(options).items()]
        write_file(options.html, page(Origin(options.command_line, sources)))


def write_json(path: Path | None, content: dict[str, Any]) -> None:
    if path is not None:
        write_file(path, json.dumps(content, indent=2) + "\n")


def write_file(path: Path, text: str) -> None:
    """Write all of the text or none of it."""
    try:
        if is_stream(path):
            path.write_text(text, encoding="utf-8")
        else:
            _replace(Path(os.path.realpath(path)), text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".veriboost-{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
