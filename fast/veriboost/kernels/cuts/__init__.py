"""The weighted quantile sketches, which find each feature's cuts: the thresholds between its bins.

`survey` and then `streaming` serve hist, and `presorted` serves approx. They are made of the
operations in `summaries` and `merging`, with shortcuts in `unweighted`, and put their cuts into
`results`. `cells` helps to find true quantiles for `order_free`.
"""
