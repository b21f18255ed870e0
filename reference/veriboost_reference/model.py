"""A trained model: an intercept, and the trees of each round."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .arithmetic.libm import linked
from .extensions.ensemble import Ensemble, Round
from .extensions.shapley import contributions, interactions
from .inputs.params import read_choice
from .inputs.tables import read_base_margin, read_rounds, read_rows
from .method.data import Row
from .method.importance import IMPORTANCE_TYPES, importance, splits_by_feature
from .method.tree import Node
from .model_file import model_document
from .objectives.registry import find_objective
from .parameters import Parameters


def starting_margins(
    base_score: Sequence[float], base_margin: Any, num_row: int, params: Parameters
) -> list[list[float]]:
    """Return each row's margins before any tree: its base margin, or else the intercept."""
    given = read_base_margin(base_margin, num_row, params)
    objective = find_objective(params)
    with linked(params.dialect.platform.c_library()):
        return given or [objective.link(base_score) for _ in range(num_row)]


def explain_margins(
    share_out: Callable[[Sequence[Node], Row, float], Any],
    forests: Sequence[Sequence[Node]],
    rows: Sequence[Row],
    starts: Sequence[Sequence[float]],
) -> list[Any]:
    """Share out each output's margin, from that output's trees."""
    explained = []
    for row, margins in zip(rows, starts, strict=True):
        outputs = [share_out(f, row, start) for f, start in zip(forests, margins, strict=True)]
        explained.append(outputs[0] if len(outputs) == 1 else outputs)
    return explained


@dataclass
class Model:
    """What `train` returns. The last three fields are filled in by its `evals`."""

    params: Parameters
    num_feature: int
    base_score: Sequence[float]  # the intercept of each output
    ensemble: Ensemble = field(default_factory=Ensemble)
    learned: dict[str, Sequence[float]] = field(default_factory=dict)  # by the objective
    evals_result: dict[str, dict[str, list[float]]] = field(default_factory=dict)
    best_iteration: int | None = None
    best_score: float | None = None

    @property
    def rounds(self) -> list[Round]:
        """The trees of each round."""
        return self.ensemble.rounds

    @property
    def tree_weights(self) -> list[float]:
        """How much each tree counts: 1, unless dropout has changed that."""
        return self.ensemble.tree_weights

    @property
    def trees(self) -> list[Node]:
        """The root of every tree, in the order of the model file."""
        return [term.tree for term in self.ensemble.terms]

    def predict(
        self,
        rows: Sequence[Row],
        *,
        output_margin: bool = False,
        pred_contribs: bool = False,
        pred_interactions: bool = False,
        base_margin: Sequence[float] | Sequence[Sequence[float]] | None = None,
        iteration_range: tuple[int, int] = (0, 0),
    ) -> list[Any]:
        """Return a number for each row, or a list with one for each output.

        `pred_contribs` and `pred_interactions` put SHAP values in the place of each number.

        `iteration_range` picks the rounds from its first number up to its second, where 0 stands
        for the end. By default all count, even those after `best_iteration`.
        """
        dialect = self.params.dialect
        part = self.ensemble.part(read_rounds(iteration_range, len(self.rounds)))
        table = read_rows(rows, self.num_feature, self.params)
        margins = starting_margins(self.base_score, base_margin, len(table), self.params)
        if pred_contribs or pred_interactions:
            share_out = interactions if pred_interactions else contributions
            forests = [part.plain_trees(k, dialect) for k in range(self.params.num_output)]
            return explain_margins(share_out, forests, table, margins)
        margins = part.added_to(margins, table, dialect)
        outputs = margins if output_margin else map(find_objective(self.params).predict, margins)
        with linked(dialect.platform.c_library()):
            return [row[0] if len(row) == 1 else row for row in outputs]

    def get_score(self, *, importance_type: str = "weight") -> dict[str, float]:
        """Return the importance of each feature that is used, named f0, f1 and so on."""
        kind = read_choice("importance_type", importance_type, IMPORTANCE_TYPES)
        return {
            f"f{feature}": float(importance(splits, kind, self.params.dialect.number))
            for feature, splits in splits_by_feature(self.trees).items()
        }

    def to_json(self) -> str:
        """Return the model as a file that xgboost loads."""
        best = {"best_iteration": self.best_iteration, "best_score": self.best_score}
        attributes = {name: str(value) for name, value in best.items() if value is not None}
        document = model_document(
            self.ensemble, self.base_score, self.num_feature, attributes, self.learned, self.params
        )
        return json.dumps(document, sort_keys=True, separators=(",", ":"))
