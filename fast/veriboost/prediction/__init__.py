"""Predicting with finished trees.

`forest.Forest` is the entry point, and chooses among the rest.
"""
