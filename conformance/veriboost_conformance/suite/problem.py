"""One training job, in a form that prints as the code that builds it."""

from __future__ import annotations

import textwrap
from dataclasses import dataclass, field, fields, replace
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse

from ..dataset import Dataset


@dataclass(frozen=True, repr=False)
class Problem:
    """The data, the parameters and the number of rounds of one training.

    `rows` is a table of float32 values, NaN where missing. Categories are held as codes.
    """

    rows: Any
    labels: Any
    params: dict[str, Any]
    rounds: int = 1
    sample_weight: Any = None
    base_margin: Any = None
    qid: Any = None
    label_bounds: Any = None  # each row's (lower, upper), in place of labels
    feature_weights: Any = None
    categorical: tuple[int, ...] = ()  # these columns are handed over as a data frame's categories
    sparse: bool = False  # hand the rows over as a CSR matrix
    earlier: Problem | None = None  # the job whose model this one updates, or goes on from
    recipe: str | None = field(default=None, compare=False)  # a call to print in place of the rows

    def __repr__(self) -> str:
        if self.recipe:
            return self.recipe
        stated = (f.name for f in fields(self) if getattr(self, f.name) != f.default)
        lines = "".join(f"{name}={getattr(self, name)!r},\n" for name in stated)
        return f"Problem(\n{textwrap.indent(lines, '    ')})"

    @property
    def table(self) -> np.ndarray:
        """The rows as an array."""
        return np.array(self.rows, np.float32)

    @property
    def data(self) -> Dataset:
        """Everything but the parameters, in the form that the rest of the harness takes."""
        return Dataset(
            "the example",
            self.features(self.table),
            _floats(self.labels),
            sample_weight=_floats(self.sample_weight),
            base_margin=_floats(self.base_margin),
            qid=None if self.qid is None else np.array(self.qid),
            label_bounds=self.label_bounds
            and tuple(np.array(self.label_bounds, np.float32).T.copy()),
            feature_weights=_floats(self.feature_weights),
        )

    @property
    def objective(self) -> str:
        """The objective that the parameters name, or else the default one."""
        return self.params.get("objective", "reg:squarederror")

    @property
    def updates(self) -> bool:
        """Whether the job changes the earlier model's trees, and grows none."""
        return self.params.get("process_type") == "update"

    def features(self, table: np.ndarray) -> Any:
        """Put any rows of these columns into the container that training gets."""
        if self.sparse:
            present = ~np.isnan(table)  # a zero is a value, so it is stored
            return scipy.sparse.csr_matrix((table[present], np.nonzero(present)), table.shape)
        if not self.categorical:
            return table
        columns: dict[str, Any] = {f"f{j}": column for j, column in enumerate(table.T)}
        for j in self.categorical:
            # xgboost goes on from a model only with that model's list of categories.
            count = int(np.nan_to_num((self.earlier or self).table[:, j]).max()) + 1
            codes = np.nan_to_num(table[:, j], nan=-1).astype(int)
            columns[f"f{j}"] = pd.Categorical.from_codes(codes, [f"c{k:03}" for k in range(count)])
        return pd.DataFrame(columns)

    def with_params(self, **params: Any) -> Problem:
        """Return the same job with some parameters added or changed."""
        return replace(self, params=self.params | params)

    def after(self, earlier: Problem) -> Problem:
        """Return the same job, started from the model of another."""
        recipe = self.recipe and f"{self.recipe}.after({earlier!r})"
        return replace(self, earlier=earlier, recipe=recipe)


def _floats(values: Any) -> np.ndarray | None:
    return None if values is None else np.array(values, np.float32)
