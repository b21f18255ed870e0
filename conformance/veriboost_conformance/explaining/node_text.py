"""One node's derivation, in words."""

from itertools import pairwise

import numpy as np

from ..auditing.derivation import Candidate
from ..auditing.derivation.updating import UpdatedStatistics
from ..auditing.objectives import OBJECTIVES
from ..auditing.objectives.ranking import is_unbiased
from ..document import Block, Section, Table, counted
from ..models.model import Model, listed, number
from . import formulas, update_text, vector_text
from .formulas import figure
from .node import NodeDetails
from .paths import RowPath
from .results import Number

ROWS_LISTED, TREES_LISTED = 5, 10
_OUTCOMES = {
    "chosen": "chosen",
    "legal": "legal",
    "tied": "ties, within rounding",
    "colsample": "not in the column sample",
    "interaction_constraints": "barred by interaction_constraints",
    "monotone_constraints": "against monotone_constraints",
    "rows": "leaves a child too few rows",
    "dropped": "LightGBM dropped the feature above",
    "rounding": "within rounding of being barred",
}


def place(model: Model, index: int, node: int) -> Section:
    """Say what a node is, and how a row gets there."""
    tree = model.trees[index]
    round_index = int(np.searchsorted(model.round_starts, index, "right")) - 1
    output = f", for output {tree.output}" if len(tree.components) < model.n_outputs else ""
    text = (
        f"This node is {model.describe_node(tree, node)}, at depth {tree.depths[node]} of a tree "
        f"of round {round_index}{output}."
    )
    if tree.scale != 1:
        text += f" The tree's leaves are multiplied by its DART weight, {number(tree.scale)}."
    return Section(f"Tree {index}, node {node}", [text, *way_to(model, index, node)])


def way_to(model: Model, index: int, node: int) -> list[Block]:
    """List the splits above a node, root first, each with what a row needs to get past it."""
    tree, rows = model.trees[index], []
    for above, child in pairwise(tree.line_to(node)):
        left = child == tree.left[above]
        condition = model.condition(tree.feature[above], tree.test(above), left)
        alternative = ", or missing" if tree.default_left[above] == left else ""
        rows.append([str(above), condition + alternative])
    return [Table(["from node", "a row comes this way if"], rows, numeric={0})] if rows else []


def derivation(details: NodeDetails) -> list[Section]:
    """Work a node out, from its rows to its weight and to the choice of its split."""
    rows, writer = (
        Section("Rows", _rows(details)),
        formulas if details.stats.tree.vectors is None else vector_text,
    )
    if isinstance(details.stats, UpdatedStatistics):
        return update_text.sections(details, details.stats, rows)
    sections = [rows, Section("Weight", writer.weight(details))]
    if details.chosen is None:
        return [*sections, Section("Why it is a leaf", [_why_a_leaf(details), *_ranking(details)])]
    convention = (
        "This is twice the paper's gain, with no eta in it. gamma "
        f"({details.stats.inputs.params['gamma']}) is compared with it, and not subtracted."
    )
    if details.stats.inputs.projects and details.stats.inputs.gamma:
        convention += f" The projection lowers gamma to {number(details.stats.inputs.gamma)}."
    listing = (
        f"This node has {counted(sum(map(len, details.candidates)), 'candidate split')}. Listed "
        "are the best other split on each of the strongest features, and barred splits that would "
        "gain more."
    )
    return [
        *sections,
        Section("Gain", [*writer.gain(details), convention]),
        Section("Rivals", [listing, *_ranking(details)]),
        Section("Missing values", [_missing_values(details, details.chosen)]),
    ]


def comparison(numbers: dict[str, Number]) -> Section:
    """Set the stored numbers beside the derived ones."""
    rows = [[name, *beside(own)] for name, own in numbers.items()]
    table = Table(["", "stored", "derived", "apart", "allowed"], rows, numeric={1, 2, 3, 4})
    return Section("Stored and derived", [table])


def beside(own: Number) -> list[str]:
    """Spell the stored number, the derived one, their distance, and the most it may be."""
    if own.derived is None:
        return [number(own.stored), "unknown", "", ""]
    apart = abs(own.stored - own.derived)
    return [number(own.stored), figure(own.derived), f"{apart:.2g}", f"{own.bound:.2g}"]


def _rows(details: NodeDetails) -> list[Block]:
    inputs, kept = details.stats.inputs, details.stats.grown_from.kept
    pool = counted(int(kept.sum()), "row")
    if not kept.all():
        pool += f" that this tree drew from {len(kept):,}"
    name = inputs.model.objective
    derivatives = OBJECTIVES[name].derivatives or f"a gradient g and a hessian h under {name}"
    weighed = inputs.data.weights is not None or inputs.params["scale_pos_weight"] != 1
    g, h = details.sums(details.node)
    cover = "the number of rows" if inputs.model.library == "scikit-learn" else "H"
    return [
        f"It holds {len(details.rows):,} of the {pool}. At the margin that the earlier rounds give "
        f"it, each has {derivatives}{', times its weight' if weighed else ''}. "
        f"{_changes_to_gradients(details)}"
        f"The g and h add up to G = {figure(g)} and H = {figure(h)}. The cover is {cover}.",
        *([_first_rows(details)] if len(details.rows) else []),
    ]


