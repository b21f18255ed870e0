"""Read one table for two models, which may have other columns or another order."""

from typing import Any

import numpy as np

from ..auditing.inputs import AuditInputs
from ..auditing.reading.arguments import read_inputs
from ..auditing.reading.features import BY_POSITION
from ..errors import InputError
from ..models.model import Model
from .names import counterpart, share_names


def read_first(a: Model, b: Model, X: Any, y: Any, params: Any, **keywords: Any) -> AuditInputs:
    """Return the inputs of `a`, leaving out the columns that are there for `b` alone."""
    table = X.to_pandas() if hasattr(X, "to_pandas") else X
    if hasattr(table, "iloc") and table.ndim == 2 and share_names(a, b):
        theirs = set(b.feature_names) - set(a.feature_names)
        table = table.drop(columns=[name for name in table if str(name) in theirs])
    return read_inputs(a, table, y, params, needs_labels=False, **keywords)


def read_second(
    first: AuditInputs, b: Model, X: Any, y: Any, params: Any, **keywords: Any
) -> AuditInputs:
    """Return the inputs of `b`. Columns without names stand in the first model's order."""
    a = first.model
    if BY_POSITION in first.data.notes and share_names(a, b) and a.feature_names != b.feature_names:
        places = [counterpart(feature, b, a) for feature in range(b.n_features)]
        if None in places:
            raise InputError(f"The data lacks the feature {b.feature_label(places.index(None))}.")
        X = first.data.features[:, np.array(places)]
    return read_first(b, a, X, y, params, **keywords)
