"""A release can draw its columns in two ways, and a model file does not say which.

libstdc++ changed how it scales a random word to a range in GCC 11. Up to 3.4, PyPI's `xgboost` is
built with an older GCC, and `xgboost-cpu` with a newer one. Their shuffles seldom part.
"""

from dataclasses import replace

from ..derivation.rows import Columns
from ..inputs.audit_inputs import AuditInputs
from .results import CheckResults, Progress, check_model


def depends_on_build(inputs: AuditInputs) -> bool:
    return inputs.samples_columns and inputs.knows_samples and inputs.dialect.draws_by_division


def check_either_build(
    inputs: AuditInputs, columns: Columns, progress: Progress | None = None
) -> CheckResults:
    """Hold the whole model to the one way of drawing that it follows further."""
    usual = check_model(inputs, columns, progress)
    if usual.first_failure is None or not depends_on_build(inputs):
        return usual
    newer = replace(inputs, dialect=replace(inputs.dialect, draws_by_division=False))
    attempt = check_model(newer, columns, to_first_failure=True)
    if attempt.reach <= usual.reach:
        return usual
    return check_model(newer, columns) if attempt.first_failure else attempt
