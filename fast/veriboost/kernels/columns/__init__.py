"""Split search over sorted columns: the exact greedy method, and hist on very sparse data.

`blocks` sorts each column once. While a tree grows, `partition` keeps each column's entries grouped
by node, and `searching` scans each node's entries for its best split. Where exact's nodes are
large, `screening` first rules out most entries, by the sums of the bins in `coarse_bins`.
`recoding` uses the sorted columns to bin the data anew for each tree of approx.
"""
