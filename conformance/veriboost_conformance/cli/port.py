"""Check that a converted model predicts what the original does."""

import argparse
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..document import counted
from ..errors import InputError
from . import options as shared
from .output import deliver, progress_bar, write_file

if TYPE_CHECKING:
    from ..porting.check import PortCheck


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="the original: xgboost's JSON or UBJSON")
    shared.add_table_options(parser, "further rows to check, such as real ones", required=False)
    one_of = parser.add_mutually_exclusive_group(required=True).add_argument
    one_of("--onnx", metavar="FILE", help="run this converted model with onnxruntime")
    one_of(
        "--write-rows",
        metavar="FILE",
        type=shared.output_path,
        help="write rows for a port in any language, as .csv or .parquet",
    )
    one_of("--answers", metavar="FILE", help="judge what the port predicted for those rows")
    add(
        "--output",
        choices=("prediction", "margin"),
        default="prediction",
        help="what the port gives (default prediction)",
    )
    meaning = "how many rounds the port should have (default all)"
    add("--rounds", metavar="N", type=shared.positive_integer, help=meaning)
    add("--missing", metavar="VALUE", type=float, help="a value that stands for a missing one")
    meaning = "leave a column of DATA out; repeats"
    add("--drop", "--target", metavar="COL", action="append", default=[], help=meaning)
    shared.add_report_options(parser)
    shared.add_html_option(parser)
    parser.set_defaults(target=[], categorical=[], base_margin=[], label_bounds=[])
    parser.set_defaults(weight=None, qid=None)


def run(options: argparse.Namespace) -> int:
    from ..html.port import port_page
    from ..porting.onnx import OnnxPort
    from .datafiles.port_files import read_answers, rows_file

    if options.write_rows and (options.json or options.html):
        raise InputError("--write-rows gives no report: ask for one together with --answers.")
    port = None if options.onnx is None else OnnxPort(Path(options.onnx))
    check = _prepared(options)
    table, standard = check.rows.table, check.standard
    if options.write_rows:
        write_file(options.write_rows, rows_file(options.write_rows, table, standard.feature_names))
        print(f"Wrote {counted(len(table), 'row')} to {options.write_rows}.")
        print(
            f"Save each row's id and the port's {counted(standard.n_answers, 'number')} for it. "
            "Then run this command with --answers in place of --write-rows."
        )
        return 0
    if port:
        answers, unchecked = port.answers(table, standard)
        report = check.judge(answers)
        report = replace(report, not_checked=unchecked + report.not_checked)
    else:
        answers = read_answers(options, len(table), standard.feature_names)
        report = check.judge(answers, is_printed=True)
    return deliver(report, options, lambda origin: port_page(report, standard.model, origin))


def _prepared(options: argparse.Namespace) -> "PortCheck":
    from ..models import read_model
    from ..porting.check import prepare
    from .datafiles.loading import load_with_notes

    shared.require_data_for_columns(options)
    model, features = read_model(Path(options.model)), None
    notes: list[str] = []
    if options.data is not None:
        data, notes = load_with_notes(options, model, needs_labels=False)
        features = data.features
    with progress_bar("Building rows"):
        check = prepare(model, options.output, options.rounds, features, options.missing)
    return replace(check, notes=check.notes + notes)
