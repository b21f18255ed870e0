"""The options that several commands share."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..errors import InputError

DIALECTS = ("3.2", "3.4", "3.5")


def add_data_options(parser: argparse.ArgumentParser, *, required: bool) -> None:
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs=None if required else "?",
        help="training data: a .csv, .tsv, .parquet or .libsvm file",
    )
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


def add_param_options(parser: argparse.ArgumentParser) -> None:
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
    group.add_argument("--dialect", choices=DIALECTS, help="the xgboost release whose rules apply")


def add_report_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", metavar="FILE", type=output_path, help="also write a JSON report")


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
    return _overridden(
        {} if options.params is None else _read_json_object(Path(options.params)),
        dict(options.param),
    )


def without_config(params: dict[str, Any]) -> dict[str, Any]:
    """Replace a `save_config()` among the parameters by the values that it sets."""
    from ..auditing.inputs.parameters import _from_config
    from ..auditing.inputs.vocabulary import PARAMETERS

    if "learner" not in params:
        return params
    changed = {
        # xgboost reads constraints from text, and refuses the same thing as a list.
        name: json.dumps(value) if name == "interaction_constraints" else value
        for name, value in _from_config(params)[0].items()
        if value != PARAMETERS[name][0] and value != "auto"
    }
    plain = {name: value for name, value in params.items() if name not in ("learner", "version")}
    return _overridden(changed, plain)


def _overridden(params: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    from ..auditing.inputs.vocabulary import ALIASES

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
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{path} is a folder")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"there is no folder {path.parent}")
    return path
