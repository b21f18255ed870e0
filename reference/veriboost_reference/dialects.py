"""The values of the parameter `dialect`: the paper, and each release of xgboost."""

import math
from fractions import Fraction
from typing import cast

from .extensions.dialect import Dialect
from .releases.v3_2 import XGBoostV32
from .releases.v3_4 import XGBoostV34
from .releases.v3_5 import XGBoostV35


class PaperInFractions(Dialect):
    """The paper's rules in exact fractions, so that a result can be checked by hand."""

    def read(self, number: float) -> float:
        """Return the fraction that a number's digits spell.

        >>> PaperInFractions().read(0.3)
        Fraction(3, 10)
        """
        return cast(float, Fraction(str(number))) if math.isfinite(number) else number

    def rounded(self, number: float) -> float:
        """Keep a result as a fraction, even if it came from `exp` or `log`."""
        return self.read(number)


PAPER = Dialect()
PAPER_IN_FRACTIONS = PaperInFractions()
RELEASES = [XGBoostV32(), XGBoostV34(), XGBoostV35()]  # from old to new
DIALECTS = {dialect.name: dialect for dialect in [*RELEASES, PAPER]}
