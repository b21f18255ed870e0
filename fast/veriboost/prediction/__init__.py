"""Predicting with finished trees.

`forest.Forest` is the entry point, and chooses among the rest. `vector_forest.make_forest` gives
one for trees of any kind.
"""
