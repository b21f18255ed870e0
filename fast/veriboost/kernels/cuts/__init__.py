"""The weighted quantile sketches, which find each feature's cuts: the thresholds between its bins.

`streaming` serves hist and `presorted` serves approx. Both are made of the operations in
`summaries`, and put their cuts into `results`. `cells` helps to find true quantiles for
`order_free`.
"""
