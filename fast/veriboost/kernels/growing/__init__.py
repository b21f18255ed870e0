"""What all tree methods share while a tree grows.

state            the growing tree, as arrays indexed by node
rows, features   the samples of rows and of features; the update of the margins
gradient_based   the sample of rows that favours large gradients
scores           leaf weights and gains
best_split       the best of a feature's candidate splits
scalar_leaves    the nodes of an ordinary tree
vector_leaves    those of a tree for all outputs, with their formulas in vector_scores
steps            the order in which nodes are searched and split
rounds           several rounds in one call
"""
