"""Hooks that run around each round of training."""

from veriboost.api.training.callbacks import (
    EarlyStopping,
    EvaluationMonitor,
    LearningRateScheduler,
    ProgressBar,
    TrainingCallback,
    TrainingCheckPoint,
)

__all__ = [
    "EarlyStopping",
    "EvaluationMonitor",
    "LearningRateScheduler",
    "ProgressBar",
    "TrainingCallback",
    "TrainingCheckPoint",
]
