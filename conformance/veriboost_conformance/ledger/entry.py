"""One entry of the ledger, and the helpers that keep its examples short."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from veriboost_reference.inputs.installed import release_of

Example = Callable[[Any], Any]  # of a module with xgboost's API

ERROR = "an error"


@dataclass(frozen=True)
class Entry:
    """One case in which xgboost is wrong. The example's name and docstring say what and why.

    The example returns `gives` from the release `since` until the release `fixed_in`, and `right`
    in the others. veriboost follows a "quirk", since it shapes a model trained from valid input.
    It does not follow a "defect".
    """

    kind: str
    example: Example
    gives: Any
    right: Any
    since: str | None = None
    fixed_in: str | None = None

    def affects(self, dialect: str) -> bool:
        """Say whether the release of this dialect has the fault."""
        is_fixed = self.fixed_in is not None and release_of(dialect) >= release_of(self.fixed_in)
        return release_of(dialect) >= release_of(self.since or dialect) and not is_fixed

    def run(self, library: Any) -> Any:
        """Return the example's result to four decimals, or ERROR if the library refuses it."""
        try:
            result = np.asarray(self.example(library))
        except ValueError:
            return ERROR
        return (result.astype(float).round(4) if result.dtype.kind == "f" else result).tolist()


ENTRIES: dict[str, Entry] = {}


def entry(kind: str, **fields: Any) -> Callable[[Example], Example]:
    """Enter the decorated example in the ledger, under its own name."""

    def decorate(example: Example) -> Example:
        ENTRIES[example.__name__] = Entry(kind, example, **fields)
        return example

    return decorate


PLAIN = {"eta": 1, "reg_lambda": 0, "base_score": 0, "nthread": 1}


def matrix(xgb: Any, x: Any, y: Any = None, **keywords: Any) -> Any:
    """Make a DMatrix. A flat list is one column."""
    return xgb.DMatrix(np.array(x, float).reshape(len(x), -1), y, **keywords)


def fit(xgb: Any, x: Any, y: Any, weight: Any = None, rounds: int = 1, **params: Any) -> Any:
    """Train under PLAIN. A parameter set to None takes xgboost's default."""
    stated = {name: value for name, value in (PLAIN | params).items() if value is not None}
    return xgb.train(stated, matrix(xgb, x, y, weight=weight), rounds)


def update(xgb: Any, model: Any, x: Any, y: Any, **params: Any) -> Any:
    """Refresh all the rounds of a model under PLAIN."""
    stated = PLAIN | {"process_type": "update", "updater": "refresh"} | params
    return xgb.train(stated, matrix(xgb, x, y), model.num_boosted_rounds(), xgb_model=model)


def click_bias(xgb: Any, rows: Any, **keywords: Any) -> tuple[Any, float]:
    """Train one round of an unbiased ranking, and return it with the second position's `ti+`."""
    params = {"objective": "rank:pairwise", "lambdarank_unbiased": True, "lambdarank_bias_norm": 0}
    model = xgb.train(params | {"lambdarank_score_normalization": False}, rows, 1, **keywords)
    return model, json.loads(model.save_raw("json"))["learner"]["objective"]["ti+"][1]


def first_tree(model: Any) -> dict[str, Any]:
    """Return the first tree as the model file has it."""
    return json.loads(model.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][0]


def intercept(model: Any) -> float:
    """Return the `base_score` that the model file has."""
    stored = json.loads(model.save_raw("json"))["learner"]["learner_model_param"]["base_score"]
    return float(stored.strip("[]"))


def score(xgb: Any, rows: Any, **params: Any) -> float:
    """Train for one round, and return the metric on the same rows."""
    scores: dict[str, dict[str, list[float]]] = {}
    xgb.train(params, rows, 1, evals=[(rows, "rows")], evals_result=scores, verbose_eval=False)
    ((value,),) = scores["rows"].values()
    return value
