"""The process that runs one xgboost release, in its own environment, and answers `adapter.py`.

Requests and answers are JSON, one a line. Nothing of veriboost is installed here.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import xgboost


def matrix(columns: list[dict], **keywords: list) -> xgboost.DMatrix:
    if not any("categories" in column for column in columns):
        table = np.array([column["values"] for column in columns], np.float32).T
        return xgboost.DMatrix(table.copy(), **keywords)
    frame = pd.DataFrame({f"f{j}": series(column) for j, column in enumerate(columns)})
    return xgboost.DMatrix(frame, enable_categorical=True, **keywords)


def series(column: dict) -> object:
    if "categories" in column:
        return pd.Categorical.from_codes(column["values"], column["categories"])
    return np.array(column["values"], np.float32)


# Old releases write JSON only to a file.
def train(file: Path, params: dict, columns: list[dict], rounds: int, **keywords: list) -> str:
    booster = xgboost.train({**params, "nthread": 1}, matrix(columns, **keywords), rounds)
    booster.save_model(str(file))
    return file.read_text()


def predict(file: Path, model: str, columns: list[dict]) -> list:
    file.write_text(model)
    return xgboost.Booster({"nthread": 1}, model_file=str(file)).predict(matrix(columns)).tolist()


def main() -> None:
    xgboost.set_config(verbosity=0)  # some releases log to standard output
    calls = {"train": train, "predict": predict, "version": lambda _: xgboost.__version__}
    with tempfile.TemporaryDirectory() as folder:
        for line in sys.stdin:
            request = json.loads(line)
            try:
                answer = {"result": calls[request.pop("call")](Path(folder, "m.json"), **request)}
            except ValueError as error:
                answer = {"error": str(error).splitlines()[0]}
            print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
