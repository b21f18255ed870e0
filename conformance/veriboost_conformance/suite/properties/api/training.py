"""The engine trains as xgboost does, from any matrix and under any way of steering the rounds."""

import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from hypothesis import strategies as st

from .... import oracle
from ....dataset import Dataset
from ...capabilities import CONSTRAINTS
from ...problem import Problem
from ...registry import Budget
from ...strategies.generated import problems
from ...strategies.objectives import OBJECTIVES, RANKING, count_outputs
from .same_answers import NUMBERS, WITH_CATEGORIES, ZERO_WEIGHTS, Scores, same_answers, scores_in

_ANY = st.one_of(*map(problems, [NUMBERS, ZERO_WEIGHTS, WITH_CATEGORIES]))
_RANKING = problems(replace(NUMBERS, objectives=RANKING, sizes=[400]))
_MODES = st.one_of(
    problems(replace(NUMBERS, modes=["dropout"])),
    problems(replace(NUMBERS, modes=["vector_leaves", "gradient_sampling"])),
)
_DENSE = replace(NUMBERS, sparse=[False])
_BINNED = problems(replace(NUMBERS, methods=["hist"], sizes=[150, 3_000]))
_BUDGET = Budget(15, 30, 150)


def halves(data: Dataset) -> tuple[Dataset, Dataset]:
    """Return the even rows and the odd ones."""
    rows = np.arange(data.n_rows)
    return data.take(rows[::2]), data.take(rows[1::2])


def _with_margins(problem: Problem, is_wanted: bool) -> Problem:
    shape = len(problem.rows), count_outputs(problem.params)
    margins = np.random.RandomState(0).randint(-8, 8, shape).squeeze() / 8
    return replace(problem, base_margin=margins if is_wanted else None)


def _train(library: Any, problem: Problem, matrices: list[Any], **keywords: Any) -> dict[str, Any]:
    """Train on the first matrix, and return the model with its scores on all of them."""
    history: dict[str, Any] = {}
    evals = [(matrix, f"set{index}") for index, matrix in enumerate(matrices)]
    keywords |= {"evals": evals, "evals_result": history, "verbose_eval": False}
    booster = library.train(problem.params, matrices[0], problem.rounds, **keywords)
    return {"the model": booster, **scores_in(history)}


@same_answers(
    "continued training",
    st.one_of(_ANY, _RANKING, _MODES),
    _BUDGET,
    source=["booster", "bytes"],
    new_rows=[False, True],
    base_margin=[False, False, True],
    changes=[{}, {"eta": 0.125, "max_depth": 2}],
)
def continued_trainings_agree(library: Any, problem: Problem, choice: dict) -> dict:
    parts = halves(_with_margins(problem, choice["base_margin"]).data)
    first = library.train(problem.params, parts[0].dmatrix(library), 2)
    source = first if choice["source"] == "booster" else first.save_raw()
    matrices = [part.dmatrix(library) for part in (parts[::-1] if choice["new_rows"] else parts)]
    answers = _train(library, problem.with_params(**choice["changes"]), matrices, xgb_model=source)
    return answers | {"the first model afterwards": first}


@same_answers("continued training", _ANY, _BUDGET, eta=[0.125, 1])
def updates_by_hand_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """Predictions between the rounds, on two matrices that are trained on in turn, stay fresh."""
    parts = halves(problem.data)
    matrices = [part.dmatrix(library) for part in parts]
    booster = library.Booster(problem.params, matrices)
    answers: dict[str, Any] = {}
    for round_, matrix in enumerate([matrices[0]] * 3 + matrices[::-1]):
        if round_ == 2:
            booster.set_param({"eta": choice["eta"], "max_depth": 2})
        booster.update(matrix, round_)
        features, latest = parts[1].features, (round_, round_ + 1)
        answers |= {
            f"after round {round_}, the margins": booster.predict(matrices[1], output_margin=True),
            f"after round {round_}, round 0": booster.predict(matrix, iteration_range=(0, 1)),
            f"after round {round_}, that round": booster.predict(matrix, iteration_range=latest),
            f"after round {round_}, all rows in place": booster.inplace_predict(features),
            f"after round {round_}, one row in place": booster.inplace_predict(features[:1]),
        }
    return answers | {"the model": booster}


