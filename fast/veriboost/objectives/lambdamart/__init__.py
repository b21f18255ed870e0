"""The kernels of the ranking objectives.

queries         sorting one query's rows by their margins
pairs           choosing pairs of rows, and adding up their gradients
swaps           what each pair is worth to the metric
position_bias   the correction for where a row was shown
"""
