"""The capabilities that an implementation can declare in `SUPPORTS`, and the check of that set."""

import difflib
import inspect
from typing import Any

from ..errors import InputError

METHODS = ("hist", "exact", "approx")
CORE_OBJECTIVES = ("reg:squarederror", "binary:logistic", "multi:softprob", "multi:softmax")
LOG_LINK_OBJECTIVES = ("count:poisson", "reg:gamma", "reg:tweedie")
COLUMN_RATES = ("colsample_bytree", "colsample_bylevel", "colsample_bynode")
CONSTRAINTS = ("monotone_constraints", "interaction_constraints")
_OPTIONS = ("alpha", "gamma", "max_delta_step", "max_leaves", "grow_policy", "scale_pos_weight")
PARAMETERS = (*_OPTIONS, "subsample", *COLUMN_RATES, *CONSTRAINTS)
INPUTS = ("missing", "sample_weight", "base_margin", "sparse", "categorical", "category_names")

# What a module with xgboost's API and no `SUPPORTS` is asked. It must never grow, or a module that
# passes one release of the suite would fail the next. New capabilities go in `ON_REQUEST`.
EVERYTHING = frozenset(
    (*METHODS, *CORE_OBJECTIVES, *LOG_LINK_OBJECTIVES, *PARAMETERS, *INPUTS, "intercept")
)
ON_REQUEST = frozenset(
    ("dart", "multi_output_tree", "gradient_based", "refresh", "prune", "lambdarank_unbiased")
)
FLOAT32_SUMS = "float32_sums"  # no capability, but a request for the bounds of float32 sums
XGBOOST_API = "xgboost's API"  # this one is found, not declared


class NotOffered(BaseException):
    """A library lacks a name that a property needs. To hypothesis, an Exception is a failure."""


def offered(owner: Any, name: str, *keywords: str) -> Any:
    """Return a function of a library or of its booster, provided that it takes these keywords."""
    if not hasattr(owner, name):
        raise NotOffered(name)
    try:
        inspect.signature(getattr(owner, name)).bind_partial(**dict.fromkeys(keywords))
    except TypeError:
        raise NotOffered(f"{name}({', '.join(keywords)})") from None
    except ValueError:  # compiled code may have no signature
        pass
    return getattr(owner, name)


def declared_capabilities(declared: Any, name: str) -> frozenset[str]:
    """Check `SUPPORTS`, as a misspelt entry would silently skip its properties."""
    if declared is None:
        return EVERYTHING
    if not isinstance(declared, set | frozenset | list | tuple):
        raise InputError(f"SUPPORTS of {name} must be a set of names.")
    for entry in map(str, declared):
        if entry not in (known := EVERYTHING | ON_REQUEST | {FLOAT32_SUMS}):
            nearest = difflib.get_close_matches(entry, known, n=1, cutoff=0)[0]
            raise InputError(
                f"SUPPORTS of {name} has the unknown {entry!r}; the nearest is {nearest!r}."
            )
    supports = frozenset(declared)
    if "reg:squarederror" not in supports or supports.isdisjoint(METHODS):
        raise InputError(
            f"SUPPORTS of {name} must hold 'reg:squarederror' and one of {', '.join(METHODS)}."
        )
    return supports
