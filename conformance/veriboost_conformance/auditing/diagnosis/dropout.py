"""Other settings of DART. The seed and the parameters alone give the trees' weights."""

from collections.abc import Iterator
from itertools import islice, product
from typing import Any

import numpy as np

from ..inputs import AuditInputs
from .changes import USUAL_SEEDS, Change, seeds_to_try
from .first_tree import draws_alone

_USUAL: dict[str, tuple] = {
    "rate_drop": (0.1, 0.2, 0.3, 0.05, 0.5, 0.15, 0.25, 0.4, 0.01, 0.02, 0.0),
    "skip_drop": (0.0, 0.5, 0.1, 0.2, 0.3),
    "one_drop": (False, True),
    "sample_type": ("uniform", "weighted"),
    "normalize_type": ("tree", "forest"),
}
MOST_FITTING = 8  # settings that are tried on the trees, as several can give the same weights


def other_dropouts(inputs: AuditInputs) -> Iterator[Change]:
    """Yield the settings that give the stored weights, if those in force do not."""
    is_concerned = inputs.has_dropout or (inputs.model.scales != 1).any()
    if is_concerned and inputs.knows_samples and not _gives_the_weights(inputs):
        fitting = filter(_gives_the_weights, map(inputs.with_params, _settings(inputs)))
        yield from map(Change, islice(fitting, MOST_FITTING))


def _settings(inputs: AuditInputs) -> Iterator[dict[str, Any]]:
    """Yield the fewest changes first."""
    params = inputs.params
    choices = (dict.fromkeys([params[name], *values]) for name, values in _USUAL.items())
    tried = [dict(zip(_USUAL, values, strict=True)) for values in product(*choices)]
    tried.sort(key=lambda each: sum(value != params[name] for name, value in each.items()))
    booster = {"booster": "dart"} if inputs.dialect.has_dart_booster else {}
    if inputs.has_dropout:
        yield {"rate_drop": 0.0, "skip_drop": 0.0, "one_drop": False}
        yield from ({"seed": seed} for seed in seeds_to_try(inputs))
        rounds = range(max(inputs.first_round, 1), inputs.model.n_rounds)
        yield from ({"resumed_at": (index,)} for index in rounds)
    for seed in dict.fromkeys([params["seed"], USUAL_SEEDS[0]]):
        yield from (each | booster | {"seed": seed} for each in tried)


def _gives_the_weights(inputs: AuditInputs) -> bool:
    """A weight never rises, so the draws can stop at the first that falls too low."""
    stored, derived = inputs.model.scales, np.empty(0)
    for _, _, scales in draws_alone(inputs):
        if ((derived := scales.after) < stored[: len(derived)]).any():
            return False
    return inputs.is_cut_short or np.array_equal(derived, stored)
