"""Explanations of a model's predictions."""

from veriboost.api.shap_values import shap_values

__all__ = ["shap_values"]
