"""Gradient boosted trees, in the order in which they are taught.

    data, tree, losses, objective, sketch, splits, sampling, growing, boosting,
    importance, metrics, early_stopping

Equations are numbered as in Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System" (2016),
here called the paper. Wherever a signature says `float`, a `Fraction` does as well.
"""
