"""Run the conformance suite on the reference, the engine and xgboost, or on your implementation."""

import argparse
import os
import sys

from . import options as shared
from .output import has_terminal, print_table, progress_bar, write_file, write_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the options of `veriboost suite`."""
    add = parser.add_argument
    add(
        "--implementation",
        metavar="MODULE",
        help="a module or .py file with xgboost's DMatrix and train, or an adapter",
    )
    add(
        "--profile",
        choices=("quick", "ci", "deep"),
        default="quick",
        help="how many examples to try (default quick)",
    )
    add("--seed", metavar="N", type=int, default=0, help="which examples to try (default 0)")
    add(
        "--only",
        metavar="TEXT",
        action="append",
        default=[],
        help="run the properties that have TEXT in their name; repeats",
    )
    add("--list", action="store_true", help="list the properties and run none")
    add("--expected-failures", metavar="FILE", help="properties that may fail, one name a line")
    add("--junit", metavar="FILE", type=shared.output_path, help="also write JUnit XML")
    shared.add_report_options(parser)


def run(options: argparse.Namespace) -> int:
    """Run the command, and return its exit code."""
    from hypothesis.configuration import set_hypothesis_home_dir

    # It does without its caches, and would otherwise leave a folder wherever the command is run.
    set_hypothesis_home_dir(os.devnull)
    try:
        return _run(options)
    finally:
        set_hypothesis_home_dir(None)


def _run(options: argparse.Namespace) -> int:
    from ..suite import formats
    from ..suite.run import Run, read_expected_failures, select
    from ..suite.runner import run_property

    expected = read_expected_failures(options.expected_failures)
    pairs = select(options.implementation, options.only)
    if options.list:
        properties = {prop.name: prop for prop, _ in pairs}.values()
        rows = [[prop.name, prop.concept, ", ".join(sorted(prop.needs))] for prop in properties]
        print_table(["property", "concept", "needs"], rows)
        return 0
    is_whole = options.implementation is None and not options.only
    result = Run(options.profile, options.seed, [], is_whole, expected)
    with progress_bar("Testing") as advance:
        for prop, implementation in pairs:
            advance(len(result.outcomes), len(pairs))
            may_fail = prop.name in expected
            outcome = run_property(prop, implementation, options.profile, options.seed, may_fail)
            result.outcomes.append(outcome)
            if not has_terminal():  # a log shows no bar, and CI may stop a job that is silent
                print(
                    formats.progress_line(outcome, len(result.outcomes), len(pairs)),
                    file=sys.stderr,
                    flush=True,
                )
    print(formats.text(result))
    if options.junit:
        write_file(options.junit, formats.junit(result))
    write_json(options.json, formats.to_dict(result))
    return result.exit_code
