"""Where xgboost departs from the textbook. Each departure is a named function.

None of them changes the method, and every one of them changes the bits of a model.
"""
