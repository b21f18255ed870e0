"""What xgboost adds to the trees of the textbook. Each subject can be read by itself.

    categories          splits on sets of categories
    constraints         predictions that only rise with a feature; features that must not interact
    sampling            forests, and columns that are drawn by weight
    gradient_sampling   rows that are drawn by the size of their gradients
    dropout             DART: rounds that leave earlier trees out
    updating            an earlier model's trees, refreshed on new rows or pruned
    targets             several columns of labels
    vector_leaves       one tree for all the outputs
    projection          a cheaper search for such a tree
    queries             rows that come in groups, as in ranking
    position_bias       ranking by clicks, which favour the rows that were shown first
    shapley             SHAP values
    order_free          veriboost's own addition: one model for any order of the rows

Four modules join these to the textbook. `parameters` extends its `TreeParameters`, `task` its
`Task`, `dialect` its `Rules`, and `ensemble` its sum of trees.
"""
