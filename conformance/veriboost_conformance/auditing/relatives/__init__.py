"""The statistics of trees from XGBoost's relatives, LightGBM and scikit-learn.

Their weight and gain are XGBoost's, so the routing, the sums, the bounds and most checks are
shared. What differs is here: float64 margins, the bins and the rule on a leaf's rows.
"""
