"""Results go to standard output or files, and progress to standard error if it is a terminal."""

import argparse
import json
import os
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..report import Report


def print_table(
    header: Sequence[str], rows: list[list[str]], numeric: Collection[int] = ()
) -> None:
    """Print aligned columns. The cells are plain text: nothing in them is markup."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    for row in (header, ["-" * width for width in widths], *rows):
        cells = (
            cell.rjust(width) if index in numeric else cell.ljust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        print("  ".join(cells).rstrip())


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


def deliver(report: Report, options: argparse.Namespace) -> int:
    """Print a report, write it where the options ask, and return its exit code."""
    print(report)
    write_json(options.json, report.to_dict())
    return report.exit_code


def write_json(path: Path | None, content: dict[str, Any]) -> None:
    if path is not None:
        write_file(path, json.dumps(content, indent=2) + "\n")


def write_file(path: Path, text: str) -> None:
    """Write all of the text or none of it."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device must not be replaced
            path.write_text(text, encoding="utf-8")
        else:
            _replace(path.resolve(), text)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
