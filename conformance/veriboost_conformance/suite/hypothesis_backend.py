"""A backend for hypothesis that draws every example afresh.

By default hypothesis follows each new example with up to six copies that differ in one place, and
mixes in constants from whatever source files are loaded. A count of examples would then overstate
the search, and a seed would give other examples on another machine. Shrinking is not affected.
"""

from typing import Any

from hypothesis.internal.conjecture.providers import AVAILABLE_PROVIDERS, HypothesisProvider

BACKEND = "veriboost"


class Independent(HypothesisProvider):
    """The default provider without its constants. Under another name, it also makes no copies."""

    def _maybe_draw_constant(self, *_: Any, **__: Any) -> None:
        return None


AVAILABLE_PROVIDERS[BACKEND] = f"{__name__}.{Independent.__name__}"
