"""Training and cross-validation."""

from veriboost.api.cross_validation import cv
from veriboost.api.training import train

__all__ = ["cv", "train"]
