"""One pass of every check over a model."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ...report import Finding, Obstacle
from ..derivation.pruning import PrunedSplits
from ..derivation.replay import Diverged, replay
from ..derivation.rows import Columns
from ..derivation.statistics import TreeStatistics
from ..inputs.audit_inputs import AuditInputs
from ..relatives import checks as relative_checks
from ..relatives.replay import replay as replay_relative
from ..relatives.statistics import RelativeStatistics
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
class CheckResults:
    inputs: AuditInputs
    columns: Columns
    findings: list[Finding] = field(default_factory=list)
    first_failure: TreeStatistics | None = None
    first_pruned: PrunedSplits = field(default_factory=PrunedSplits)  # in that same tree
    gaps: list[str] = field(default_factory=list)  # what could not be checked, and bars a pass
    obstacles: set[Obstacle] = field(default_factory=set)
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


def check_model(
    inputs: AuditInputs,
    columns: Columns,
    progress: Progress | None = None,
    to_first_failure: bool = False,
) -> CheckResults:
    result = CheckResults(inputs, columns, list(model_findings(inputs)))
    if result.findings:
        return result
    result.findings += (
        relative_checks.intercept_findings if inputs.relative else intercept_findings
    )(inputs)
    if result.findings:
        result.obstacles.add(Obstacle.OTHER)
    unbounded: Counter[str] = Counter()
    try:
        for stats, pruned in replay_any(inputs, columns):
            is_chain = len(stats.tree.levels) > MOST_LEVELS
            findings = tree_findings(stats, pruned, MOST_FINDINGS if is_chain else None)
            result.findings += findings
            if findings and Obstacle.OTHER not in result.obstacles:
                midpoints = all(only_the_midpoint_is_wrong(stats, each) for each in findings)
                is_cut_short = len(result.findings) >= MOST_FINDINGS
                kind = Obstacle.MIDPOINT if midpoints and not is_cut_short else Obstacle.OTHER
                result.obstacles.add(kind)
            if findings and not result.first_failure:
                result.first_failure, result.first_pruned = stats, pruned
            unbounded += _tally(result, stats, pruned)
            if progress:
                progress(result.trees, len(inputs.model.trees))
            if len(result.findings) >= MOST_FINDINGS or (findings and to_first_failure):
                break
    except Diverged as reason:
        result.gaps.append(str(reason))
        result.obstacles.add(Obstacle.OTHER)
    result.gaps += [f"{count:,} leaves: {reason}" for reason, count in unbounded.items()]
    return result


def replay_any(
    inputs: AuditInputs, columns: Columns | None = None
) -> Iterator[tuple[TreeStatistics, PrunedSplits]]:
    return (replay_relative if inputs.relative else replay)(inputs, columns)


def tree_findings(
    stats: TreeStatistics, pruned: PrunedSplits, most: int | None = None
) -> list[Finding]:
    """Parents come before children, so that a fault is listed before what follows from it.

    `most` limits the findings on numbers, and those on splits.
    """
    with np.errstate(invalid="ignore"):
        kinds = number_findings(stats), split_findings(stats, pruned)
        findings = [finding for kind in kinds for finding in islice(kind, most)]
        if isinstance(stats, RelativeStatistics):
            findings += relative_checks.tree_findings(stats)
    structural = list(structure_findings(stats.inputs, stats.index))
    if not findings and not structural:
        return []
    places = {node: place for place, node in enumerate(stats.tree.nodes.tolist())}
    # A fault anywhere in a tree can upset the order in which its leaves should have been split.
    return sorted(findings, key=lambda f: (f.check == "order", places[f.node])) + structural


def _tally(result: CheckResults, stats: TreeStatistics, pruned: PrunedSplits) -> Counter[str]:
    """Count a tree in, and return how many of its leaves had no finite bound, by reason."""
    values, allowed = (part[stats.tree.leaves] for part in stats.values)
    result.trees += 1
    result.nodes += len(stats.tree.nodes)
    result.tied_prunings += len(pruned.tied)
    result.leaf_bounds.append(allowed[values != 0] / np.abs(values[values != 0]))
    leaves = stats.tree.leaves
    unbounded = leaves[~np.isfinite(stats.weights[1][leaves])].tolist()
    true = true_leaves(stats) if unbounded else set()
    for leaf in unbounded:
        kind = Obstacle.LIGHT_LEAF if leaf in true else Obstacle.UNBOUNDED_LEAF
        result.obstacles.add(kind if stats.counts[leaf] else Obstacle.EMPTY_LEAF)
    return Counter(SWAMPED if stats.counts[leaf] else ROWLESS for leaf in unbounded)
