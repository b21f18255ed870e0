"""Early stopping: give up once the score on held-out rows has stopped improving."""

from collections.abc import Sequence


def best_round(scores: Sequence[float], maximize: bool) -> int:
    """Return the round of the best score. Only a strict improvement counts.

    >>> best_round([5, 3, 3, 4], maximize=False), best_round([5, 3, 3, 4], maximize=True)
    (1, 0)
    """
    best = max if maximize else min
    return best(range(len(scores)), key=lambda round_: scores[round_])


def should_stop(scores: Sequence[float], early_stopping_rounds: int, maximize: bool) -> bool:
    """Say whether the last `early_stopping_rounds` rounds have all failed to improve.

    >>> should_stop([5, 3, 3], 2, maximize=False), should_stop([5, 3, 3, 4], 2, maximize=False)
    (False, True)
    """
    rounds_since_best = len(scores) - 1 - best_round(scores, maximize)
    return rounds_since_best >= early_stopping_rounds
