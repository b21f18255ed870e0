"""Faults of single nodes: a split that sends rows the wrong way, or a leaf with another value.

The search starts from one wrong row. Each node on its paths is a suspect, and is judged by all the
rows that reach it: how many wrong answers the fault would give, and whether it would spoil right
ones.
"""

from dataclasses import dataclass, replace

import numpy as np

from ..auditing.rounded import UNIT
from ..models.model import LEAF
from .evidence import Evidence, spread
from .forest import children, leaves_below, outputs_of, wrong_turn
from .standard import Margins

_MOST_FAULTS = 10
_MOST_SUSPECTS = 16  # of splits, and of leaves


@dataclass(frozen=True)
class Suspect:
    """A node, and what a fault there would explain."""

    node: int
    explained: np.ndarray  # wrong rows whose answers the fault gives
    is_consistent: bool  # no right answer speaks against it
    gain: float  # how much nearer to the answers it brings the predictions
    rows: np.ndarray  # those that the fault changes
    margins: Margins  # theirs, with the fault
    shift: np.ndarray | None = None  # what a faulty leaf adds to each output
    rivals: tuple[int, ...] = ()  # nodes that would explain as much

    @property
    def merit(self) -> tuple[int, bool, bool]:
        # A wrong turn has no number to choose, so that a fit means more than a leaf's.
        return len(self.explained), self.is_consistent, self.shift is None