@same_answers(
    "matrices",
    _ANY,
    _BUDGET,
    changes=[{"max_bin": 5}, {"max_bin": 64}, {"tree_method": "hist"}, {"tree_method": "approx"}],
)
def trainings_that_share_a_matrix_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """What one training prepared in a matrix serves the next only if it suits that one too."""
    matrix = problem.data.dmatrix(library)
    first = library.train(problem.params, matrix, 2)
    changed = library.train(problem.params | choice["changes"], matrix, 2)
    matrix.set_label(problem.labels[::-1])
    relabelled = library.train(problem.params, matrix, 2)
    return {"the first model": first, "the changed one": changed, "the relabelled one": relabelled}


@same_answers(
    "early stopping",
    st.one_of(_ANY, _RANKING, _MODES),
    Budget(20, 40, 200),
    patience=[1, 2, 3],
    save_best=[False, True],
    min_delta=[0, 0.01, 0.002],
    watched=[None, "set1"],
    schedule=[None, [1, 0.25] * 10],
    earlier_rounds=[0, 0, 2],
    metrics=[slice(0, 1), slice(0, 2), slice(-1, None), slice(None, None, -2)],
)
def callbacks_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """The watched metric may be one to maximise, and the training may be a continued one."""
    metrics = [m for m in OBJECTIVES[problem.objective].metrics if m not in ("aucpr", "mape")]
    problem = replace(problem, rounds=14).with_params(eval_metric=metrics[choice["metrics"]])
    matrices = [part.dmatrix(library) for part in (*halves(problem.data), problem.data)]
    options = {"save_best": choice["save_best"], "min_delta": choice["min_delta"]}
    callbacks = [
        library.callback.EarlyStopping(
            rounds=choice["patience"], data_name=choice["watched"], **options
        )
    ]
    if choice["schedule"]:
        callbacks.append(library.callback.LearningRateScheduler(choice["schedule"]))
    rounds = choice["earlier_rounds"]
    earlier = library.train(problem.params, matrices[0], rounds) if rounds else None
    answers = _train(library, problem, matrices, callbacks=callbacks, xgb_model=earlier)
    booster = answers["the model"]
    return answers | {"best round": booster.best_iteration, "best": Scores([booster.best_score])}


@same_answers(
    "custom functions", _ANY | _MODES, _BUDGET, own_objective=[True, False], maximize=[False, True]
)
def custom_objectives_and_metrics_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """They are handed the same numbers, and what they return has the same effect."""
    seen: list[np.ndarray] = []

    def objective(margins: np.ndarray, matrix: Any) -> tuple[np.ndarray, np.ndarray]:
        seen.append(margins.copy())
        labels = matrix.get_label().reshape(-1, *[1] * (margins.ndim - 1))
        shifts = np.arange(margins.shape[1]) if margins.ndim > 1 else 0
        return np.round(8 * (margins - labels + shifts)) / 8, 1 + (margins > 0) + 0.0 * labels

    def metric(predictions: np.ndarray, matrix: Any) -> tuple[str, float]:
        seen.append(predictions.copy())
        return "spread", round(float(predictions.std(dtype=float)) * 1024) / 1024 + matrix.num_row()

    asked = {"custom_metric": metric, "early_stopping_rounds": 2, "maximize": choice["maximize"]}
    matrices = [part.dmatrix(library) for part in halves(problem.data)]
    answers = _train(
        library, problem, matrices, obj=objective if choice["own_objective"] else None, **asked
    )
    return answers | {f"the numbers of call {index}": each for index, each in enumerate(seen)}


def _batches(library: Any, parts: list[Dataset]) -> Any:
    class Batches(library.DataIter):
        """The parts, one at a time."""

        position = 0

        def reset(self) -> None:
            self.position = 0

        def next(self, input_data: Any) -> bool:
            if self.position == len(parts):
                return False
            input_data(**_matrix_arguments(parts[self.position]))
            self.position += 1
            return True

    return Batches()


def _matrix_arguments(data: Dataset) -> dict[str, Any]:
    given = {"weight": data.sample_weight, "base_margin": data.base_margin}
    return {"data": data.features, "label": data.labels, **given}


@same_answers(
    "QuantileDMatrix", _BINNED, Budget(20, 40, 200), batches=[0, 1, 3], base_margin=[False, True]
)
def trainings_on_bins_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """The rows come whole or in batches, and the evaluation set takes the training set's cuts."""
    train, held_out = halves(_with_margins(problem, choice["base_margin"]).data)
    options = {"max_bin": problem.params["max_bin"], "nthread": problem.params["nthread"]}

    def binned(data: Dataset, **keywords: Any) -> Any:
        if not choice["batches"]:
            return library.QuantileDMatrix(**_matrix_arguments(data), **options, **keywords)
        parts = [data.take(rows) for rows in np.array_split(range(data.n_rows), choice["batches"])]
        return library.QuantileDMatrix(_batches(library, parts), **options, **keywords)

    matrix = binned(train)
    starts, cuts = matrix.get_quantile_cut()
    answers = _train(library, problem, [matrix, binned(held_out, ref=matrix)])
    return answers | {"the starts of the cuts": starts, "the cuts": cuts}


