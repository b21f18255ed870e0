"""What each command's page holds. `sources` are its inputs, and `command` is how it was run."""

from collections.abc import Sequence
from dataclasses import replace
from xml.etree.ElementTree import Element

from ..auditing import scope
from ..auditing.inputs.case import Case
from ..comparing.differences import first_node_difference
from ..explaining import node_text
from ..explaining.explain import study_node
from ..explaining.node import Study
from ..explaining.results import Explanation, NodeExplanation, RowExplanation
from ..models import Model
from ..report import Report
from . import page
from .elements import part, section
from .gains import gain_figure
from .page import Source
from .trees import tree_figure

_COMPARED_ONLY = "Whether either model follows from its data: that takes an audit."
_FIRST_ONLY = "Everything after the first node that differs."


def audit_page(report: Report, case: Case, sources: Sequence[Source], command: str) -> str:
    """Work out the first node with a finding, or else the first root, as an example."""
    model, parts = case.model, [*page.findings(report), *page.limits(report)]
    if model.trees:
        located = [(f.tree, f.node) for f in report.findings if f.node is not None]
        tree, node = located[0] if located else (0, 0)
        assert tree is not None
        faulty = {own for index, own in located if index == tree}
        title = "The first tree with a finding" if located else "The first tree, as an example"
        parts.append(part(title, [tree_figure(model, tree, node, faulty)]))
        parts += _worked_out(study_node(case, tree, node))
    parts += page.parameters(report)
    parts.append(page.provenance(sources, {"model": model}, report.dialect, command))
    title = f"Audit of {sources[0].name} against {sources[1].name}."
    return page.page(title, report.verdict, page.summary(report), parts)


def diff_page(
    report: Report,
    models: tuple[Model, Model],
    case: Case | None,
    sources: Sequence[Source],
    command: str,
) -> str:
    """`case` is the first model's, if there is data."""
    place = next(((f.tree, f.node) for f in report.findings if f.node is not None), None)
    report = replace(report, not_checked=[_FIRST_ONLY if place else _COMPARED_ONLY])
    parts = [*page.findings(report), *page.limits(report)]
    names = "the first model", "the second model"
    parts += parting_trees("Where they part", report, dict(zip(names, models, strict=True)))
    if case:
        if place and place[0] is not None:
            parts += _worked_out(study_node(case, place[0], place[1]), " of the first model")
        parts += page.parameters(replace(report, parameters=scope.parameters_used(case)))
    roles = {"first model": models[0], "second model": models[1]}
    parts.append(page.provenance(sources, roles, case.dialect.label if case else None, command))
    title = f"Comparison of {sources[0].name} with {sources[1].name}."
    return page.page(title, report.verdict, page.summary(report), parts)


def parting_trees(title: str, report: Report, models: dict[str, Model]) -> list[Element]:
    """Draw the first trees that differ. Each model has its own id for the node."""
    for index in [f.tree for f in report.findings if f.tree is not None][:1]:
        difference, _ = first_node_difference(index, *(m.trees[index] for m in models.values()))
        if difference:
            nodes = difference.node_a, difference.node_b
            figures = [
                tree_figure(model, index, node, {node}, f" of {name}")
                for (name, model), node in zip(models.items(), nodes, strict=True)
            ]
            return [part(title, figures)]
    return []


def explanation_page(
    explanation: Explanation,
    model: Model,
    study: Study | None,
    sources: Sequence[Source],
    command: str,
) -> str:
    parts = [*page.findings(explanation), *map(section, explanation._sections)]
    faulty = {(finding.tree, finding.node) for finding in explanation.findings}
    if isinstance(explanation, NodeExplanation):
        subject = f"Tree {explanation.tree}, node {explanation.node}"
        places = [(explanation.tree, explanation.node)]
    else:
        assert isinstance(explanation, RowExplanation)
        subject = f"Row {explanation.row}"
        steps = sorted(explanation.steps, key=lambda step: -abs(step.leaf.stored))
        places = sorted(((s.tree, s.node) for s in steps), key=lambda at: at not in faulty)[:1]
    parts += _gain_plot(study)
    for tree, node in places:
        marked = {node} if (tree, node) in faulty else ()
        parts.append(part(f"Tree {tree}, drawn", [tree_figure(model, tree, node, marked)]))
    parts += [*page.limits(explanation), *page.parameters(explanation)]
    parts.append(page.provenance(sources, {"model": model}, explanation.dialect, command))
    title = f"{subject} of {sources[0].name}, worked out from {sources[1].name}."
    return page.page(title, explanation.verdict, page.summary(explanation), parts)


def _worked_out(study: Study | None, whose: str = "") -> list[Element]:
    if study is None:
        return []
    place = node_text.place(study.evidence.case.model, study.evidence.index, study.node)
    opening = replace(place, title=f"{place.title}{whose}, worked out")
    sections = [opening, node_text.comparison(study.numbers), *node_text.derivation(study)]
    return [*map(section, sections), *_gain_plot(study)]


def _gain_plot(study: Study | None) -> list[Element]:
    figure = gain_figure(study) if study else None
    return [] if figure is None else [part("Gain against threshold", [figure])]
