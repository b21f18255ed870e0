"""The second chapter: what xgboost adds to the method. Each module can be read by itself.

    categories, constraints, sampling        change how a tree is grown; `booster` joins them in
    losses, quantiles, survival, ranking     are further losses
    targets, metrics, shapley                several labels, judging a model, explaining it
    gradients, objectives, evaluation        apply those formulas to a table, and name them
    order_free                               is veriboost's own: one model for any order of rows

`exp`, `log` and their kin come from `library.overloads`. They keep the precision of their argument,
so that one formula serves the paper in double precision and xgboost in single.
"""
