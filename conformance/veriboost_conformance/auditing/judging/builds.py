"""A release can draw its columns in two ways, and a model file does not say which.

libstdc++ changed how it scales a random word to a range in GCC 11. Up to 3.4, PyPI's `xgboost` is
built with an older GCC, and `xgboost-cpu` with a newer one. Their shuffles seldom part.
"""

from dataclasses import replace

from ..derivation.rows import Columns
from ..inputs.case import Case
from .examination import Examination, Progress, examine


def depends_on_build(case: Case) -> bool:
    return case.samples_columns and case.knows_samples and case.dialect.draws_by_division


def examine_as_built(case: Case, columns: Columns, progress: Progress | None = None) -> Examination:
    """Hold the whole model to the one way of drawing that it follows further."""
    usual = examine(case, columns, progress)
    if usual.first_failure is None or not depends_on_build(case):
        return usual
    newer = replace(case, dialect=replace(case.dialect, draws_by_division=False))
    attempt = examine(newer, columns, to_first_failure=True)
    if attempt.reach <= usual.reach:
        return usual
    return examine(newer, columns) if attempt.first_failure else attempt
