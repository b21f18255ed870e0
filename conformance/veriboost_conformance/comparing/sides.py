"""One of two models, with its audit."""

from dataclasses import dataclass, replace

import numpy as np

from ..auditing.checks import Progress, check_any_build
from ..auditing.derivation import TreeStatistics, statistics_of
from ..auditing.diagnosis.column_order import column_order
from ..auditing.inputs import AuditInputs
from ..auditing.verdict import investigate
from ..report import Cause, Report


@dataclass(frozen=True)
class Side:
    """A model, or its first rounds, with the report of its audit."""

    name: str
    given: AuditInputs
    report: Report
    fitting: AuditInputs | None  # inputs from which the model follows, if any were found

    @property
    def inputs(self) -> AuditInputs:
        return self.fitting or self.given

    @property
    def saw_given_features(self) -> bool:
        return self.inputs.data.features is self.given.data.features

    @property
    def has_inferred_build(self) -> bool:
        """Whether its release, its platform or its threads were worked out from its trees."""
        dialect = self.inputs.dialect
        by_thread = dialect.samples_rows_by_thread or self.inputs.samples_rows_by_thread()
        return dialect != self.given.dialect or by_thread

    def statistics(self, tree: int) -> TreeStatistics:
        return statistics_of(self.inputs, tree)

    @property
    def note(self) -> str:
        details = [f"{finding}." for finding in self.report.findings[:1]]
        details += [str(self.report.cause)] if self.report.cause else []
        last = len(self.given.model.trees) - 1
        opening = f"The {self.name} model, audited up to tree {last}: {self.report.verdict}."
        return " ".join([opening, *details])


def audited(name: str, inputs: AuditInputs, progress: Progress) -> Side:
    """Audit a model. If it fails, see also whether it saw the same table in another form."""
    report, fitting = investigate(inputs, progress)
    if report.findings and report.trees and (found := _other_zeros(inputs) or _reordered(inputs)):
        cause = Cause("data", f"Its splits follow with {found[0]}.")
        return Side(name, inputs, replace(report, cause=cause), found[1])
    return Side(name, inputs, report, fitting)


def _other_zeros(inputs: AuditInputs) -> tuple[str, AuditInputs] | None:
    features = inputs.data.features
    forms = {"zeros read as missing": (features == 0, np.nan)}
    forms["missing values read as zeros"] = np.isnan(features), 0
    for words, (cells, value) in forms.items():
        if cells.any():
            other = inputs.with_data(features=np.where(cells, value, features))
            results = check_any_build(other)
            if not results.findings and not results.gaps:
                return words, results.inputs
    return None


def _reordered(inputs: AuditInputs) -> tuple[str, AuditInputs] | None:
    """Only the sums are asked to follow: choices depend also on where the unused columns stood."""
    stats = check_any_build(inputs).first_failure
    if stats is None or (order := column_order(stats)) == sorted(order):
        return None
    other = inputs.with_data(features=np.asfortranarray(inputs.data.features[:, order]))
    results = check_any_build(other.up_to_tree(stats.index))
    failed = {finding.check for finding in results.findings}
    is_shown = results.trees > stats.index and failed.isdisjoint(("cover", "routing", "gain"))
    return ("the columns in another order", other) if is_shown else None
