"""Faults that affect a whole model.

Each is a change to the standard. It is named only if the changed standard gives every answer.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, combinations, islice, permutations
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..auditing.rounded import UNIT
from ..document import counted
from ..report import Cause
from .digits import with_decimals, with_digits
from .evidence import Evidence, spread
from .links import LINKS, Exp, Link, Sigmoid, Sorted
from .standard import Margins, Standard

_MOST_COLUMN_ORDERS = 1500


@dataclass(frozen=True)
class Fault:
    """What a port does wrong, what it should do, and the fields that this changes."""

    name: str
    does: str  # completes "The port ..."
    remedy: str
    of_standard: dict[str, Any] = field(default_factory=dict)
    of_forest: dict[str, Any] = field(default_factory=dict)

    def applied(self, standard: Standard) -> Standard:
        forest = standard.forest._replace(**self.of_forest)
        return replace(standard, forest=forest, **self.of_standard)

    def clashes(self, other: "Fault") -> bool:
        return not {*self.of_standard, *self.of_forest}.isdisjoint(
            {*other.of_standard, *other.of_forest}
        )


def single_cause(evidence: Evidence) -> Cause | None:
    """Return the one fault that gives all the port's answers, if one does."""
    standard = evidence.standard
    faults = chain(
        _common_faults(standard),
        _other_rounds(standard),
        _other_output_order(evidence),
        _any_intercept(evidence),
        _lost_trees(standard),
        _other_column_orders(standard),
        _lost_digits(standard),
    )
    return _first_that_fits(evidence, ((fault,) for fault in faults))


def double_cause(evidence: Evidence) -> Cause | None:
    """Return two common faults that together give all the port's answers, if any do."""
    pairs = combinations(_common_faults(evidence.standard), 2)
    return _first_that_fits(evidence, ((a, b) for a, b in pairs if not a.clashes(b)))


def _first_that_fits(evidence: Evidence, choices: Iterable[tuple[Fault, ...]]) -> Cause | None:
    for faults in choices:
        like = evidence.standard
        for fault in faults:
            like = fault.applied(like)
        if evidence.fits(like):
            does = ". It also ".join(fault.does for fault in faults)
            remedies = " ".join(fault.remedy for fault in faults)
            return Cause("+".join(fault.name for fault in faults), f"The port {does}.", remedies)
    return None


def _common_faults(standard: Standard) -> Iterator[Fault]:
    yield from _links(standard)
    yield from _intercepts(standard)
    yield from _comparisons(standard)
    yield from _missing_values(standard)
    yield from _trees(standard)


def _links(standard: Standard) -> Iterator[Fault]:
    own, objective = standard.link, standard.model.objective
    if type(own) is Sorted:
        does, remedy = "leaves each row's quantiles unsorted", "Sort them, as xgboost does."
        yield Fault("link", does, remedy, {"link": Link()})
    elif type(own) is not Link:
        remedy = "Add that step, or state that the port gives margins (--output margin)."
        does = f"gives margins: it leaves out the link function of {objective}, {own.name}"
        yield Fault("link", does, remedy, {"link": Link()})
    elif objective in LINKS:
        does = f"gives predictions, not margins: it applies the link function of {objective}"
        remedy = "Check it with --output prediction."
        yield Fault("link", does, remedy, {"link": LINKS[objective]})
    for other in (Exp(), Sigmoid()):
        if type(other) is not type(own):
            does = f"applies {other.name}, where {objective} has {own.name}"
            yield Fault("link", does, "Correct its link function.", {"link": other})
    if type(own) is Sigmoid:
        start = Margins(-standard.start.value, standard.start.error)
        does, remedy = "gives the probability of class 0", "Take that of class 1."
        yield Fault(
            "class order", does, remedy, {"start": start}, {"values": -standard.forest.values}
        )


