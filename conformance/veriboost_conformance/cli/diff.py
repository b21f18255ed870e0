"""Find the first node at which two models part and, given their data, say why."""

import argparse
from pathlib import Path

from ..errors import InputError
from . import options as shared
from .output import deliver, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("first", metavar="MODEL", help="a saved model: xgboost's JSON or UBJSON")
    parser.add_argument("second", metavar="MODEL", help="the model to compare it with")
    shared.add_data_options(parser, required=False)
    shared.add_param_options(parser)
    shared.add_report_options(parser)


def run(options: argparse.Namespace) -> int:
    from ..comparing import compare
    from ..models import read_model

    shared.require_data_for_columns(options)
    first, second = read_model(Path(options.first)), read_model(Path(options.second))
    params = shared.read_params(options)
    if options.data is None:
        if params is not None or options.dialect is not None:
            raise InputError("Parameters serve to explain a difference, which needs DATA too.")
        return deliver(compare(first, second), options)

    from .datafiles import load_dataset

    data = load_dataset(options, first)
    with progress_bar("Comparing") as advance:
        keywords = {"dialect": options.dialect, "progress": advance, **data.extras}
        report = compare(first, second, data.features, data.labels, params, **keywords)
    return deliver(report, options)
