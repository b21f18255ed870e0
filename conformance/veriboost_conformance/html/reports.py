"""The pages of `audit`, `diff` and `explain`."""

from dataclasses import replace
from xml.etree.ElementTree import Element

from ..auditing import scope
from ..auditing.inputs import AuditInputs
from ..comparing.differences import first_difference
from ..explaining import node_text
from ..explaining.explain import node_details
from ..explaining.node import NodeDetails
from ..explaining.results import NodeExplanation, RowExplanation
from ..models.model import Model, listed
from ..report import Report
from . import page
from .elements import part, section
from .gains import gain_plot
from .page import Origin
from .trees import tree_figure

_COMPARED_ONLY = "Whether the models follow from their data: that takes an audit."
_FIRST_ONLY = "Everything after the first node that differs."


def audit_page(report: Report, inputs: AuditInputs, origin: Origin) -> str:
    """Return an audit's page, which works out the first faulty node, or else the first root."""
    parts = [*page.findings(report), *page.limits(report)]
    if inputs.model.trees:
        places = _places(report)
        tree, node = places[0] if places else (0, 0)
        faulty = {own for index, own in places if index == tree}
        title = "The first tree with a finding" if places else "The first tree, as an example"
        parts.append(part(title, [tree_figure(inputs.model, tree, node, faulty)]))
        parts += _worked_out(node_details(inputs, tree, node))
    parts += _closing(report, inputs, origin)
    model, data = origin.sources[:2]
    title = f"Audit of {model.name} against {data.name}."
    return page.report_page(title, report, parts)


def diff_page(
    report: Report, models: tuple[Model, Model], inputs: AuditInputs | None, origin: Origin
) -> str:
    """Return a comparison's page. `inputs` are the first model's, if there is data."""
    places = _places(report)
    inputs = inputs if inputs and inputs.data.has_labels else None
    unchecked = [_FIRST_ONLY] if places else []
    if not (inputs and places):  # or else each was audited that far
        unchecked.append(_COMPARED_ONLY)
    report = replace(report, not_checked=report.not_checked + unchecked)
    named = {"the first model": models[0], "the second model": models[1]}
    parts = [*page.findings(report), *page.limits(report), *parting_trees(named)]
    if inputs:
        for tree, node in places:
            parts += _worked_out(node_details(inputs, tree, node), " of the first model")
        parts += page.parameters(scope.parameters_used(inputs))
    parts.append(page.provenance(origin, {name: _maker(model) for name, model in named.items()}))
    first, second = origin.sources[:2]
    title = f"Comparison of {first.name} with {second.name}."
    return page.report_page(title, report, parts)


def parting_trees(models: dict[str, Model]) -> list[Element]:
    """Draw the first two trees that differ. Each has its own id for the node."""
    if (found := first_difference(*models.values())[0]) is None:
        return []
    sides = zip(models.items(), (found.node_a, found.node_b), strict=True)
    figures = [tree_figure(m, found.tree, node, {node}, f" of {name}") for (name, m), node in sides]
    return [part("Where they part", figures)]


def explanation_page(
    report: NodeExplanation | RowExplanation,
    inputs: AuditInputs,
    details: NodeDetails | None,
    origin: Origin,
) -> str:
    faulty, remarks = _places(report), []
    if isinstance(report, NodeExplanation):
        subject, drawn = f"Tree {report.tree}, node {report.node}", [(report.tree, report.node)]
    else:
        steps = sorted(report.steps, key=lambda step: -abs(step.leaf.stored * step.scale))
        subject, drawn = f"Row {report.row}", faulty or [(step.tree, step.node) for step in steps]
        remarks.append(f"Prediction, from every tree: {listed(report.prediction)}.")
    parts = [*page.findings(report), *map(section, report._sections), *gain_plot(details)]
    for tree, node in drawn[:1]:
        figure = tree_figure(inputs.model, tree, node, {node} if faulty else ())
        parts.append(part(f"The way through tree {tree}", [figure]))
    parts += [*page.limits(report), *_closing(report, inputs, origin)]
    model, data = origin.sources[:2]
    title = f"{subject} under {model.name}, worked out from {data.name}."
    return page.report_page(title, report, parts, *remarks)


def _places(report: Report) -> list[tuple[int, int]]:
    return [(f.tree, f.node) for f in report.findings if f.tree is not None and f.node is not None]


def _worked_out(details: NodeDetails | None, whose: str = "") -> list[Element]:
    if details is None:
        return []
    place = node_text.place(details.stats.inputs.model, details.stats.index, details.node)
    opening = replace(place, title=f"{place.title}{whose}, worked out")
    sections = [opening, node_text.comparison(details.numbers), *node_text.derivation(details)]
    return [*map(section, sections), *gain_plot(details)]


def _closing(report: Report, inputs: AuditInputs, origin: Origin) -> list[Element]:
    """Return the parameters, and the inputs and versions."""
    software = {"the model": _maker(inputs.model), "dialect": inputs.dialect.label}
    return [*page.parameters(report.parameters), page.provenance(origin, software)]


def _maker(model: Model) -> str:
    if model.declared_dialect:
        return f"saved by veriboost, in the dialect {model.declared_dialect}"
    return f"saved by {model.library} {'.'.join(map(str, model.version))}".strip()
