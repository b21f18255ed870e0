"""What an implementation can declare in `SUPPORTS`."""

import difflib
from typing import Any

from ..errors import InputError

METHODS = ("hist", "exact", "approx")
CORE_OBJECTIVES = ("reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax")
LOG_LINK_OBJECTIVES = ("count:poisson", "reg:gamma", "reg:tweedie")
COLUMN_RATES = ("colsample_bytree", "colsample_bylevel", "colsample_bynode")
PARAMETERS = (
    "alpha",
    "gamma",
    "max_delta_step",
    "max_leaves",
    "grow_policy",
    "scale_pos_weight",
    "subsample",
    *COLUMN_RATES,
    "monotone_constraints",
    "interaction_constraints",
)
INPUTS = ("missing", "sample_weight", "base_margin", "sparse", "categorical", "category_names")

EVERYTHING = frozenset(
    (*METHODS, *CORE_OBJECTIVES, *LOG_LINK_OBJECTIVES, *PARAMETERS, *INPUTS, "intercept")
)

# What follows is asked of the built-in implementations alone.
QUANTILE_OBJECTIVES = ("reg:absoluteerror", "reg:quantileerror", "reg:expectileerror")
POINTWISE_OBJECTIVES = (
    *LOG_LINK_OBJECTIVES,
    *QUANTILE_OBJECTIVES,
    "reg:logistic",
    "binary:logitraw",
    "binary:hinge",
    "reg:squaredlogerror",
    "reg:pseudohubererror",
)
SURVIVAL_OBJECTIVES = ("survival:cox", "survival:aft")
RANKING_OBJECTIVES = ("rank:ndcg", "rank:pairwise", "rank:map")
FURTHER_OBJECTIVES = (*POINTWISE_OBJECTIVES, *SURVIVAL_OBJECTIVES, *RANKING_OBJECTIVES)
STRUCTURES = (
    "categorical",
    "monotone_constraints",
    "interaction_constraints",
    "feature_weights",
    "targets",
    "num_parallel_tree",
)


def built_in_capabilities(dialect: str) -> frozenset[str]:
    """xgboost 3.2 fits quantiles by another algorithm, which veriboost does not follow."""
    everything = EVERYTHING | {*FURTHER_OBJECTIVES, *STRUCTURES}
    return everything - set(QUANTILE_OBJECTIVES) if dialect == "3.2" else everything


def declared_capabilities(declared: Any, name: str) -> frozenset[str]:
    """Check a declaration: a misspelt entry would silently skip its properties."""
    if declared is None:
        return EVERYTHING
    if not isinstance(declared, set | frozenset | list | tuple):
        raise InputError(f"SUPPORTS of {name} must be a set of names.")
    for entry in map(str, declared):
        if entry not in EVERYTHING:
            nearest = difflib.get_close_matches(entry, EVERYTHING, n=1, cutoff=0)[0]
            raise InputError(
                f"SUPPORTS of {name} has the unknown {entry!r}; the nearest is {nearest!r}."
            )
    supports = frozenset(declared)
    if "reg:squarederror" not in supports or supports.isdisjoint(METHODS):
        raise InputError(
            f"SUPPORTS of {name} must hold 'reg:squarederror' and one of {', '.join(METHODS)}."
        )
    return supports
