"""Work out one node's numbers from the training data, or follow one row to its prediction."""

import argparse
from functools import partial

from ..errors import InputError
from . import audit
from .output import deliver


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("what to explain, numbered from 0")
    subject = group.add_mutually_exclusive_group(required=True)
    subject.add_argument("--tree", metavar="T", type=int, help="a node of this tree")
    meaning = "the prediction for this row of DATA; for new rows, leave out --target"
    subject.add_argument("--row", metavar="R", type=int, help=meaning)
    group.add_argument("--node", metavar="N", type=int, help="which node (default 0, the root)")
    audit.add_arguments(parser)


def run(options: argparse.Namespace) -> int:
    if options.node is not None and options.tree is None:
        raise InputError("--node goes with --tree, not with --row.")
    inputs = audit.load_inputs(
        options, needs_labels=options.row is None, resumed_at=options.resumed_at
    )

    from ..explaining.explain import run_explain
    from ..html.reports import explanation_page

    report, details = run_explain(inputs, options.tree, options.node, options.row)
    return deliver(report, options, partial(explanation_page, report, inputs, details))
