"""One entry of the ledger, and the helpers that keep its examples short."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

Example = Callable[[Any], Any]  # of a module with xgboost's API
Predicate = Callable[[Any], bool]  # of a property's example

ALL = ("3.2", "3.4", "3.5")
BEFORE_3_5 = ALL[:2]
ERROR = "an error"


@dataclass(frozen=True)
class Entry:
    """The example's docstring is the cause. It returns `gives` in `dialects`, else `right`.

    veriboost follows a "quirk", since it shapes a model trained from valid input. It does not
    follow a "defect". `excuses` says, for a property, which of its examples the entry explains.
    """

    kind: str
    example: Example
    dialects: tuple[str, ...]
    gives: Any
    right: Any
    excuses: Mapping[str, Predicate]

    @property
    def name(self) -> str:
        return self.example.__name__

    def run(self, library: Any) -> Any:
        """Return the example's result to four decimals, or ERROR if the library refuses it."""
        try:
            result = np.asarray(self.example(library))
        except ValueError:
            return ERROR
        return (result.astype(float).round(4) if result.dtype.kind == "f" else result).tolist()


ENTRIES: list[Entry] = []


def entry(
    kind: str,
    dialects: tuple[str, ...],
    gives: Any,
    right: Any,
    excuses: Mapping[str, Predicate] | None = None,
) -> Callable[[Example], Example]:
    def enter(example: Example) -> Example:
        ENTRIES.append(Entry(kind, example, dialects, gives, right, excuses or {}))
        return example

    return enter


PLAIN = {"eta": 1, "reg_lambda": 0, "base_score": 0, "nthread": 1}


def matrix(xgb: Any, x: Any, y: Any = None, **keywords: Any) -> Any:
    """Make a DMatrix. A flat list is one column."""
    return xgb.DMatrix(np.array(x, float).reshape(len(x), -1), y, **keywords)


def fit(xgb: Any, x: Any, y: Any, weight: Any = None, rounds: int = 1, **params: Any) -> Any:
    """Train under PLAIN. A parameter set to None takes xgboost's default."""
    stated = {name: value for name, value in (PLAIN | params).items() if value is not None}
    return xgb.train(stated, matrix(xgb, x, y, weight=weight), rounds)


def first_tree(model: Any) -> dict[str, Any]:
    return json.loads(model.save_raw("json"))["learner"]["gradient_booster"]["model"]["trees"][0]


def intercept(model: Any) -> float:
    stored = json.loads(model.save_raw("json"))["learner"]["learner_model_param"]["base_score"]
    return float(stored.strip("[]"))


def score(xgb: Any, rows: Any, **params: Any) -> float:
    """Train for one round, and return the metric on the same rows."""
    scores: dict[str, dict[str, list[float]]] = {}
    xgb.train(params, rows, 1, evals=[(rows, "rows")], evals_result=scores, verbose_eval=False)
    ((value,),) = scores["rows"].values()
    return value