class NodeSearch:
    """The search for the nodes at which one port is wrong."""

    def __init__(self, evidence: Evidence, parents: np.ndarray) -> None:
        self.evidence, self.parents = evidence, parents
        self.forest = evidence.standard.forest
        self.roots = self.forest.roots[: evidence.standard.n_trees]
        self.table = evidence.standard.as_read(evidence.table)

    def faults(self) -> list[Suspect]:
        """Return faults that together give at least nine in ten of the wrong answers, or none."""
        found: list[Suspect] = []
        evidence, n_wrong = self.evidence, len(self.evidence.wrong)
        while len(evidence.wrong) and len(found) < _MOST_FAULTS:
            # A row may have met two faults, so several get the chance to start a search.
            tries = (self._best(evidence, row) for row in spread(evidence.wrong, 4))
            best = next((suspect for suspect in tries if _is_credible(suspect, evidence)), None)
            if best is None:
                break
            found.append(best)
            value, error = (part.copy() for part in evidence.margins)
            value[best.rows], error[best.rows] = best.margins
            evidence = replace(evidence, margins=Margins(value, error))
        # Several leaves can stand in for any fault that moves most rows of a small model.
        is_vacuous = sum(f.shift is not None for f in found) > 1 and n_wrong > len(self.table) / 2
        return [] if is_vacuous or len(evidence.wrong) > n_wrong / 10 else found

    def common_node(self) -> tuple[int, int] | None:
        """Return the node with the fewest rows that has all the wrong ones, and that count."""
        wrong, common = self.evidence.wrong, []
        for node in self.roots:
            while self.forest.left[node] != LEAF:
                sides = children(self.forest, self.table, wrong, node)
                if (sides != sides[0]).any():
                    break
                node = sides[0]
            if self.parents[node] != LEAF:
                common.append((len(self._rows_at(node)), int(node)))
        count, node = min(common, default=(np.inf, 0))
        return (node, int(count)) if count <= 2 * len(wrong) else None

    def _best(self, evidence: Evidence, row: int) -> Suspect | None:
        suspects = [self._wrong_turn(evidence, node) for node in self._likely_splits(evidence, row)]
        if not any(suspect.merit[:2] == (len(evidence.wrong), True) for suspect in suspects):
            suspects += [self._other_value(evidence, n) for n in self._likely_leaves(evidence, row)]
        if not suspects:
            return None
        best, *others = sorted(suspects, key=lambda each: (each.merit, each.gain), reverse=True)
        return replace(best, rivals=tuple(each.node for each in others if each.merit == best.merit))

    def _likely_splits(self, evidence: Evidence, row: int) -> np.ndarray:
        """Return splits at which a wrong turn gives this row's answer, and those of most others."""
        splits = self._turns_that_fit(evidence, row)
        others = (self._turns_that_fit(evidence, other) for other in spread(evidence.wrong, 16))
        votes = np.sum([np.isin(splits, fitting) for fitting in others], axis=0)
        values = self.table[row, self.forest.feature[splits]]
        distance = np.nan_to_num(abs(values - self.forest.threshold[splits]) / abs(values))
        return splits[np.lexsort([distance, -votes])[:_MOST_SUSPECTS]]

    def _turns_that_fit(self, evidence: Evidence, row: int) -> np.ndarray:
        levels, nodes = [self.roots[:0]], self.roots
        while len(nodes := nodes[self.forest.left[nodes] != LEAF]):
            levels.append(nodes)
            nodes = children(self.forest, self.table, np.full(len(nodes), row), nodes)
        splits = np.concatenate(levels)
        rows = np.full(len(splits), row)
        return splits[evidence.agree(rows, self._after_turn(evidence, rows, splits))]

    def _likely_leaves(self, evidence: Evidence, row: int) -> list[int]:
        """Return leaves of this row that hold the most wrong rows and the fewest right ones."""
        own = leaves_below(self.forest, self.table, np.full(len(self.roots), row), self.roots)
        wrong = spread(evidence.wrong)
        shared = np.array(
            [
                (leaves_below(self.forest, self.table, wrong, root) == leaf).sum()
                for root, leaf in zip(self.roots, own, strict=True)
            ]
        )
        # A small fault leaves most rows of its leaf within the bound, but near its edge.
        strains = (evidence.strain[self._rows_at(leaf)] for leaf in own)
        fit = shared * np.array([strain.sum() * strain.mean() for strain in strains])
        return own[np.argsort(-fit, kind="stable")[:_MOST_SUSPECTS]].tolist()

    def _wrong_turn(self, evidence: Evidence, split: int) -> Suspect:
        rows = self._rows_at(split)
        margins = self._after_turn(evidence, rows, np.full(len(rows), split))
        agree, is_wrong = evidence.agree(rows, margins), evidence.is_wrong[rows]
        values, threshold = (
            self.table[rows, self.forest.feature[split]],
            self.forest.threshold[split],
        )
        is_turned = agree & is_wrong
        # A moved threshold turns every value from the old one to the new.
        would_turn = np.isin(values, values[is_turned])
        would_turn |= np.isnan(values) & np.isnan(values[is_turned]).any()
        low, high = (
            np.fmin.reduce(values[is_turned], initial=np.inf),
            np.fmax.reduce(values[is_turned], initial=-np.inf),
        )
        would_turn |= np.where(
            values < threshold, values >= low, (values >= threshold) & (values <= high)
        )
        is_consistent = not (would_turn & ~agree & ~is_wrong).any()
        return self._suspect(evidence, split, rows[is_turned], margins.of(is_turned), is_consistent)

    def _other_value(self, evidence: Evidence, leaf: int) -> Suspect:
        rows, tree = self._rows_at(leaf), self.forest.tree[leaf]
        outputs = self.forest.output[tree] + np.arange(self.forest.width[tree])
        # Under a softmax, a vector's entries are hard to fit together, so each is also tried alone.
        choices = [outputs, *outputs[:, None]] if len(outputs) > 1 else [outputs]
        fits = (self._shifted(evidence, leaf, rows, evidence.best_shift(rows, c)) for c in choices)
        return max(fits, key=lambda suspect: suspect.merit)

    def _shifted(
        self, evidence: Evidence, leaf: int, rows: np.ndarray, shift: np.ndarray
    ) -> Suspect:
        value, error = evidence.margins.of(rows)
        # The shift is known only as well as the margins that it was found from.
        margins = Margins(value + shift, 2 * error + self._rounding(shift))
        is_consistent = bool((evidence.agree(rows, margins) | evidence.is_wrong[rows]).all())
        suspect = self._suspect(evidence, leaf, rows, margins, is_consistent)
        return replace(suspect, shift=shift)

    def _suspect(
        self, evidence: Evidence, node: int, rows: np.ndarray, margins: Margins, is_consistent: bool
    ) -> Suspect:
        before, after = (
            np.square(evidence.standard.link.predict(value) - evidence.answers[rows]).sum()
            for value in (evidence.margins.value[rows], margins.value)
        )
        explained = rows[evidence.agree(rows, margins) & evidence.is_wrong[rows]]
        return Suspect(int(node), explained, is_consistent, before - after, rows, margins)

    def _after_turn(self, evidence: Evidence, rows: np.ndarray, splits: np.ndarray) -> Margins:
        value, error = evidence.margins.of(rows)
        change = np.zeros(value.shape)
        turn = wrong_turn(self.forest, self.table, rows, splits)
        np.put_along_axis(change, outputs_of(self.forest, splits), turn, axis=1)
        return Margins(value + change, error + self._rounding(change))

    def _rounding(self, change: np.ndarray) -> np.ndarray:
        """Return what a change in one term can add to the rounding of a sum."""
        return (len(self.roots) + 1) * UNIT * abs(change)

    def _rows_at(self, node: int) -> np.ndarray:
        line = [node]
        while self.parents[line[-1]] != LEAF:
            line.append(self.parents[line[-1]])
        rows = np.arange(len(self.table))
        for step in reversed(line[:-1]):
            rows = rows[children(self.forest, self.table, rows, self.parents[step]) == step]
        return rows


def _is_credible(suspect: Suspect | None, evidence: Evidence) -> bool:
    """Among thousands of nodes, some fit a wrong row or two by chance."""
    if suspect is None:
        return False
    count = len(suspect.explained)
    return count * _MOST_FAULTS >= len(evidence.wrong) and (suspect.is_consistent or count >= 4)
