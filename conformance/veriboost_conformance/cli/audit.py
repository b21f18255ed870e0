"""Check that a model follows from its training data, or find the first node that does not."""

import argparse
from pathlib import Path

from . import options as shared
from .output import deliver, progress_bar


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a saved model: xgboost's JSON or UBJSON")
    shared.add_data_options(parser, required=True)
    shared.add_param_options(parser)
    shared.add_report_options(parser)


def run(options: argparse.Namespace) -> int:
    from ..auditing import audit
    from ..models import read_model
    from .datafiles import load_dataset

    model = read_model(Path(options.model))
    params = shared.read_params(options)
    data = load_dataset(options, model)
    with progress_bar("Auditing") as advance:
        keywords = {"dialect": options.dialect, "progress": advance, **data.extras}
        report = audit(model, data.features, data.labels, params, **keywords)
    return deliver(report, options)
