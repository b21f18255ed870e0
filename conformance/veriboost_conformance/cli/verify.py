"""Train with the reference, the engine and xgboost, and compare the models and the times."""

import argparse
import functools
import sys
from typing import Any

from ..errors import InputError
from ..report import FORMAT_VERSION
from . import options as shared
from .output import progress_bar, write_json, write_page

_DEFAULT_ROUNDS = 100
_OF_ESTIMATORS = ("enable_categorical", "importance_type")  # and they change no model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_training_options(parser, needs_data=False)
    meaning = f"boosting rounds (default {_DEFAULT_ROUNDS})"
    parser.add_argument("--rounds", metavar="N", type=shared.positive_integer, help=meaning)


def run(options: argparse.Namespace) -> int:
    from veriboost.probe import resolve_threads

    from ..html.verification import verification_page
    from ..oracle import DIALECT, VERSION
    from ..verifying import Job, methods_for, results_table

    shared.require_data_for_columns(options)
    params = _training_params(options)
    datasets = _datasets(options, params)
    if {options.dialect, params.pop("dialect", None)} - {None, DIALECT}:
        raise InputError(
            f"The installed xgboost is {VERSION}, "
            f"so only the {DIALECT} dialect can be verified against it."
        )
    threads = resolve_threads(_take_count(params, "nthread", "n_jobs"))
    stated_rounds = _take_count(params, "n_estimators", "num_boost_round")
    rounds = options.rounds or stated_rounds or _DEFAULT_ROUNDS
    jobs = [
        Job(data, {"tree_method": method, **defaults, **params}, rounds)
        for data, defaults in datasets
        for method in methods_for(data, params)
    ]
    results = _verify_all(jobs, threads)

    setting = f"xgboost {VERSION}, dialect {DIALECT}, {rounds} rounds, timed at nthread={threads}"
    common = [k for k, v in jobs[0].params.items() if all(j.params.get(k) == v for j in jobs)]
    listed = ", ".join(f"{name}={jobs[0].params[name]}" for name in common) or "the defaults"
    print(f"{setting}\nParameters: {listed}\n\n{results_table(results)}")
    for result in results:
        for name, side in result.departures.items():
            print(f"\nThe {name} on {result.name}: {side.report}")
    write_page(options, functools.partial(verification_page, results, setting))
    codes = {side.report.exit_code for result in results for side in result.sides.values()}
    heading: dict[str, Any] = {"format_version": FORMAT_VERSION, "ok": codes == {0}}
    heading |= {"xgboost": VERSION, "dialect": DIALECT, "threads": threads}
    write_json(options.json, {**heading, "runs": [result.to_dict() for result in results]})
    return 1 if 1 in codes else max(codes)


def _training_params(options: argparse.Namespace) -> dict[str, Any]:
    """Take a plain dict, a `save_config()` or an estimator's `get_params()`."""
    params = shared.without_config(shared.read_params(options) or {})
    params = {k: v for k, v in params.items() if v is not None and k not in _OF_ESTIMATORS}
    if "early_stopping_rounds" in params:
        raise InputError("verify trains a fixed number of rounds: leave out early_stopping_rounds.")
    if params.get("process_type") == "update":
        raise InputError("verify trains new models: check an update with audit and --xgb-model.")
    if str(params.pop("missing", "nan")).lower() != "nan":
        raise InputError("verify takes no marker for missing values: leave those cells empty.")
    return params


def _datasets(options: argparse.Namespace, params: dict[str, Any]) -> list[tuple[Any, dict]]:
    """Return each data set with the parameters that it gets unless the user says otherwise."""
    from ..verifying import STANDARD_PARAMS, bundled_datasets, usual_params
    from .datafiles.loading import load_dataset

    if options.data is not None:
        data = load_dataset(options)
        return [(data, usual_params(data, params))]
    if "objective" in params:
        raise InputError("Each bundled data set has its own objective: name a data file too.")
    standard = {} if params else STANDARD_PARAMS
    return [(data, objective | standard) for data, objective in bundled_datasets()]


def _take_count(params: dict[str, Any], *names: str) -> int | None:
    """Remove a setting that is no parameter of the model. xgboost writes "all" as 0 or -1."""
    for name, value in [(name, params.pop(name)) for name in names if name in params]:
        if value is not None and not str(value).removeprefix("-").isdecimal():
            raise InputError(f"{name} must be a whole number, not {value!r}.")
        if value is not None and int(value) > 0:
            return int(value)
    return None


def _verify_all(jobs: list, threads: int) -> list:
    from ..verifying import verify

    @functools.cache
    def say_once() -> None:
        print("Compiling the engine's kernels; later runs load them from disk.", file=sys.stderr)

    results: list = []
    with progress_bar("Training") as advance:
        for job in jobs:
            advance(len(results), len(jobs))
            results.append(verify(job, threads, on_compile=say_once))
    return results