def _intercepts(standard: Standard) -> Iterator[Fault]:
    stored, start = standard.model.intercept[None], standard.start.value
    for does, value in [
        ("leaves out the intercept (base_score)", 0 * stored),
        ("adds base_score as it is stored, without turning that intercept into a margin", stored),
        ("takes 0.5 for the intercept, in place of the model's base_score", 0 * stored + 0.5),
        ("takes the first output's intercept (base_score) for all", 0 * stored + start[0, 0]),
    ]:
        if not np.array_equal(value, start):
            yield _intercept(standard, does, value)


def _any_intercept(evidence: Evidence) -> Iterator[Fault]:
    standard = evidence.standard
    shift = evidence.best_shift(np.arange(len(evidence.table)), np.arange(standard.model.n_outputs))
    does = f"has another intercept (base_score): each margin is off by {rounded(shift)}"
    fault = _intercept(standard, does, standard.start.value + shift)
    # The shift is known only as well as the margins that it was found from.
    start = fault.of_standard["start"]._replace(error=evidence.margins.error.max(axis=0)[None])
    if (abs(shift) > 2 * start.error).any():
        yield replace(fault, of_standard={"start": start})


def _intercept(standard: Standard, does: str, value: np.ndarray) -> Fault:
    remedy = f"Start each row from the margin {rounded(standard.start.value[0], 9)}."
    start = Margins(value, standard.start.error + UNIT * abs(value))
    return Fault("intercept", does, remedy, {"start": start})


def _comparisons(standard: Standard) -> Iterator[Fault]:
    forest = standard.forest
    narrow = forest.threshold.astype(np.float32)
    above = np.nextafter(narrow, np.float32(np.inf)).astype(float)
    remedy = "Send a value left only if it is below the threshold."
    yield Fault("<=", "tests <= where xgboost tests <", remedy, of_forest={"threshold": above})
    # A model file has the shortest decimal, and a dump has nine digits.
    for decimal in (narrow.astype(str).astype(float), with_digits(forest.threshold, 9)):
        remedy = "Round both the value and the threshold to float32 before comparing them."
        does = "compares in float64, with the decimal that stands for each float32 threshold"
        yield Fault("float64", does, remedy, of_forest={"threshold": decimal})
        changed = {"threshold": np.nextafter(decimal, np.inf)}
        yield Fault("<=+float64", f"{does}, and tests <= for <", f"{remedy} Test <.", {}, changed)


def _missing_values(standard: Standard) -> Iterator[Fault]:
    default_left, remedy = standard.forest.default_left, "Follow each split's default direction."
    for side, directions in [
        ("left at every split", np.ones_like(default_left)),
        ("right at every split", np.zeros_like(default_left)),
        ("against each split's default direction", ~default_left),
    ]:
        yield Fault(
            "missing", f"sends missing values {side}", remedy, {}, {"default_left": directions}
        )
    for value in (0, -1, -999, -9999):
        yield Fault("missing", f"reads a missing value as {value}", remedy, {"missing_as": value})
    remedy = "Keep zeros as values: a sparse format may have dropped them."
    yield Fault("zero", "takes a zero for a missing value", remedy, {"marker": 0})
    if not np.isnan(standard.marker):
        does = f"takes {standard.marker:g} for a value, which the model has as its missing marker"
        yield Fault("missing", does, "Replace it by NaN first.", {"marker": np.nan})


