"""What differed between two trainings, going by the inputs from which each model follows.

A parameter is named only if it matters: with the other's in its place, a model fails.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ..auditing import scope
from ..auditing.checks import check_model
from ..auditing.inputs import AuditInputs
from ..auditing.reading.parameters import gather_parameters
from ..report import Cause
from .evident import followed_by, other_order, real
from .names import columns_in_words, renumbering
from .sides import Side

Swap = Callable[[AuditInputs, AuditInputs], AuditInputs]  # gives the first something of the second
_BY_POSITION = ("monotone_constraints", "interaction_constraints", "feature_weights")
_DATA = {"labels": "labels", "weights": "weights", "base_margin": "base margins"}


def other_data(a: Side, b: Side) -> Cause | None:
    """Return how the data differed, in the features that both models have."""
    one, other = _shared_features(a.inputs, b.inputs)
    if one.shape == other.shape and not _equal(one, other):
        if _equal(np.nan_to_num(one), np.nan_to_num(other)):
            return _zeros(*((a, b) if np.isnan(one).sum() > np.isnan(other).sum() else (b, a)))
        if sorted(map(np.ndarray.tobytes, one.T)) == sorted(map(np.ndarray.tobytes, other.T)):
            return other_order("The models were trained on the same columns in another order.")
    kinds = [] if _equal(one, other) else ["feature values"]
    for name, words in _DATA.items():
        kinds += [words] * (not _equal(getattr(a.inputs.data, name), getattr(b.inputs.data, name)))
    what = "rows" if kinds[:2] == ["feature values", "labels"] else " and ".join(kinds)
    return with_audits(real(f"the models saw other {what}"), a, b) if kinds else None


def with_audits(cause: Cause, *sides: Side) -> Cause:
    """Add to a cause what the models' own audits found."""
    found = [(side.name, side.report.cause) for side in sides]
    told = [
        f"The {name} one's audit says: {own}"
        for name, own in found
        if own and own.name != "unknown"
    ]
    return followed_by(cause, *told)


def _shared_features(a: AuditInputs, b: AuditInputs) -> tuple[np.ndarray, np.ndarray]:
    moved = renumbering(b.model.feature_names, a.model.feature_names)
    places = np.array([moved.get(feature, feature) for feature in range(b.model.n_features)])
    shared = places < a.model.n_features
    return a.data.features[:, places[shared]], b.data.features[:, shared]


def _equal(one: np.ndarray | None, other: np.ndarray | None) -> bool:
    if one is None or other is None:
        return one is other
    return np.array_equal(one, other, equal_nan=True)


def _zeros(sparse: Side, dense: Side) -> Cause:
    return Cause(
        "zeros",
        f"Zeros against missing values: where the {dense.name} model saw zeros, the {sparse.name} "
        "saw missing values, as it would in a sparse matrix.",
        "Give each model its data in the form that it was trained on. "
        "To get one model, train both on dense data or both on sparse.",
    )


def other_parameters(a: AuditInputs, b: AuditInputs) -> str:
    """List the parameters that differ and matter, unless each is its release's default."""
    used = dict.fromkeys(p.name for own in (a, b) for p in scope.parameters_used(own))
    names = [name for name in used if a.params[name] != b.params[name]]
    skipped = {*changed_defaults(a, b), *(_BY_POSITION * bool(columns_in_words(a.model, b.model)))}
    found = [name for name in names if name not in skipped and matters(taking(name), a, b)]
    return ", ".join(
        "other intercepts" if name == "base_score" else f"{name} {values(name, a, b)}"
        for name in found
    )


def values(name: str, a: AuditInputs, b: AuditInputs) -> str:
    return f"{a.params[name]} and {b.params[name]}"


def taking(*names: str) -> Swap:
    return lambda own, other: own.with_params({name: other.params[name] for name in names})


def matters(swap: Swap, a: AuditInputs, b: AuditInputs) -> bool:
    swapped = swap(a, b), swap(b, a)
    return any(
        scope.unsupported(inputs) or check_model(inputs, to_first_failure=True).findings
        for inputs in swapped
    )


def changed_defaults(a: AuditInputs, b: AuditInputs) -> list[str]:
    one, other = _defaults(a), _defaults(b)
    return [name for name in one if name in other and one[name] != other[name]]


def _defaults(inputs: AuditInputs) -> dict[str, Any]:
    """Return the parameters that have their release's default."""
    usual = gather_parameters(
        replace(inputs.model, config=None, stored_params={}), None, inputs.dialect
    )
    used = scope.parameters_used(inputs)
    return {p.name: p.value for p in used if usual.is_assumed(p.name) and usual[p.name] == p.value}
