"""An ONNX file as a port."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from .links import Sigmoid
from .standard import Standard

_INPUT_TYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64}


class OnnxPort:
    """A graph that takes one table, or one column for each feature."""

    def __init__(self, path: Path) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # a check sends nothing anywhere
        try:
            import onnxruntime
        except ImportError:
            raise InputError('--onnx needs onnxruntime: pip install "veriboost[onnx]".') from None
        if not path.is_file():
            raise InputError(f"There is no ONNX file {path}.")
        self.path, options = path, onnxruntime.SessionOptions()
        options.log_severity_level = 4  # it would print each error as well as raise it
        with self._running():
            self.session = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])

    def answers(self, table: np.ndarray, standard: Standard) -> tuple[np.ndarray, list[str]]:
        """Return the output that stands for the prediction, and what that leaves unchecked."""
        outputs = self.session.get_outputs()
        # A classifier has labels and scores.
        fitting = [o for o in outputs if _has_labels(o.type) == standard.link.gives_classes]
        name = (fitting or outputs)[0].name
        unchecked = [f"The graph's output {o.name!r}." for o in outputs if o.name != name]
        size = next((s for each in self.session.get_inputs() for s in each.shape[:1]), None)
        size = size if isinstance(size, int) and size > 0 else len(table)
        # A graph for a fixed number of rows gets the first ones again at the end.
        padded = np.resize(table, (-(-len(table) // size), size, table.shape[1]))
        with self._running():
            parts = [self.session.run([name], self._feed(rows, standard))[0] for rows in padded]
            answers = np.concatenate([_as_array(part) for part in parts])
        answers = answers[: len(table)] if len(answers) == len(padded) * size else answers
        is_binary = standard.n_answers == 1 and standard.model.objective.startswith("binary:")
        if answers.shape[1:] == (2,) and (is_binary or type(standard.link) is Sigmoid):
            return answers[:, 1], [f"The first column of {name!r}, for class 0.", *unchecked]
        return answers, unchecked

    def _feed(self, rows: np.ndarray, standard: Standard) -> dict[str, np.ndarray]:
        inputs, names = self.session.get_inputs(), standard.feature_names
        for each in inputs:
            if each.type not in _INPUT_TYPES:
                raise InputError(
                    f"The input {each.name!r} of {self.path} is a {each.type}, not float."
                )
        if len(inputs) == 1:
            return {inputs[0].name: rows.astype(_INPUT_TYPES[inputs[0].type])}
        if sorted(each.name for each in inputs) != sorted(names):
            raise InputError(f"{self.path} must have one input, or one named after each feature.")
        return {
            each.name: rows[:, names.index(each.name)]
            .astype(_INPUT_TYPES[each.type])
            .reshape([-1, 1][: len(each.shape) or 2])
            for each in inputs
        }

    @contextmanager
    def _running(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except Exception as error:  # onnxruntime's errors have no base class of their own
            reason = " ".join(str(error).split())[:300].rstrip(".")
            raise InputError(f"onnxruntime cannot run {self.path}: {reason}.") from error


def _has_labels(onnx_type: str) -> bool:
    return not any(name in onnx_type for name in ("float", "double"))


def _as_array(output: Any) -> np.ndarray:
    """A ZipMap node turns each row of scores into a dict by class."""
    return np.array([list(row.values()) for row in output] if isinstance(output, list) else output)
