"""One pass of every check over a model, tree by tree."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from ...report import Finding, Obstacle
from ..derivation import Diverged, TreeStatistics, replay
from ..derivation.statistics import Round
from ..derivation.updating import UpdatedStatistics
from ..inputs import AuditInputs
from ..relatives.replay import replay_relative
from ..relatives.statistics import RelativeStatistics
from ..rounded import PARSING, UNIT
from ..threads import map_ahead
from . import relatives
from .earlier import update_findings
from .end_state import end_findings
from .excuses import only_the_midpoint_is_wrong, unbounded_leaves
from .numbers import intercept_findings, number_findings
from .splits import split_findings
from .structure import model_findings, structure_findings
from .ties import count_open_ties

MOST_FINDINGS = 1000
MOST_LEVELS = 1000  # a deeper tree is checked in full, but its failure is not diagnosed
_TOO_LIGHT = "H + lambda is within rounding of 0, so any value would fit."
_NO_ROWS = "no row is there and lambda is 0, so any value would fit."

Progress = Callable[[int, int], object]  # is told the trees done and their total


@dataclass
class CheckResults:
    """What one pass of the checks found, and how much it covered."""

    inputs: AuditInputs
    findings: list[Finding]
    first_failure: TreeStatistics | None = None  # the first tree that has a finding
    gaps: list[str] = field(default_factory=list)  # what could not be checked, and bars a pass
    obstacles: set[Obstacle] = field(default_factory=set)
    trees: int = 0
    nodes: int = 0
    tied_prunings: int = 0
    open_ties: int = 0
    leaf_bounds: list[np.ndarray] = field(default_factory=list)  # relative to each leaf

    @property
    def first_findings(self) -> list[Finding]:
        """The findings at the nodes of the first tree that has any."""
        index = self.first_failure.index if self.first_failure else -1
        return [f for f in self.findings if f.tree == index and f.node is not None]

    @property
    def first_checks(self) -> set[str]:
        """The checks that this first tree fails."""
        return {finding.check for finding in self.first_findings}

    @property
    def is_one_node(self) -> bool:
        """Whether all the findings lie in one place."""
        places = {(finding.tree, finding.node) for finding in self.findings}
        return len(places) < 2 and sum(f.check == "position_bias" for f in self.findings) < 2

    @property
    def reach(self) -> tuple[float, int]:
        """How far the model follows: the first tree that fails, then how few findings it has."""
        if self.first_failure is None:
            return np.inf, -len(self.findings)
        return self.first_failure.index, -len(self.first_findings)

    @property
    def contradicts_itself(self) -> bool:
        """Whether a leaf that fails there is not its own stored weight, before or after eta.

        No platform's rounding could explain that.
        """
        tree = self.first_failure.tree if self.first_failure else None
        if tree is None or tree.weight is None or self.inputs.updates:
            return False
        nodes = [f.node for f in self.first_findings if f.check in ("leaf", "weight")]
        leaves = np.intersect1d(np.array(nodes, int), tree.leaves)
        value, weight = tree.value[leaves], tree.weight[leaves]
        is_shrunk = abs(weight * self.inputs.step - value) <= (PARSING + 2 * UNIT) * abs(value)
        return not (is_shrunk | (weight == value)).all()

    def add_gap(self, reason: str) -> None:
        self.gaps.append(reason)
        self.obstacles.add(Obstacle.OTHER)

    def add_end(self, last: Round) -> None:
        if findings := list(islice(end_findings(self.inputs, last), MOST_FINDINGS)):
            self.findings += findings
            self.obstacles.add(Obstacle.OTHER)

    def add_tree(self, stats: TreeStatistics, findings: list[Finding]) -> None:
        values, bounds = np.hstack(
            [np.take(p.values, stats.tree.leaves, 1) for p in stats.leaf_parts]
        )
        self.findings += findings
        self.trees += 1
        self.nodes += len(stats.tree.nodes)
        self.tied_prunings += len(stats.pruned.tied)
        self.open_ties += count_open_ties(stats)
        self.leaf_bounds.append(bounds[values != 0] / np.abs(values[values != 0]))
        if findings and self.first_failure is None:
            self.first_failure = stats
        if findings and Obstacle.OTHER not in self.obstacles:
            excused = all(only_the_midpoint_is_wrong(stats, finding) for finding in findings)
            is_complete = len(self.findings) < MOST_FINDINGS
            self.obstacles.add(Obstacle.MIDPOINT if excused and is_complete else Obstacle.OTHER)


def check_model(
    inputs: AuditInputs, progress: Progress | None = None, to_first_failure: bool = False
) -> CheckResults:
    """Check the model as a whole, then its intercept, each tree, and the state it ends in."""
    if findings := list(model_findings(inputs)):
        return CheckResults(inputs, findings, obstacles={Obstacle.OTHER})
    findings += (relatives.intercept_findings if inputs.relative else intercept_findings)(inputs)
    results = CheckResults(inputs, findings, obstacles={Obstacle.OTHER} if findings else set())
    unbounded: list[Obstacle] = []
    try:
        for stats, own in map_ahead(_limited_findings, replay_any(inputs), inputs.data.n_threads):
            results.add_tree(stats, own)
            unbounded += unbounded_leaves(stats)
            if progress:
                progress(results.trees, len(inputs.model.trees) - inputs.first_tree)
            if len(results.findings) >= MOST_FINDINGS or (own and to_first_failure):
                break
            if stats.index == len(inputs.model.trees) - 1 and stats.grown_from.round:
                results.add_end(stats.grown_from.round)
    except Diverged as reason:
        results.add_gap(str(reason))
    reasons = Counter(_NO_ROWS if kind is Obstacle.EMPTY_LEAF else _TOO_LIGHT for kind in unbounded)
    results.gaps += [f"{count:,} leaves: {reason}" for reason, count in reasons.items()]
    results.obstacles.update(unbounded)
    return results


def _limited_findings(stats: TreeStatistics) -> list[Finding]:
    is_chain = len(stats.tree.levels) > MOST_LEVELS
    return tree_findings(stats, MOST_FINDINGS if is_chain else None)


def replay_any(inputs: AuditInputs) -> Iterator[TreeStatistics]:
    """Yield the statistics of each tree, whichever library made the model."""
    return (replay_relative if inputs.relative else replay)(inputs)


def tree_findings(stats: TreeStatistics, most: int | None = None) -> list[Finding]:
    """Check one tree. Parents come before children, so a fault precedes what follows from it.

    `most` limits the findings on numbers, and those on splits.
    """
    with np.errstate(invalid="ignore"):
        if isinstance(stats, UpdatedStatistics):
            kinds = update_findings(stats), number_findings(stats)
        else:
            kinds = number_findings(stats), split_findings(stats)
        findings = [finding for kind in kinds for finding in islice(kind, most)]
        if isinstance(stats, RelativeStatistics):
            findings += relatives.tree_findings(stats)
    if findings:
        places = {node: place for place, node in enumerate(stats.tree.nodes.tolist())}
        # A fault anywhere in a tree can upset the order in which leaves should have been split.
        findings.sort(key=lambda finding: (finding.check == "order", places[finding.node]))
    return [*findings, *structure_findings(stats.inputs, stats.index)]
