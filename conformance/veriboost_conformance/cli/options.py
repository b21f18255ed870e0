"""The options that several commands share."""

import argparse
import json
import os
from pathlib import Path
from typing import Any

from ..dialects import DIALECTS, FOREIGN
from ..errors import InputError

MODEL_HELP = "a saved model: xgboost's JSON or UBJSON, or LightGBM's text"
_INPUT_ROLES = {
    "model": "model",
    "first": "first model",
    "second": "second model",
    "data": "data",
    "onnx": "ONNX file",
    "answers": "answers",
    "eval_set": "held-out data",
    "xgb_model": "earlier model",
    "params": "parameters",
    "implementation": "implementation",
    "expected_failures": "expected failures",
}
_OUTPUTS = ("json", "html", "junit", "write_rows")


def add_training_options(parser: argparse.ArgumentParser, *, needs_data: bool) -> None:
    """Add the options that describe a training, and those for the reports on it."""
    add_data_options(parser, required=needs_data)
    _add_param_options(parser)
    add_report_options(parser)
    add_html_option(parser)


def add_earlier_option(parser: "argparse._ActionsContainer") -> None:
    meaning = "the earlier model that training updated, or went on from"
    parser.add_argument("--xgb-model", metavar="FILE", type=Path, help=meaning)


def add_html_option(parser: argparse.ArgumentParser) -> None:
    meaning = "also write a self-contained HTML report"
    parser.add_argument("--html", metavar="FILE", type=output_path, help=meaning)


def add_table_options(parser: argparse.ArgumentParser, role: str, *, required: bool) -> None:
    """Add DATA, and the options that say how to read its cells."""
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs=None if required else "?",
        help=f"{role}: CSV, Parquet, Feather, a workbook, libsvm, or a folder of parts",
    )
    parser.add_argument("--sheet", metavar="NAME", help="the workbook's sheet, if several fit")
    parser.add_argument(
        "--decimal",
        metavar="MARK",
        choices=(".", ","),
        help="the decimal mark, '.' or ',', if the numbers leave it open",
    )


def add_data_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    add_table_options(parser, "training data", required=required)
    group = parser.add_argument_group("columns of DATA")

    def one(flag: str, meaning: str) -> None:
        group.add_argument(flag, metavar="COL", help=meaning)

    def many(flag: str, meaning: str) -> None:
        group.add_argument(flag, metavar="COL", action="append", default=[], help=meaning)

    many("--target", "the labels; repeat it for several targets")
    many("--drop", "leave a column out; repeats")
    many("--categorical", "read a column as categories, as text columns are; repeats")
    one("--weight", "the rows' weights")
    many("--base-margin", "the margins to start from; repeat it for each output")
    one("--qid", "the query that each row belongs to, for ranking")
    group.add_argument(
        "--label-bounds",
        metavar=("LOWER", "UPPER"),
        nargs=2,
        default=[],
        help="the bounds of each label, for survival:aft",
    )


def _add_param_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training parameters, under xgboost's names")
    group.add_argument(
        "--param",
        metavar="KEY=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="one parameter; repeats, and overrides --params",
    )
    group.add_argument(
        "--params", metavar="FILE", help="a JSON object of parameters, or a booster's save_config()"
    )
    group.add_argument(
        "--dialect",
        choices=(*DIALECTS, *FOREIGN),
        help="the xgboost release whose rules apply, or 'foreign' for another implementation",
    )


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", type=output_path, help="also write a JSON report")


def input_files(options: argparse.Namespace) -> dict[str, Path]:
    """Return the files that a command reads, by what they are to it."""
    named = {role: getattr(options, name, None) for name, role in _INPUT_ROLES.items()}
    return {role: Path(path) for role, path in named.items() if path is not None}


def refuse_overwriting(options: argparse.Namespace) -> None:
    """Refuse to write a report over an input, as the easy slip `--json model.json` would."""
    taken = {path: f"the {role}" for role, path in input_files(options).items()}
    for name in _OUTPUTS:
        if (path := getattr(options, name, None)) is None or is_stream(path):
            continue
        for other, what in taken.items():
            if _lies_at(path, other):
                verb = "become a part of" if other.is_dir() else "overwrite"
                raise InputError(f"--{name.replace('_', '-')} {path} would {verb} {what}.")
        taken[path] = f"the report of --{name}"


def _lies_at(path: Path, other: Path) -> bool:
    """Say whether a path is another or lies in it, even where names ignore letter case."""
    if os.path.exists(path) and os.path.exists(other) and path.samefile(other):
        return True
    return Path(os.path.realpath(path)).is_relative_to(os.path.realpath(other))


def is_stream(path: Path) -> bool:
    """Say whether a path is a pipe or a device, which must not be replaced by a file."""
    return os.path.exists(path) and not os.path.isfile(path)


def named_columns(options: argparse.Namespace) -> list[str]:
    return role_columns(options) + options.drop + options.categorical


def role_columns(options: argparse.Namespace) -> list[str]:
    """Return the columns that training takes as something other than features."""
    single = [name for name in (options.weight, options.qid) if name is not None]
    return options.target + single + options.base_margin + options.label_bounds


def require_data_for_columns(options: argparse.Namespace) -> None:
    if options.data is None and named_columns(options):
        raise InputError(f"Column {named_columns(options)[0]!r} is named, but no data file is.")


def read_params(options: argparse.Namespace) -> dict[str, Any] | None:
    """Return the file's parameters under those of --param, or None if the user stated none."""
    if options.params is None and not options.param:
        return None
    for name, value in options.param:
        if (last := dict(options.param)[name]) is not value and last != value:
            raise InputError(f"The parameter {name} is given twice, as {value} and {last}.")
    in_file = {} if options.params is None else _read_json_object(Path(options.params))
    return _overridden(in_file, dict(options.param))


def without_config(params: dict[str, Any]) -> dict[str, Any]:
    """Replace a `save_config()` among the parameters by the values that it sets."""
    from ..auditing.reading.parameters import PARAMETERS, read_config

    if "learner" not in params:
        return params
    changed = {
        # xgboost reads constraints from text, and refuses the same thing as a list.
        name: json.dumps(value) if name == "interaction_constraints" else value
        for name, value in read_config(params)[0].items()
        if value != PARAMETERS[name][0] and value != "auto"
    }
    plain = {name: value for name, value in params.items() if name not in ("learner", "version")}
    return _overridden(changed, plain)


def _overridden(params: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    from ..auditing.parameter_table import ALIASES

    taken = {ALIASES.get(name, name) for name in overrides}
    return {k: v for k, v in params.items() if ALIASES.get(k, k) not in taken} | overrides


def _read_json_object(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"The parameter file {path} cannot be read: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"The parameter file {path} is not valid JSON: {error}.") from error
    if not isinstance(content, dict):
        raise InputError(f'The parameter file {path} must hold an object, such as {{"eta": 0.1}}.')
    return content


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = (part.strip() for part in text.partition("="))
    if not (name and equals and value):
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form KEY=VALUE")
    try:
        parsed = json.loads(value)
    except ValueError:
        return name, value
    # xgboost reads constraints from text, and refuses the same thing as a list.
    return name, value if name.endswith("_constraints") and isinstance(parsed, list) else parsed


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def output_path(text: str) -> Path:
    """Refuse a place that cannot take a file now, not after a long run."""
    path = Path(text)
    if os.path.isdir(path):
        raise argparse.ArgumentTypeError(f"{path} is a folder")
    if not os.path.isdir(path.parent):
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    if os.path.isfile(path) and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
        raise argparse.ArgumentTypeError(f"{path} is read-only")
    return path
