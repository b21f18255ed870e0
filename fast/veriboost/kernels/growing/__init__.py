"""What all tree methods share while a tree grows.

state            the growing tree, as arrays indexed by node
rows, features   the samples of rows and of features; the update of the margins
scores           leaf weights and gains
best_split       the best of a feature's candidate splits
steps            the order in which nodes are searched and split
rounds           several rounds in one call
"""
