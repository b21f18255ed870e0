"""What the audit needs for XGBoost's relatives: LightGBM and scikit-learn's histogram boosting.

Their weight and gain are XGBoost's, so the routing, the sums, the bounds and the checks are
shared. What differs is here: parameters, float64 margins, bins and the rule on a leaf's rows.
"""
