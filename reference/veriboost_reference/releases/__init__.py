"""Where xgboost departs from the paper. No departure changes the method, but each changes bits.

    common    what every release does in place of the paper's rule
    v3_2      the rest of what 3.2 does: the rules that a later release changed
    v3_4      how 3.4 differs from 3.2
    v3_5      how 3.5 differs from 3.4

Each is a subclass of the one before. A rule that differs between releases has one name, which the
engine, the audit and docs/dialects.md use too. Here it is an attribute, or it stands in backticks
at the start of a method's docstring.

The longer formulas are in `gains`, `cuts`, `summaries` and `draws`. Those of an objective are
beside the paper's, in `objectives`.
"""
