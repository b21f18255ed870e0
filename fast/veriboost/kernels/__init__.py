"""The compiled loops, and the records of arrays that they work on.

In the order in which training uses them:

    cuts          the quantile sketches, which choose each feature's bins
    bins          replacing values by their bins, and bundling features
    growing       what all tree methods share: gains, the best split, the order of growth
    histograms    split search over histograms, for hist and approx
    columns       split search over sorted columns, for exact and for very sparse data
    projection    fewer targets for a tree with vector leaves
    updating      refreshing and pruning the trees of an earlier model
    predicting    walking finished trees
    shap          SHAP values

A kernel's docstring names the arrays that it writes. After "Reference:" it names the function of
`veriboost_reference` that it must agree with, so a search for that name leads from the textbook
to the same step here. A kernel without one only plans work or moves data, which the reference has
no need to do. Kernels allocate nothing and trust their arguments.
"""
