"""Where the examples come from.

`edge_cases` aims at trouble, for the implementations that must equal xgboost bit for bit. `portable` keeps
to moderate numbers and few values, on which any right implementation can be judged. `generated`
grows tables from a seed, for the paths that small inputs never reach.
"""
