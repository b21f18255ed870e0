"""One pass of every check over a model."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ...report import Finding
from ..derivation.evidence import Evidence
from ..derivation.pruning import Regrowth
from ..derivation.replay import Diverged, replay
from ..derivation.rows import Columns
from ..inputs.case import Case
from ..relatives import checks as relative_checks
from ..relatives.evidence import RelativeEvidence
from ..relatives.replay import replay as replay_relative
from .light_leaves import true_leaves
from .midpoints import only_the_midpoint_is_wrong
from .numbers import intercept_findings, number_findings
from .splits import split_findings
from .structure import model_findings, structure_findings

MOST_FINDINGS = 1000
MOST_LEVELS = 1000  # a deeper tree is checked in full, but its failure is not studied
SWAMPED = "H + lambda is within rounding of 0, so any value would fit."
ROWLESS = "no row is there and lambda is 0, so any value would fit."

Progress = Callable[[int, int], object]


@dataclass
class Examination:
    case: Case
    columns: Columns
    findings: list[Finding] = field(default_factory=list)
    first_failure: Evidence | None = None
    first_regrowth: Regrowth = field(default_factory=Regrowth)  # in that same tree
    gaps: list[str] = field(default_factory=list)  # what could not be checked, and bars a pass
    trees: int = 0
    nodes: int = 0
    tied_prunings: int = 0
    leaf_bounds: list[np.ndarray] = field(default_factory=list)  # relative to each leaf

    @property
    def first_findings(self) -> list[Finding]:
        """The findings in the first tree that has any."""
        index = self.first_failure.index if self.first_failure else -1
        return [finding for finding in self.findings if finding.tree == index]

    @property
    def reach(self) -> tuple[float, int]:
        """How far the model follows: the first tree that fails, then how few findings it has."""
        if self.first_failure is None:
            return np.inf, -len(self.findings)
        return self.first_failure.index, -len(self.first_findings)


def examine(
    case: Case, columns: Columns, progress: Progress | None = None, to_first_failure: bool = False
) -> Examination:
    result = Examination(case, columns, list(model_findings(case)))
    if result.findings:
        return result
    result.findings += (
        relative_checks.intercept_findings if case.relative else intercept_findings
    )(case)
    unbounded: Counter[str] = Counter()
    try:
        for evidence, regrowth in replay_any(case, columns):
            is_chain = len(evidence.tree.levels) > MOST_LEVELS and not case.second_look
            findings = tree_findings(evidence, regrowth, MOST_FINDINGS if is_chain else None)
            result.findings += findings
            if findings and not result.first_failure:
                result.first_failure, result.first_regrowth = evidence, regrowth
            unbounded += _tally(result, evidence, regrowth)
            if progress:
                progress(result.trees, len(case.model.trees))
            if len(result.findings) >= MOST_FINDINGS or (findings and to_first_failure):
                break
    except Diverged as reason:
        result.gaps.append(str(reason))
    result.gaps += [f"{count:,} leaves: {reason}" for reason, count in unbounded.items()]
    return result


def replay_any(case: Case, columns: Columns | None = None) -> Iterator[tuple[Evidence, Regrowth]]:
    return (replay_relative if case.relative else replay)(case, columns)


def tree_findings(evidence: Evidence, regrowth: Regrowth, most: int | None = None) -> list[Finding]:
    """Parents come before children, so that a fault is listed before what follows from it.

    `most` limits the findings on numbers, and those on splits.
    """
    with np.errstate(invalid="ignore"):
        kinds = number_findings(evidence), split_findings(evidence, regrowth)
        findings = [finding for kind in kinds for finding in islice(kind, most)]
        if isinstance(evidence, RelativeEvidence):
            findings += relative_checks.tree_findings(evidence)
    if evidence.case.second_look:
        findings = [each for each in findings if not only_the_midpoint_is_wrong(evidence, each)]
    structural = list(structure_findings(evidence.case, evidence.index))
    if not findings and not structural:
        return []
    places = {node: place for place, node in enumerate(evidence.tree.nodes.tolist())}
    # A fault anywhere in a tree can upset the order in which its leaves should have been split.
    return sorted(findings, key=lambda f: (f.check == "order", places[f.node])) + structural


def _tally(result: Examination, evidence: Evidence, regrowth: Regrowth) -> Counter[str]:
    """Count a tree in, and return how many of its leaves had no finite bound, by reason."""
    values, allowed = (part[evidence.tree.leaves] for part in evidence.values)
    result.trees += 1
    result.nodes += len(evidence.tree.nodes)
    result.tied_prunings += len(regrowth.tied)
    result.leaf_bounds.append(allowed[values != 0] / np.abs(values[values != 0]))
    unbounded = _unbounded_leaves(evidence)
    return Counter(SWAMPED if evidence.counts[leaf] else ROWLESS for leaf in unbounded)


def _unbounded_leaves(evidence: Evidence) -> set[int]:
    leaves = evidence.tree.leaves
    unbounded = set(leaves[~np.isfinite(evidence.weights[1][leaves])].tolist())
    if unbounded and evidence.case.second_look:
        return unbounded - true_leaves(evidence)
    return unbounded