def _changes_to_gradients(details: NodeDetails) -> str:
    """Return the sentences on what else shapes the rows' g and h, each with a space after it."""
    inputs, state, found = details.stats.inputs, details.stats.grown_from.round, []
    if state and len(dropped := np.flatnonzero(state.scales.during == 0)):
        some = ", ".join(map(str, dropped[:TREES_LISTED])) + ", ..." * (len(dropped) > TREES_LISTED)
        found.append(f"This round drops {counted(len(dropped), 'tree')} from the margins: {some}.")
    if is_unbiased(inputs):
        found.append("Each pair's share is divided by the biases of its two positions.")
    if inputs.projects:
        mixtures = counted(inputs.n_split_outputs, "random mixture")
        found.append(f"The splits go by {mixtures} of the outputs' g and h.")
    if inputs.samples_by_gradient:
        found.append("A row's g and h are divided by its chance of being drawn.")
    if inputs.has_vector_leaves:
        each = "mixture" if inputs.projects else "output"
        found.append(f"A row has a g and an h for each {each}, and all are counted here.")
    return "".join(f"{sentence} " for sentence in found)


def _first_rows(details: NodeDetails) -> Table:
    stats, inputs = details.stats, details.stats.inputs
    first_tree = max(start for start in inputs.model.round_starts if start <= stats.index)
    outputs, rows = [own.output for own in stats.tree.components], []
    scales = stats.grown_from.round.scales.during if stats.grown_from.round else None
    for row in details.rows[:ROWS_LISTED].tolist():
        labels = inputs.data.labels[row]
        own = labels[outputs] if len(labels) == inputs.model.n_outputs else labels
        label = (" to " if len(outputs) == 1 else ", ").join(map(figure, own))
        margins = listed(RowPath(inputs, row, scales).margins[first_tree, outputs])
        rows.append([str(row), label, margins, *map(number, stats.grown_from.terms[row, :2])])
    if len(details.rows) > ROWS_LISTED:
        rows.append(["..."] * 5)
    return Table(["row", "label", "margin", "g", "h"], rows, numeric=range(5))


def _ranking(details: NodeDetails) -> list[Block]:
    describe = details.stats.inputs.model.describe_split
    rows = [
        [describe(c.feature, c.test, c.default_left), figure(c.gain), _why(details, c, outcome)]
        for c, outcome in details.ranking
    ]
    return [Table(["split", "gain", "outcome"], rows, numeric={1})] if rows else []


def _why(details: NodeDetails, candidate: Candidate, outcome: str) -> str:
    """Put the outcome of a candidate into words."""
    if details.chosen and outcome in ("lower", "higher"):
        lead = f"{abs(details.chosen.gain - candidate.gain):.4g}"
        return f"gains {lead} less" if outcome == "lower" else f"gains {lead} MORE"
    if outcome == "min_child_weight":
        left = candidate.left_sums[1]
        lighter = min(left, details.sums(details.node)[1] - left)
        count = len(details.stats.split_parts)
        return (
            f"a child's {'mean ' * (count > 1)}H of {lighter / count:.4g} is below min_child_weight"
        )
    if outcome == "colsample" and not details.stats.inputs.knows_samples:
        return "may not have been in the column sample"
    return _OUTCOMES[outcome]


def _missing_values(details: NodeDetails, chosen: Candidate) -> str:
    inputs = details.stats.inputs
    label = inputs.model.feature_label(chosen.feature)
    side, other = ("left", "right") if chosen.default_left else ("right", "left")
    lacking = int(np.isnan(inputs.data.features[details.rows, chosen.feature]).sum())
    if not lacking:
        return (
            f"No row here lacks {label}, so both directions gain the same. That missing values "
            f"go {side} is the library's convention, and was not learnt from any."
        )
    opening = f"{label} is missing in {counted(lacking, 'row')} here"
    tree, counts = details.stats.tree, details.stats.counts
    if lacking == counts[(tree.left if chosen.default_left else tree.right)[details.node]]:
        warning = " The threshold is an artefact: a new value beyond it goes with them."
        finite = isinstance(chosen.test, float) and abs(chosen.test) < 1e300
        return f"{opening}, and the split sets just those apart.{warning if finite else ''}"
    own = details.matching_candidate
    for rival in details.candidates[chosen.feature]:
        if own and rival.test == own.test and rival is not own:
            rule = details.barred_by(rival)
            remark = f" ({_why(details, rival, rule)})" if rule else ""
            return (
                f"{opening}. Sent {side}, the split gains {figure(chosen.gain)}; "
                f"sent {other}, it would gain {figure(rival.gain)}{remark}."
            )
    return f"{opening}, sent {side}. The same split with them sent {other} is no candidate."


def _why_a_leaf(details: NodeDetails) -> str:
    stats, inputs, node = details.stats, details.stats.inputs, details.node
    for finding in details.findings:
        if finding.check in ("unsplit", "order"):
            return f"It should not be one: {finding.message}."
    if stats.tree.depths[node] >= inputs.max_depth:
        return f"It lies at max_depth ({inputs.max_depth}), so no split of it was tried."
    if not any(details.candidates):
        return "No candidate threshold parts its rows."
    if inputs.has_unknown_columns:
        return "That is unknown, as the columns that it could be split on are."
    best, error = stats.rival_gains.at(node)
    if inputs.dialect.gain_floor < best - error < inputs.gamma:
        pruned = " It was split, and then pruned." if inputs.method == "exact" else ""
        return (
            f"Its best split gains {figure(best)}, which is not above gamma "
            f"({inputs.params['gamma']}).{pruned}"
        )
    if len(stats.tree.leaves) >= inputs.max_leaves:
        return f"The tree had used up max_leaves ({inputs.max_leaves})."
    if np.isneginf(best):
        return "Every way to split it is barred."
    if best - error <= inputs.dialect.gain_floor:
        return (
            f"Its best split gains {figure(best)}, and has to gain more than "
            f"{inputs.dialect.gain_floor:g}, give or take a rounding of {error:.2g}."
        )
    return "This release ends a tree once the splits that it had queued all fall short of gamma."
