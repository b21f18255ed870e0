"""Hold a model's stored numbers and splits to the derived ones. Each check yields `Finding`s."""

from .builds import check_any_build
from .model import CheckResults, Progress, check_model, tree_findings

__all__ = ["CheckResults", "Progress", "check_any_build", "check_model", "tree_findings"]
