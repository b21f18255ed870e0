"""SHAP values: sharing a margin out among the features, for a block of rows at a time.

`planning` prepares the trees, and `blocks` has the kernel. It runs one of three algorithms:
`approximate`, or the walk of `exact` with the steps of `many_rows` or of `one_row`.
"""
