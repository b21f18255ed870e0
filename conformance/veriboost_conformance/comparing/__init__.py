"""Are two models the same, and if not, where do they first part, and why?"""

from .compare import compare

__all__ = ["compare"]
