"""Check that a model follows from its training data, or find the first node that does not."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from . import options as shared
from .output import deliver, progress_bar

if TYPE_CHECKING:
    from ..auditing.inputs import AuditInputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=shared.MODEL_HELP)
    shared.add_training_options(parser, needs_data=True)
    group = parser.add_argument_group("the course of training")
    shared.add_earlier_option(group)
    group.add_argument(
        "--resumed-at",
        metavar="ROUND",
        type=shared.positive_integer,
        action="append",
        help="training went on from a model file of so many rounds; repeats",
    )
    group.add_argument(
        "--eval-set",
        metavar="FILE",
        help="the held-out rows, with DATA's columns, by which training stopped early",
    )


def run(options: argparse.Namespace) -> int:
    from ..auditing.verdict import run_audit
    from ..html.reports import audit_page

    inputs = load_inputs(options, resumed_at=options.resumed_at, eval_set=options.eval_set)
    with progress_bar("Auditing") as advance:
        report = run_audit(inputs, advance)
    return deliver(report, options, lambda origin: audit_page(report, inputs, origin))


def load_inputs(
    options: argparse.Namespace,
    *,
    needs_labels: bool = True,
    resumed_at: list[int] | None = None,
    eval_set: str | None = None,
) -> "AuditInputs":
    """Read the files that the options name, the data last, so that a mistake is told early."""
    from ..auditing.reading.arguments import read_inputs
    from ..models import read_model
    from .datafiles.loading import load_with_notes

    model, params = read_model(Path(options.model)), shared.read_params(options)
    data, notes = load_with_notes(options, model, needs_labels=needs_labels)
    keywords = {"dialect": options.dialect, "needs_labels": needs_labels, **data.extras}
    keywords |= {"resumed_at": resumed_at, "xgb_model": options.xgb_model}
    if eval_set is not None:
        held, _ = load_with_notes(argparse.Namespace(**vars(options) | {"data": eval_set}), model)
        if held.classes != data.classes:
            raise InputError(f"{eval_set} does not have the same classes as {options.data}.")
        keywords["eval_set"] = held.features, held.labels, held.extras
    inputs = read_inputs(model, data.features, data.labels, params, **keywords)
    return inputs.with_data(notes=notes + inputs.data.notes)
