"""Counts of what the examples reach, since agreement on trees that never split shows nothing."""

from collections import Counter
from contextvars import ContextVar

import numpy as np
from veriboost.probe import THRESHOLDS
from veriboost_reference.releases.summaries import capacity

from ..models import Model, Tree
from .capabilities import COLUMN_RATES
from .problem import Problem
from .traversal import rows_by_node

COMPARED = "compared"
IDENTICAL = "identical"
AUDITED = "audited"
DEPTH_2 = "depth 2"
TIE = "a tie"
MISSING = "a learnt missing direction"
MERGE = "a sketch merge"
THREADS = "the threaded path"
WIDE_LEVEL = "over 256 splits in a level"  # xgboost takes them 256 at a time

MUST_REACH = (DEPTH_2, TIE, MISSING, MERGE, THREADS, WIDE_LEVEL)
_LEAST_IDENTICAL = 0.9

COUNTS: ContextVar[Counter[str]] = ContextVar("counts")  # of the property that is running


def count(*events: str) -> None:
    """Record that the running example reached these events."""
    COUNTS.get(Counter()).update(events)


def side_of(threshold: str, is_above: bool) -> str:
    """Return the event of taking one side of a threshold of the engine's."""
    return f"{'above' if is_above else 'below'} the threshold for {threshold}"


SIDES = tuple(side_of(each.name, side) for each in THRESHOLDS for side in (False, True))


def count_reach(model: Model, problem: Problem) -> None:
    """Record what a model reached.

    Each test is a sufficient condition, and looks at the first tree only, so the counts err low.
    """
    if not model.trees:
        return
    tree, table = model.trees[0], problem.table
    rows = rows_by_node(tree, table)
    reached = {
        DEPTH_2: len(tree.levels) > 2,
        WIDE_LEVEL: max(map(len, tree.levels)) > 2 * 256,
        TIE: _has_tie(tree, table, rows, problem),
        MISSING: any(np.isnan(table[rows[n], tree.feature[n]]).any() for n in tree.splits),
        MERGE: _merges_summaries(table, problem),
    }
    count(*filter(reached.get, reached))


def _has_tie(tree: Tree, table: np.ndarray, rows: dict[int, np.ndarray], problem: Problem) -> bool:
    """Say whether another column offered some split's very partition, and so its very gain."""
    narrowed = (*COLUMN_RATES, "max_bin", "monotone_constraints", "interaction_constraints")
    if problem.categorical or len(table) > 256 or any(name in problem.params for name in narrowed):
        return False
    for node in tree.splits:
        others = np.delete(table, tree.feature[node], axis=1)
        left, right = others[rows[tree.left[node]]], others[rows[tree.right[node]]]
        if len(left) and len(right) and (_is_below(left, right) or _is_below(right, left)):
            return True
    return False


def _is_below(rows: np.ndarray, others: np.ndarray) -> bool:
    """Say whether, in some column, all of the rows lie below all of the others."""
    return bool((rows.max(axis=0) < others.min(axis=0)).any())


def _merges_summaries(table: np.ndarray, problem: Problem) -> bool:
    """Say whether some column overflows the streaming sketch's buffer, in any dialect."""
    if problem.params.get("tree_method", "hist") != "hist" or problem.qid is not None:
        return False
    weighty = table if problem.sample_weight is None else table[np.array(problem.sample_weight) > 0]
    slots = 2 * capacity(len(table), 1 / (8 * problem.params.get("max_bin", 256)))
    numeric = np.delete(weighty, problem.categorical, axis=1)
    return len(table) > slots and any(len(np.unique(c[~np.isnan(c)])) > slots for c in numeric.T)


def summary(counts: Counter[str]) -> list[str]:
    """Return the lines that a run prints about its comparisons with xgboost."""
    if not counts[COMPARED]:
        return []
    return [
        f"Of {counts[COMPARED]:,} models compared with xgboost's, {counts[IDENTICAL]:,} were "
        f"identical. {counts[AUDITED]:,} had no single right answer, and conform.",
        "Examples that reached:",
        *(f"{counts[event]:>8,}  {event}" for event in MUST_REACH),
        f"They took {sum(counts[side] > 0 for side in SIDES)} of the {len(SIDES)} sides of the "
        "engine's thresholds.",
    ]


def shortfalls(counts: Counter[str]) -> list[str]:
    """Return a sentence for each thing that a whole run should have reached, and did not."""
    lacking = [f"No example reached {event}." for event in MUST_REACH if not counts[event]]
    lacking += [f"No example was {side}." for side in SIDES if not counts[side]]
    if counts[IDENTICAL] < _LEAST_IDENTICAL * counts[COMPARED]:
        lacking.append(f"Under {_LEAST_IDENTICAL:.0%} of the models were identical to xgboost's.")
    return lacking
