"""Find where two models part and, given data, say why and how far their predictions move."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..html.page import Origin
from . import options as shared
from .output import deliver, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="MODEL", help=shared.MODEL_HELP)
    parser.add_argument("second", metavar="MODEL", help="the model to compare it with")
    shared.add_training_options(parser, needs_data=False)
    shared.add_earlier_option(parser)


def run(options: argparse.Namespace) -> int:
    from ..comparing import compare
    from ..comparing.names import with_features_of_both
    from ..models import read_model

    shared.require_data_for_columns(options)
    first, second = read_model(Path(options.first)), read_model(Path(options.second))
    params = shared.read_params(options)
    training: dict[str, Any] = {}
    notes: list[str] = []
    if options.data is not None:
        from .datafiles.loading import load_with_notes

        both = with_features_of_both(first, second)
        data, notes = load_with_notes(options, both, needs_labels=False)
        training = {"X": data.features, "y": data.labels, "params": params, **data.extras}
        training |= {"dialect": options.dialect, "xgb_model": options.xgb_model}
    elif params is not None or options.dialect or options.xgb_model:
        raise InputError("Parameters serve to explain a difference, which needs DATA too.")
    with progress_bar("Comparing") as advance:
        report = compare(first, second, progress=advance, **training)
    report = replace(report, notes=notes + report.notes)

    def page(origin: Origin) -> str:
        from ..comparing.reading import read_first
        from ..html.reports import diff_page

        inputs = read_first(first, second, **training) if training else None
        return diff_page(report, (first, second), inputs, origin)

    return deliver(report, options, page)
