"""From values to codes, laid out for building histograms.

A cell's code is the number of its bin, or the number after the last bin if it is missing.
"""
