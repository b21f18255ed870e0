"""Results go to standard output or files, and progress to standard error if it is a terminal."""

import argparse
import json
import re
import sys
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, TextIO, cast

from ..document import Table
from ..errors import InputError
from ..html.page import Origin, Source
from ..report import Report
from .options import input_files, is_stream

# All but the line end, and with those that reverse the direction of text.
_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Spell out the characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


class _PlainStream:
    """A stream that takes any text, whatever its encoding, and passes on no control character."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        encoding = self.stream.encoding or "utf-8"
        self.stream.write(printable(text).encode(encoding, "backslashreplace").decode(encoding))
        return len(text)

    def isatty(self) -> bool:
        return False  # so that no library tries to draw on it

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)


@contextmanager
def plain_streams() -> Iterator[None]:
    """Pass all that a command prints through `printable`, since names come from files."""
    out, errors = (cast(TextIO, _PlainStream(stream)) for stream in (sys.stdout, sys.stderr))
    with redirect_stdout(out), redirect_stderr(errors):
        yield


def print_table(
    header: Sequence[str], rows: list[list[str]], numeric: Collection[int] = ()
) -> None:
    print(Table(header, rows, numeric))


def _standard_error() -> Any:
    return getattr(sys.stderr, "stream", sys.stderr)


def has_terminal() -> bool:
    """Say whether progress goes to a terminal."""
    return _standard_error().isatty()


@contextmanager
def progress_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a function to call with the steps done and the steps in all."""
    if not has_terminal():
        yield lambda done, total: None
        return
    from rich.console import Console
    from rich.progress import Progress

    bar = Progress(console=Console(file=_standard_error()), transient=True, redirect_stdout=False)
    # The bar puts a stream of its own in the place of standard error.
    with bar, redirect_stderr(cast(TextIO, _PlainStream(sys.stderr))):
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
        from .datafiles.tables import parts

        sources = [
            Source.of_file(role, file)
            for role, path in input_files(options).items()
            for file in (parts(path) if path.is_dir() else [path])
        ]
        write_file(options.html, page(Origin(options.command_line, sources)))


def write_json(path: Path | None, content: dict[str, Any]) -> None:
    if path is not None:
        write_file(path, json.dumps(content, indent=2) + "\n")


def write_file(path: Path, content: str | bytes) -> None:
    """Write all of the content or none of it."""
    from veriboost.probe import XGBoostError, write_atomically

    if isinstance(content, str):
        content = (printable(content) if is_stream(path) else content).encode(
            errors="backslashreplace"
        )
    try:
        if is_stream(path):
            path.write_bytes(content)
        else:
            write_atomically(path.absolute(), content)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror}.") from error
    except XGBoostError as error:
        raise InputError(str(error)) from error
