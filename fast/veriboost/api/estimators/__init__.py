"""The scikit-learn estimators. Only `veriboost.sklearn` imports this, when first needed."""
