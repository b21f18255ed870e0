"""Hand arrays and frames to the reference, which takes lists."""

from typing import Any

import numpy as np
import veriboost_reference as reference

from .dataset import Dataset, as_numbers
from .errors import InputError


def reference_dataset(data: Dataset) -> reference.Dataset:
    extras = {name: np.asarray(values).tolist() for name, values in data.extras.items()}
    labels = [] if data.labels is None else data.labels.tolist()
    return reference.Dataset(as_numbers(data.features).tolist(), labels, **extras)


def train_reference(
    data: Dataset, params: dict[str, Any], rounds: int, dialect: str, **keywords: Any
) -> reference.Model:
    table = vars(reference_dataset(data))
    try:
        return reference.train(
            {"dialect": dialect, **params}, num_boost_round=rounds, **table, **keywords
        )
    except ValueError as error:
        raise InputError(f"The reference refuses this job: {error}") from error


def predict_reference(model: reference.Model, features: Any) -> np.ndarray:
    return np.array(model.predict(as_numbers(features).tolist()))
