"""The boosting loop, which turns each round's gradients into trees and updates the margins.

trainer            the margins and the gradients; start here
growing            rounds that grow trees, with their `tree_methods` and `compiled_rounds`
updating           rounds that refresh or prune the trees of an earlier model
dropout            DART's choice of trees to leave out, and their weights
row_sampling       each tree's rows, which `gradient_based` may choose
projection         fewer gradients for trees with vector leaves
quantizer          the rounded gradients of order-free training
randomness         the generators
"""
