"""Gradients of the further objectives, in xgboost's precision and order of operations."""
