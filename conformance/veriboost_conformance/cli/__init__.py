"""The `veriboost` command.

Each command is a module with `add_arguments(parser)` and `run(options) -> exit code`. It imports
what is heavy inside `run`, so that `--help` is quick.
"""

import argparse
import os
import shlex
import sys
from collections.abc import Sequence
from importlib.metadata import version
from typing import NoReturn

from ..errors import InputError
from . import audit, diff, explain, port, suite, verify
from .options import refuse_overwriting
from .output import plain_streams

__all__ = ["main"]

_COMMANDS = {
    "verify": verify,
    "suite": suite,
    "audit": audit,
    "diff": diff,
    "explain": explain,
    "port": port,
}
_BAD_INPUT = 2
_INTERRUPTED = 130
_PIPE_CLOSED = 141


@plain_streams()
def main(arguments: Sequence[str] | None = None) -> int:
    """Run one command and return its exit code."""
    arguments = sys.argv[1:] if arguments is None else arguments
    options = _parsed(arguments)
    options.command_line = shlex.join(["veriboost", *arguments])
    try:
        refuse_overwriting(options)
        code = _COMMANDS[options.command].run(options)
        sys.stdout.flush()
        return code
    except InputError as error:
        print(f"veriboost: {error}".replace("\n", r"\n"), file=sys.stderr)
        return _BAD_INPUT
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        # Python flushes standard output once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED


def _parsed(arguments: Sequence[str]) -> argparse.Namespace:
    parser = _parser()
    options, rest = parser.parse_known_args(arguments)
    # argparse gives up on an optional DATA at the first option.
    if rest and not rest[0].startswith("-") and getattr(options, "data", "") is None:
        options.data = rest.pop(0)
    if rest:
        parser.error(f"{options.command} does not take {shlex.join(rest)}")
    return options


class _Parser(argparse.ArgumentParser):
    """An argument parser whose errors are one sentence."""

    def error(self, message: str) -> NoReturn:
        self.exit(_BAD_INPUT, f"{self.prog}: {message} (see {self.prog} --help).\n")


def _parser() -> argparse.ArgumentParser:
    # Abbreviations are off: one that works today would break when a later option shares it.
    parser = _Parser(
        prog="veriboost",
        description="XGBoost written twice and held to the real thing, bit for bit.",
        epilog="Exit codes: 0 passed, 1 failed, 2 bad input, 3 inconclusive.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"veriboost {version('veriboost')}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = module.__doc__
        own = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        module.add_arguments(own)
    return parser
