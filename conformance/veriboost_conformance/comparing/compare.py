"""The comparison of two models."""

from typing import Any

from ..models import read_model
from ..report import Report, Verdict
from .differences import describe, first_node_difference, model_differences


def compare(model_a: Any, model_b: Any) -> Report:
    """Say whether two models are identical, and if not, give the first node that differs."""
    a, b = read_model(model_a), read_model(model_b)
    findings = list(model_differences(a, b))
    trees = nodes = 0
    for index, pair in enumerate(zip(a.trees, b.trees, strict=False)):
        difference, compared = first_node_difference(index, *pair)
        trees, nodes = trees + 1, nodes + compared
        if difference:
            findings.append(describe(difference, a, b))
            break
    verdict = Verdict.DIFFERS if findings else Verdict.IDENTICAL
    return Report(verdict, findings, trees=trees, nodes=nodes)
