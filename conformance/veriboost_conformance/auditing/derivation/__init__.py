"""What the data says about each node of a tree: sums, weights, gains and rival splits."""
