"""The failures that a platform could explain, where its rules could not be measured."""

from dataclasses import replace

import numpy as np

from ...report import Cause
from ..checks import CheckResults, check_any_build
from ..derivation import TreeStatistics
from ..derivation.cuts import coarse_features
from ..inputs import AuditInputs
from ..objectives import objective_of
from ..rounded import summation_error

OTHER_ROUNDING = Cause(
    "platform",
    "The model differs from xgboost's only as much as another C library's rounding could explain, "
    "as on macOS or Arm.",
    "If it was trained there, add platform='macos' to the parameters, which allows for that.",
)
OTHER_CUTS = Cause(
    "platform",
    "Every stored number follows, but not every cut. On a platform such as macOS, the rounding or "
    "the order of the sketch's weights could move a cut, which the audit cannot replay.",
    "To have the cuts checked, train on Linux or Windows, or with veriboost's order_free.",
)


def unmeasured_platform(failed: CheckResults, stats: TreeStatistics) -> Cause | None:
    """Return the cause if the model fits once such a platform's freedom is allowed for."""
    inputs = stats.inputs
    if inputs.dialect.foreign or failed.contradicts_itself or _breaks_a_true_tie(failed, stats):
        return None
    unsure = inputs.with_dialect(unknown_c_library=True)
    if objective_of(inputs).calls_c_library and _fits(unsure):
        return OTHER_ROUNDING
    only_cuts = failed.first_checks <= {"threshold", "best_split", "unsplit"}
    if only_cuts and _cuts_could_move(inputs) and _fits(replace(unsure, knows_cuts=False)):
        return OTHER_CUTS
    return None


def _breaks_a_true_tie(failed: CheckResults, stats: TreeStatistics) -> bool:
    """Say whether two splits tie by their very sums, so that they do on any platform."""
    return any(
        f.check == "tie" and stats.earlier.has_same_sums[f.node] for f in failed.first_findings
    )


def _fits(inputs: AuditInputs) -> bool:
    return not check_any_build(inputs, to_first_failure=True).findings


def _cuts_could_move(inputs: AuditInputs) -> bool:
    """Say whether the sketch is given hessians, or adds up the weights of ties inexactly."""
    data, coarse = inputs.data, coarse_features(inputs)
    if not coarse or not inputs.knows_cuts or inputs.params["order_free"]:
        return False
    objective = objective_of(inputs)
    if (
        inputs.method == "approx"
        and objective.calls_c_library
        and not objective.has_constant_hessian
    ):
        return True
    if data.weights is None or not summation_error(data.weights.astype("f4"), in_float32=True):
        return False
    return any(np.diff(data.columns[f].rank_starts[:-1]).max() > 2 for f in coarse)
