"""Training and cross-validation."""

from veriboost.api.training.cross_validation import cv
from veriboost.api.training.train import train

__all__ = ["cv", "train"]
