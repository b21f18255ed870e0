"""One row's way from the intercept to its prediction, in words."""

import numpy as np

from ..document import Block, Section, Table, counted
from ..models.model import listed, number
from ..predicting import link_of
from .node_text import beside, way_to
from .paths import RowPath
from .results import Step

PATHS_LISTED = 3


def sections(path: RowPath, steps: list[Step], prediction: list[float]) -> list[Section]:
    """Return the text of a row's explanation."""
    found = [Section(f"Row {path.row}", [_values(path)])]
    if steps:
        found += [Section("Trees", _trees(path, steps)), _largest_steps(path, steps)]
    return [*found, _prediction(path, prediction)]


def _values(path: RowPath) -> Block:
    """List the row's values of the features that the model splits on."""
    model = path.inputs.model
    used = {int(feature) for tree in model.trees for feature in tree.feature[tree.splits]}
    rows = []
    for feature in sorted(used):
        value = path.inputs.data.features[path.row, feature]
        text = "missing" if np.isnan(value) else number(value)
        if feature in model.categorical and not np.isnan(value):
            text = repr(model.categories(feature, [int(value)])[0])
        rows.append([model.feature_label(feature), text])
    return Table(["feature", "value"], rows) if rows else "The model splits on no feature."


def _trees(path: RowPath, steps: list[Step]) -> list[Block]:
    model = path.inputs.model
    origin = "its base margin"
    if path.inputs.data.base_margin is None:
        origin = "the intercept"
        if not np.array_equal(model.intercept, path.margins[0]):
            origin += f" {listed(model.intercept)} as a margin"
    scaled = ", times its DART weight" if any(tree.scale != 1 for tree in model.trees) else ""
    header = ["tree", "leaf", "stored", "derived", "apart", "allowed", "margin"]
    rows = [[str(s.tree), str(s.node), *beside(s.leaf), number(s.margin)] for s in steps]
    if not path.inputs.data.has_labels:  # nothing was derived
        header, *rows = ([*row[:3], row[-1]] for row in (header, *rows))
    if scaled:
        header.insert(-1, "weight")
        rows = [[*row[:-1], number(s.scale), row[-1]] for row, s in zip(rows, steps, strict=True)]
    if model.n_outputs > 1:
        header.append("of output")
        rows = [[*row, str(step.output)] for row, step in zip(rows, steps, strict=True)]
    return [
        f"It starts from {origin}: {listed(path.margins[0])}. "
        f"Each tree adds the value of the leaf that the row reaches{scaled}.",
        Table(header, rows, numeric=range(len(header))),
    ]


def _largest_steps(path: RowPath, steps: list[Step]) -> Section:
    model = path.inputs.model
    blocks: list[Block] = []
    for step in sorted(steps, key=lambda step: -abs(step.leaf.stored * step.scale))[:PATHS_LISTED]:
        amount = number(step.leaf.stored) + f" times {number(step.scale)}" * (step.scale != 1)
        amount += f" to output {step.output}" * (model.trees[step.tree].vectors is not None)
        blocks.append(f"Tree {step.tree} gives {amount}, from node {step.node}.")
        blocks += way_to(model, step.tree, step.node)
    return Section("The largest steps", blocks)


def _prediction(path: RowPath, prediction: list[float]) -> Section:
    model = path.inputs.model
    text = (
        f"After {counted(len(model.trees), 'tree')} the margin is {listed(path.margins[-1])}. "
        f"Under {model.objective} the prediction is {link_of(path.inputs).in_words}: "
        f"{listed(prediction)}."
    )
    return Section("Prediction", [text, *_early_stop(path)])


def _early_stop(path: RowPath) -> list[Block]:
    model = path.inputs.model
    if model.n_rounds_used >= model.n_rounds:
        return []
    used = model.round_starts[model.n_rounds_used]
    return [
        f"An estimator stops at best_iteration {model.best_iteration}, after "
        f"{counted(used, 'tree')}, and predicts {listed(path.predicted(used))}."
    ]
