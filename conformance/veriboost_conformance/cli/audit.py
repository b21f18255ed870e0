"""Check that a model follows from its training data, or find the first node that does not."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as shared
from .output import deliver, progress_bar

if TYPE_CHECKING:
    from ..auditing.inputs.audit_inputs import AuditInputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=shared.MODEL_HELP)
    shared.add_data_options(parser, required=True)
    shared.add_param_options(parser)
    shared.add_report_options(parser)
    shared.add_page_option(parser)


def run(options: argparse.Namespace) -> int:
    inputs = load_inputs(options)

    from ..auditing.audit import run_audit
    from ..html.reports import audit_page

    with progress_bar("Auditing") as advance:
        report = run_audit(inputs, advance)
    return deliver(report, options, lambda origin: audit_page(report, inputs, origin))


def load_inputs(options: argparse.Namespace) -> AuditInputs:
    """Read the quick files first, so that a mistake in one is told at once."""
    from ..models import read_model

    model = read_model(Path(options.model))
    params = shared.read_params(options)

    from ..auditing.inputs.audit_inputs import read_inputs
    from .datafiles import load_dataset, notes_on

    data = load_dataset(options, model)
    keywords = {"dialect": options.dialect, **data.extras}
    inputs = read_inputs(model, data.features, data.labels, params, **keywords)
    return inputs.with_data(notes=notes_on(data) + inputs.data.notes)
