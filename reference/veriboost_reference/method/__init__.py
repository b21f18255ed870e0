"""Gradient boosted trees, in the order in which they are taught.

    data, tree                          the table, and the model
    losses, objective                   what a tree minimises; its leaf weight and its gain
    sketch, splits, sampling, growing   how one tree is found
    boosting                            how trees are added up
    importance, metrics, early_stopping how a model is judged

Equations are numbered as in Chen and Guestrin, "XGBoost: A Scalable Tree Boosting System" (2016),
here called the paper. Wherever a signature says `float`, a `Fraction` does as well.

`params` holds xgboost's parameters. Where xgboost departs from the paper, the code asks
`params.dialect` for the rule. On a first reading take each such rule to be the paper's:
`dialect.leaf_weight` is `objective.leaf_weight`, `dialect.rounded` changes nothing, and so on.
`dialects.PAPER` lists them all.
"""
