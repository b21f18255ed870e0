"""An adapter for an xgboost in another Python environment, and a pattern for any other process.

XGBOOST_PYTHON=/path/to/python veriboost suite --implementation conformance/releases/adapter.py
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from veriboost_conformance.suite.capabilities import EVERYTHING

# It ends when its input closes, which is when this process does.
_WORKER = subprocess.Popen(
    [os.environ["XGBOOST_PYTHON"], str(Path(__file__).with_name("worker.py"))],
    stdin=subprocess.PIPE,
    stdout=subprocess.PIPE,
    text=True,
)


def _ask(call: str, **arguments: Any) -> Any:
    """Send the worker one request, and return its answer."""
    assert _WORKER.stdin and _WORKER.stdout
    request = json.dumps({"call": call, **arguments}, default=np.ndarray.tolist)
    print(request, file=_WORKER.stdin, flush=True)
    answer = json.loads(_WORKER.stdout.readline())
    if "error" in answer:
        raise ValueError(answer["error"])
    return answer["result"]


def _columns(features: Any) -> list[dict[str, list]]:
    return [
        {"values": column.cat.codes.tolist(), "categories": column.cat.categories.tolist()}
        if column.dtype == "category"
        else {"values": column.tolist()}
        for _, column in pd.DataFrame(features).items()
    ]


_RELEASE = tuple(int(part) for part in _ask("version").split(".")[:2])

SUPPORTS = set(EVERYTHING) - {"multi:softmax", "sparse"}
if _RELEASE < (1, 6):
    SUPPORTS -= {"categorical", "category_names"}
if _RELEASE < (2, 0):
    SUPPORTS -= {"intercept"}


def train(
    params: dict[str, Any],
    features: Any,
    labels: np.ndarray,
    rounds: int,
    sample_weight: np.ndarray | None = None,
    base_margin: np.ndarray | None = None,
) -> str:
    """Train in the worker, and return the model as JSON text."""
    table = {"columns": _columns(features), "label": labels, "weight": sample_weight}
    return _ask("train", params=params, rounds=rounds, base_margin=base_margin, **table)


def predict(model: str, features: Any) -> list:
    """Predict in the worker."""
    return _ask("predict", model=model, columns=_columns(features))
