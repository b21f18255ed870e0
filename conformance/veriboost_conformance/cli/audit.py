"""Check that a model follows from its training data, or find the first node that does not."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import TYPE_CHECKING

from . import options as shared
from .output import deliver, progress_bar

if TYPE_CHECKING:
    from ..auditing.inputs.case import Case


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=shared.MODEL_HELP)
    shared.add_data_options(parser, required=True)
    shared.add_param_options(parser)
    shared.add_report_options(parser)
    shared.add_page_option(parser)


def run(options: argparse.Namespace) -> int:
    case = read_case(options)

    from ..auditing.audit import audit_case
    from ..html.reports import audit_page

    with progress_bar("Auditing") as advance:
        report = audit_case(case, advance)
    return deliver(report, options, lambda origin: audit_page(report, case, origin))


def read_case(options: argparse.Namespace) -> Case:
    """Read the quick files first, so that a mistake in one is told at once."""
    from ..models import read_model

    model = read_model(Path(options.model))
    params = shared.read_params(options)

    from ..auditing.inputs.case import open_case
    from .datafiles import load_dataset, notes_on

    data = load_dataset(options, model)
    keywords = {"dialect": options.dialect, **data.extras}
    case = open_case(model, data.features, data.labels, params, **keywords)
    return case.with_data(notes=notes_on(data) + case.data.notes)
