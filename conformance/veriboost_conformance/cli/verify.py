"""Train with the reference, the engine and xgboost, and compare the models and the times."""

from __future__ import annotations

import argparse
import functools
import sys
from typing import TYPE_CHECKING, Any

from ..document import Table
from ..errors import InputError
from ..report import FORMAT_VERSION
from . import options as shared
from .output import progress_bar, write_json, write_page

if TYPE_CHECKING:
    from ..dataset import Dataset
    from ..verifying import Job, Verification

_DEFAULT_ROUNDS = 100
_OF_ESTIMATORS = ("enable_categorical", "importance_type")  # and they change no model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_data_options(parser, required=False)
    shared.add_param_options(parser)
    parser.add_argument(
        "--rounds",
        metavar="N",
        type=shared.positive_integer,
        help=f"boosting rounds (default {_DEFAULT_ROUNDS})",
    )
    shared.add_report_options(parser)
    shared.add_page_option(parser)


def run(options: argparse.Namespace) -> int:
    shared.require_data_for_columns(options)
    params = _training_params(options)
    datasets = _datasets(options, params)

    from veriboost.probe import resolve_threads

    from .. import oracle
    from ..html.verification import verification_page
    from ..verifying import METHODS, Job

    if {options.dialect, params.pop("dialect", None)} - {None, oracle.DIALECT}:
        raise InputError(
            f"The installed xgboost is {oracle.VERSION}, "
            f"so only the {oracle.DIALECT} dialect can be verified against it."
        )
    threads = resolve_threads(_take_count(params, "nthread", "n_jobs"))
    stated_rounds = _take_count(params, "n_estimators", "num_boost_round")
    rounds = options.rounds or stated_rounds or _DEFAULT_ROUNDS
    jobs = [
        Job(data, {"tree_method": method, **defaults, **params}, rounds)
        for data, defaults in datasets
        for method in ([params["tree_method"]] if "tree_method" in params else METHODS)
        if method != "exact" or "tree_method" in params or not _beyond_exact(data, params)
    ]
    results = _verify_all(jobs, threads)

    setting = (
        f"xgboost {oracle.VERSION}, dialect {oracle.DIALECT}, "
        f"{rounds} rounds, timed at nthread={threads}"
    )
    print(setting)
    _print_results(results)
    write_page(options, functools.partial(verification_page, results, _table(results), setting))
    codes = {report.exit_code for result in results for report in (result.engine, result.reference)}
    write_json(
        options.json,
        {
            "format_version": FORMAT_VERSION,
            "ok": codes == {0},
            "xgboost": oracle.VERSION,
            "dialect": oracle.DIALECT,
            "threads": threads,
            "runs": [result.to_dict() for result in results],
        },
    )
    return 1 if 1 in codes else max(codes)


def _training_params(options: argparse.Namespace) -> dict[str, Any]:
    """Take a plain dict, a `save_config()` or an estimator's `get_params()`."""
    params = shared.without_config(shared.read_params(options) or {})
    params = {k: v for k, v in params.items() if v is not None and k not in _OF_ESTIMATORS}
    if "early_stopping_rounds" in params:
        raise InputError("verify trains a fixed number of rounds: leave out early_stopping_rounds.")
    if str(params.pop("missing", "nan")).lower() != "nan":
        raise InputError("verify takes no marker for missing values: leave those cells empty.")
    return params


def _datasets(
    options: argparse.Namespace, params: dict[str, Any]
) -> list[tuple[Dataset, dict[str, Any]]]:
    """Return each data set with the parameters that it gets unless the user says otherwise."""
    if options.data is None:
        from ..verifying import STANDARD_PARAMS, bundled_datasets

        if "objective" in params:
            raise InputError("Each bundled data set has its own objective: name a data file too.")
        standard = {} if params else STANDARD_PARAMS
        return [(data, objective | standard) for data, objective in bundled_datasets()]

    from .datafiles import load_dataset

    data = load_dataset(options)
    objective = str(params.get("objective") or _usual_objective(data))
    defaults: dict[str, Any] = {"objective": objective}
    if objective.startswith("multi:") and data.labels is not None and "num_class" not in params:
        defaults["num_class"] = _class_count(data)
    return [(data, defaults)]


def _usual_objective(data: Dataset) -> str:
    if data.classes:
        return "binary:logistic" if len(data.classes) <= 2 else "multi:softprob"
    if data.label_bounds:
        return "survival:aft"
    return "reg:squarederror" if data.qid is None else "rank:ndcg"


def _class_count(data: Dataset) -> int:
    assert data.labels is not None
    largest = data.labels.max()
    if not 0 <= largest < data.n_rows:
        raise InputError(f"Classes are numbered from 0, but the largest label is {largest:g}.")
    return int(largest) + 1


def _take_count(params: dict[str, Any], *names: str) -> int | None:
    """Remove a setting that is no parameter of the model. xgboost writes "all" as 0 or -1."""
    for name, value in [(name, params.pop(name)) for name in names if name in params]:
        if value is not None and not str(value).removeprefix("-").isdecimal():
            raise InputError(f"{name} must be a whole number, not {value!r}.")
        if value is not None and int(value) > 0:
            return int(value)
    return None


def _beyond_exact(data: Dataset, params: dict[str, Any]) -> bool:
    """Say whether the job asks for something that xgboost's exact method lacks."""
    return (
        bool(data.categorical_columns)
        or params.get("colsample_bynode", 1) != 1
        or params.get("max_depth") == 0
    )


def _verify_all(jobs: list[Job], threads: int) -> list[Verification]:
    from ..verifying import verify

    @functools.cache
    def say_once() -> None:
        print("Compiling the engine's kernels; later runs load them from disk.", file=sys.stderr)

    results: list[Verification] = []
    with progress_bar("Training") as advance:
        for job in jobs:
            advance(len(results), len(jobs))
            results.append(verify(job, threads, on_compile=say_once))
    return results


def _print_results(results: list[Verification]) -> None:
    every = [result.job.params for result in results]
    common = [f"{k}={v}" for k, v in every[0].items() if all(p.get(k) == v for p in every)]
    print(f"Parameters: {', '.join(common) or 'the defaults'}\n")
    print(_table(results))
    for result in results:
        for name, report in (("engine", result.engine), ("reference", result.reference)):
            if report.verdict != "identical":
                job = result.job
                print(f"\nThe {name} on {job.data.name} by {job.params['tree_method']}: {report}")


def _table(results: list[Verification]) -> Table:
    header = ["data", "method", "engine", "nodes", "time", "xgboost", "ratio"]
    header += ["reference", "nodes", "rows x rounds"]
    return Table(header, [_row(result) for result in results], numeric={3, 4, 5, 6, 8, 9})


def _row(result: Verification) -> list[str]:
    return [
        result.job.data.name,
        result.job.params["tree_method"],
        result.engine.verdict,
        f"{result.engine.nodes:,}",
        f"{result.engine_seconds:.3f} s",
        f"{result.xgboost_seconds:.3f} s",
        f"{result.xgboost_seconds / result.engine_seconds:.1f}x",
        result.reference.verdict,
        f"{result.reference.nodes:,}",
        f"{result.reference_job.data.n_rows} x {result.reference_job.rounds}",
    ]