def _trees(standard: Standard) -> Iterator[Fault]:
    model, forest = standard.model, standard.forest
    if (forest.weight != 1).any():
        remedy = "Multiply each tree's leaves by its entry in weight_drop."
        ones = np.ones_like(forest.weight)
        yield Fault("dart", "ignores the weights of DART's trees", remedy, {}, {"weight": ones})
    if model.n_outputs > 1 and (forest.width == 1).all():
        places, remedy = np.arange(len(forest.roots)), "Take each tree's output from tree_info."
        for how, output in [
            ("in turn", places % model.n_outputs),
            ("in equal runs", places * model.n_outputs // max(len(places), 1)),
            ("all to the first", 0 * places),
        ]:
            does = f"gives the trees to the wrong outputs: {how}"
            yield Fault("tree outputs", does, remedy, of_forest={"output": output})
    for count in sorted({model.n_rounds, min(model.n_rounds_used, model.n_rounds)}):
        yield _rounds(standard, count)


def _other_rounds(standard: Standard) -> Iterator[Fault]:
    return (_rounds(standard, count) for count in range(1, standard.model.n_rounds))


def _rounds(standard: Standard, count: int) -> Fault:
    does = f"predicts with {counted(count, 'round')}, in place of {standard.n_rounds:,}"
    if standard.model.best_iteration is not None:
        does += f" (early stopping found {standard.model.n_rounds_used:,} best)"
    remedy = f"Convert the right rounds or, if these are meant, state them with --rounds {count}."
    return Fault("rounds", does, remedy, {"n_rounds": count})


def _lost_trees(standard: Standard) -> Iterator[Fault]:
    for tree in range(standard.n_trees):
        weight = standard.forest.weight.copy()
        weight[tree] = 0
        yield Fault("lost tree", f"leaves out tree {tree}", "Add it.", {}, {"weight": weight})


def _other_output_order(evidence: Evidence) -> Iterator[Fault]:
    link, rows = evidence.standard.link, spread(np.arange(len(evidence.table)))
    low, _ = link.allowed(*evidence.margins.of(rows))
    answers = link.encode(evidence.answers[rows], low.shape[1])
    distances = np.array([abs(column[:, None] - low).sum(axis=0) for column in answers.T])
    if np.isfinite(distances).all():
        order = linear_sum_assignment(distances)[1].tolist()
        does = f"has the classes or outputs in another order: {order}"
        yield Fault("class order", does, "Put them in the model's.", {"order": tuple(order)})


def _other_column_orders(standard: Standard) -> Iterator[Fault]:
    remedy = "Give it the columns in the order that it expects, or convert with the model's."
    for how, columns in islice(_column_orders(standard), _MOST_COLUMN_ORDERS):
        does = f"reads the columns in another order: {how}"
        yield Fault("column order", does, remedy, {"columns": tuple(columns)})


def _column_orders(standard: Standard) -> Iterator[tuple[str, Iterable[int]]]:
    model, own = standard.model, np.arange(standard.model.n_features)
    by_name = np.argsort(model.feature_names or own.astype(str), kind="stable")
    yield "reversed", own[::-1]
    yield from (("shifted by one", np.roll(own, step)) for step in (1, -1))
    yield from (("sorted by name", order) for order in (by_name, by_name.argsort()))
    for a, b in combinations(own.tolist(), 2):
        swapped = own.copy()
        swapped[[a, b]] = b, a
        yield f"{model.feature_label(a)} and {model.feature_label(b)} are swapped", swapped
    for order in permutations(own.tolist()) if len(own) <= 6 else ():
        yield f"it takes the features from the columns {list(order)}", order


def _lost_digits(standard: Standard) -> Iterator[Fault]:
    remedy = "Write each number with nine significant digits."
    for name, key in (("thresholds", "threshold"), ("leaves", "values")):
        numbers = getattr(standard.forest, key)
        forms = {"float16": numbers.astype(np.float16).astype(float)}
        for count in range(8, 1, -1):
            forms[f"{count} significant digits"] = with_digits(numbers, count)
            forms[f"{count} decimals"] = with_decimals(numbers, count)
        for form, printed in forms.items():
            for read in (printed.astype(np.float32).astype(float), printed):
                does = f"has its {name} rounded to {form}"
                yield Fault(f"rounded {name}", does, remedy, of_forest={key: read})


def rounded(values: np.ndarray, digits: int = 3) -> str:
    return ", ".join(f"{value:.{digits}g}" for value in values)
