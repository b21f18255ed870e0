"""What xgboost adds to the trees of the textbook. Each subject can be read by itself.

    categories     splits on sets of categories
    constraints    predictions that only rise with a feature; features that must not interact
    sampling       forests, and columns that are drawn by weight
    targets        several columns of labels
    queries        rows that come in groups, as in ranking
    shapley        SHAP values
    order_free     veriboost's own addition: one model for any order of the rows

Three modules join these to the textbook. `parameters` extends its `TreeParameters`, `task` its
`Task`, and `dialect` its `Rules`.
"""
