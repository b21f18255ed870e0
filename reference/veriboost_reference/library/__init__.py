"""Where xgboost departs from the textbook. Each departure is a named function.

None of them changes the method, but each changes the bits of a model or of a metric.
"""
