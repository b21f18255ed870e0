"""The page of `port`."""

from ..document import Table
from ..models.model import Model
from ..porting import PortReport
from . import page
from .elements import block, part
from .page import Origin
from .trees import tree_figure


def port_page(report: PortReport, model: Model, origin: Origin) -> str:
    """Return a port's page, with the row that shows its fault and the tree that has it."""
    parts = page.findings(report)
    if report.example:
        values = [[name, repr(value)] for name, value in report.example.values.items()]
        table = block(Table(["feature", "value"], values, numeric={1}))
        parts.append(part(f"Row {report.example.row_id}", [table]))
    for finding in report.findings[:1]:
        if finding.tree is not None and finding.node is not None:
            figure = tree_figure(model, finding.tree, finding.node, {finding.node})
            parts.append(part("The first tree with a finding", [figure]))
    parts += [*page.limits(report), page.provenance(origin, {"dialect": str(report.dialect)})]
    title = f"Check of {origin.sources[-1].name} against {origin.sources[0].name}."
    return page.report_page(title, report, parts)
