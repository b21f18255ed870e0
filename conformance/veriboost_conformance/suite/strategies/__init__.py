"""The hypothesis strategies from which the examples come.

    edge_cases    tiny problems aimed at trouble, for the implementations that must equal xgboost
    portable      moderate numbers and few values, on which any right implementation can be judged
    generated     tables built from a seed, for the paths that small inputs never reach

The other modules hold their parts. A new objective is one entry in `objectives`, and a
new way of training is a few lines in `modes`.
"""