def _from_text(library: Any, table: np.ndarray, labels: np.ndarray, form: str) -> Any:
    if form == "csv":
        rows = [",".join(map(str, row)) for row in np.column_stack([labels, np.nan_to_num(table)])]
    else:
        cells = [[f"{j}:{v!s}" for j, v in enumerate(row) if v == v] for row in table]
        rows = [" ".join([str(label), *row]) for label, row in zip(labels, cells, strict=True)]
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table")).write_text("\n".join([*rows, ""]), encoding="utf-8")
        return library.DMatrix(f"{path}?format={form}{'&label_column=0' * (form == 'csv')}")


@same_answers(
    "matrices",
    problems(_DENSE),
    Budget(25, 50, 200),
    source=[
        "marker",
        "frame",
        "nullable frame",
        "csc",
        "float64",
        "libsvm",
        "csv",
        "slice",
        "setters",
    ],
    marker=[-999, 0, 1, -9.9],
)
def trainings_on_any_matrix_agree(library: Any, problem: Problem, choice: dict) -> dict:
    data = _with_margins(problem, True).data
    table, arguments = problem.table, _matrix_arguments(data)
    match choice["source"]:
        case "marker" | "float64" as source:
            wide = table.astype("f8" if source == "float64" else "f4")
            marked = np.nan_to_num(wide, nan=choice["marker"])
            matrix = library.DMatrix(**arguments | {"data": marked}, missing=choice["marker"])
        case "frame":
            matrix = library.DMatrix(
                **arguments | {"data": pd.DataFrame(table)}, missing=choice["marker"]
            )
        case "nullable frame":
            frame = pd.DataFrame(np.round(4 * table)).astype("Int32").assign(flag=table[:, 0] > 0)
            matrix = library.DMatrix(**arguments | {"data": frame.rename(columns=str)})
        case "csc":
            columns = replace(problem, sparse=True).data.features.tocsc()
            matrix = library.DMatrix(**arguments | {"data": columns})
        case "slice":
            matrix = data.dmatrix(library).slice(np.arange(data.n_rows)[::-1][::2])
        case "setters":
            matrix = library.DMatrix(table)
            matrix.set_info(label=data.labels, weight=data.sample_weight)
            matrix.set_base_margin(data.base_margin)
        case form:
            matrix = _from_text(library, table, arguments["label"], form)
    # These sources need not have as many columns as the table.
    problem = problem.with_params(**dict.fromkeys(CONSTRAINTS))
    sizes = matrix.num_row(), matrix.num_col(), matrix.num_nonmissing()
    return _train(library, problem, [matrix]) | {"the sizes": sizes, "labels": matrix.get_label()}


@same_answers("matrices", problems(_DENSE), Budget(6, 10, 50), dtype=["f8", "f4"])
def missing_values_agree(library: Any, problem: Problem, choice: dict) -> dict:
    """A marker stands for the same cells in every container, even if float32 cannot hold it."""
    answers = {}
    for marker in (-9.9, -999, 0):
        table = problem.table.astype(choice["dtype"])
        table.flat[::7] = marker
        containers = {"by row": table, "by column": np.asfortranarray(table)}
        for name, data in (containers | {"as a frame": pd.DataFrame(table)}).items():
            cells = library.DMatrix(data, missing=marker).get_data()
            answers[f"{name}, the rows' starts without {marker}"] = cells.indptr
            answers[f"{name}, the values without {marker}"] = cells.data
    return answers


@same_answers(
    "cross-validation",
    st.one_of(_ANY, _ANY, _RANKING),
    _BUDGET,
    nfold=[3, 2, 4],
    seed=[0, 7],
    shuffle=[True, False],
    stratified=[False, True],
    early_stopping_rounds=[None, 1, 2],
    base_margin=[False, False, True],
)
def cross_validations_agree(library: Any, problem: Problem, choice: dict) -> dict:
    options = dict(choice)
    problem = _with_margins(problem, options.pop("base_margin"))
    options["stratified"] &= problem.objective.startswith("multi:")
    if problem.qid is not None and oracle.is_before("3.5"):  # its folds lose their weights
        problem = replace(problem, sample_weight=None)
    table = library.cv(problem.params, problem.data.dmatrix(library), 10, **options)
    return {name: Scores(table[name]) for name in table}
