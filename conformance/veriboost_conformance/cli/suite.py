"""Run the conformance suite on the reference, the engine and xgboost, or on your implementation."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from typing import TYPE_CHECKING

from . import options as shared
from .output import print_table, progress_bar, write_file, write_json

if TYPE_CHECKING:
    from ..suite.run import Run


def add_arguments(parser: argparse.ArgumentParser) -> None:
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
    from hypothesis.configuration import set_hypothesis_home_dir

    # It does without its caches, and would otherwise leave a folder wherever the command is run.
    set_hypothesis_home_dir(os.devnull)
    try:
        return _run(options)
    finally:
        set_hypothesis_home_dir(None)


def _run(options: argparse.Namespace) -> int:
    from ..suite import formats
    from ..suite.run import Run, cases, read_expected_failures, run_cases

    expected = read_expected_failures(options.expected_failures)
    selected = cases(options.implementation, options.only)
    if options.list:
        props = {prop.name: prop for prop, _ in selected}.values()
        rows = [[prop.name, prop.concept, ", ".join(sorted(prop.needs))] for prop in props]
        print_table(["property", "concept", "needs"], rows)
        return 0
    with progress_bar("Testing") as advance:
        outcomes = run_cases(selected, options.profile, options.seed, expected, advance)
    is_whole = options.implementation is None and not options.only
    session = Run(options.profile, options.seed, outcomes, is_whole, expected)
    _print_session(session)
    if options.junit:
        write_file(options.junit, formats.junit(session))
    write_json(options.json, formats.to_dict(session))
    return session.exit_code


def _print_session(session: Run) -> None:
    from ..suite import coverage, formats

    for failure in session.failures:
        print(formats.describe_failure(failure))
    print_table(*formats.concept_table(session))
    print()
    for line in coverage.summary(session.counts) + session.shortfalls:
        print(line)
    for name in session.unexpected_passes:
        print(f"{name} is listed as an expected failure, but passed.")
    statuses = Counter(outcome.status for outcome in session.outcomes)
    totals = ", ".join(f"{count} {status}" for status, count in statuses.items())
    examples = sum(outcome.examples for outcome in session.outcomes)
    print(f"{totals}; {examples:,} examples, profile {session.profile}, seed {session.seed}.")
