"""The checks of what a model stores of the end of training: tree weights and position biases."""

from collections.abc import Iterator

import numpy as np

from ...models.model import BIAS_KEYS, number
from ...report import Finding
from ..derivation.statistics import Round
from ..inputs import AuditInputs
from ..objectives.ranking import n_biased_positions
from ..rounded import TINY, UNIT


def end_findings(inputs: AuditInputs, last: Round) -> Iterator[Finding]:
    """Hold a model to the state that its last round left."""
    if not inputs.is_cut_short:
        yield from _scale_findings(inputs, last.scales.after)
        yield from _bias_findings(inputs, last.position_biases)


def _scale_findings(inputs: AuditInputs, derived: np.ndarray) -> Iterator[Finding]:
    """The weights follow from the parameters alone, so they must agree to the last bit."""
    stored = inputs.model.scales
    source = "the trees that the seed drops give" if inputs.has_dropout else "without dropout it is"
    for index in np.flatnonzero(stored != derived).tolist():
        own, due = float(stored[index]), float(derived[index])
        message = f"the tree's DART weight is {number(own)}, but {source} {number(due)}"
        yield Finding("tree_weight", message, index, None, own, due)


def _bias_findings(inputs: AuditInputs, biases: np.ndarray | None) -> Iterator[Finding]:
    lengths, count = [*map(len, inputs.model.position_biases)], n_biased_positions(inputs)
    if lengths != [count] * 2 * bool(count):
        held = " and ".join(map(str, lengths)) or "no"
        message = f"the model stores {held} position biases, but training has {count} of each kind"
        yield Finding("position_bias", message, None, None, lengths, count)
    elif biases is not None:
        padded = np.pad(biases, [(0, 0), (0, count - biases.shape[1])], "edge")
        for key, stored, derived in zip(
            BIAS_KEYS, inputs.model.position_biases, padded, strict=True
        ):
            with np.errstate(over="ignore"):
                follows = np.isclose(stored, derived.astype("f4"), 2 * UNIT, TINY, equal_nan=True)
            for position in np.flatnonzero(~follows).tolist():
                own, due = stored[position].item(), derived[position].item()
                message = (
                    f"the bias {key} of position {position} is {number(own)}, "
                    f"but the data gives {due:.9g}"
                )
                yield Finding("position_bias", message, None, None, own, due)
