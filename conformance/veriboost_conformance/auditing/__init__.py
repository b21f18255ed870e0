"""The audit: does a model follow from its training data?

Each part needs only those above it. Read them in this order:

    compiling, threads   plumbing
    c_library            exp and log, as each platform rounds them
    rounded              numbers that carry a bound on their rounding error
    inputs               the validated model, data, parameters and dialect
    objectives           gradients and intercepts, with a module for each family
    derivation           replays training, and derives each node's statistics from the data
    relatives            the same for LightGBM and scikit-learn
    checks               holds the stored model to those statistics
    reading              turns a user's arguments into `inputs`
    diagnosis            finds out why a model failed
    stopping             holds the best round to the held-out rows
    scope, verdict       the report
    on_dask, audit       the entry points

It shares no formula with the engine or the reference.
From the engine it takes only the sketch, the metrics, and the parsing of files and decimals.
"""

from .audit import audit, model_sums_are_exact
from .diagnosis import defects

__all__ = ["audit", "defects", "model_sums_are_exact"]
