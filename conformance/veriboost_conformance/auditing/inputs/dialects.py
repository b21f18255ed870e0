"""The rules that differ between releases, and how far the audit may count on them."""

import platform
import sys
from dataclasses import dataclass, replace

from ...errors import InputError
from ...models import Model


@dataclass(frozen=True)
class Dialect:
    """The defaults are xgboost 3.4's."""

    name: str
    release: tuple[int, int]
    certain: bool = True  # gradients, cuts and samples are this release's, bit for bit
    foreign: bool = False  # cuts, samples, threshold placement and margins' rounding are unknown
    self_declared: bool = False  # foreign on the word of the model's file alone
    older_intercepts: bool = False
    gain_floor: float = 1e-6
    relative_gain_floor: bool = False
    float32_scores: bool = False  # every step of a score is float32
    float64_scores: bool = False  # hist and approx round only the finished gain
    zeroes_light_nodes: bool = False  # when H < min_child_weight
    clipped_score_omits_l1: bool = False
    lasting_column_generator: bool = False
    draws_by_division: bool = True  # how the wheel's libstdc++ scales a draw to a range
    root_features_limited_by_rows: bool = True  # under exact with interaction constraints
    approx_like_exact: bool = False  # in how it draws rows
    hist_discards_columns: bool = False  # one sample, before the first tree
    exact_seeds_columns_first: bool = False  # before it draws the rows
    seeds_pairs_by_round: bool = False
    late_query_weights: bool = False  # the sketch gives a query's first row the weight before
    refits_quantile_leaves: bool = False
    stops_at_empty_step: bool = True
    allows_weightless_child: bool = False  # a split with a child of no hessian
    skips_light_siblings: bool = False
    sorts_categories_by_ratio: bool = False
    repredicts_with_base_margin: bool = False
    repredicts_forests: bool = False
    revised_objectives: bool = False  # 3.5's hessians and intercepts
    max_cat_to_onehot: int = 4

    @property
    def label(self) -> str:
        return "foreign" if self.foreign else self.name

    def as_foreign(self) -> "Dialect":
        """Another implementation is held to the right formulas, not to xgboost's slips."""
        return replace(
            self,
            certain=False,
            foreign=True,
            gain_floor=1e-6,
            clipped_score_omits_l1=False,
            root_features_limited_by_rows=False,
        )


DIALECTS = {
    "3.2": Dialect(
        "3.2",
        (3, 2),
        float32_scores=True,
        zeroes_light_nodes=True,
        clipped_score_omits_l1=True,
        allows_weightless_child=True,
        lasting_column_generator=True,
        hist_discards_columns=True,
        seeds_pairs_by_round=True,
        late_query_weights=True,
        repredicts_forests=True,
        refits_quantile_leaves=True,
    ),
    "3.4": Dialect("3.4", (3, 4)),
    "3.5": Dialect(
        "3.5",
        (3, 5),
        gain_floor=0.0,
        relative_gain_floor=True,
        float64_scores=True,
        draws_by_division=False,
        root_features_limited_by_rows=False,
        stops_at_empty_step=False,
        skips_light_siblings=True,
        sorts_categories_by_ratio=True,
        repredicts_with_base_margin=True,
        revised_objectives=True,
        max_cat_to_onehot=2**32 - 1,
    ),
}
FOREIGN_NAMES = ("foreign", "paper")


def choose_dialect(model: Model, requested: str | None) -> Dialect:
    """Take the dialect that was asked for, or else the one nearest to the model's release."""
    name = str(requested) if requested is not None else model.declared_dialect
    if name is not None and name not in (*DIALECTS, *FOREIGN_NAMES):
        choices = ", ".join([*DIALECTS, *FOREIGN_NAMES])
        raise InputError(f"The dialect {name!r} is unknown: choose from {choices}.")
    dialect = DIALECTS[name] if name in DIALECTS else _nearest(model)
    if name in FOREIGN_NAMES or model.library != "xgboost":
        return replace(dialect.as_foreign(), self_declared=name is not None and requested is None)
    # Elsewhere both the C library's expf and xgboost's samples differ.
    is_home = sys.platform == "linux" and platform.machine() == "x86_64"
    return dialect if is_home else replace(dialect, certain=False)


def _nearest(model: Model) -> Dialect:
    release = model.version[:2] if model.library == "xgboost" else ()
    for dialect in DIALECTS.values():
        if dialect.release == release:
            return dialect
    if not release:
        return replace(DIALECTS["3.4"], certain=False)
    if release < (3, 2):
        return replace(
            DIALECTS["3.2"],
            certain=False,
            older_intercepts=True,
            approx_like_exact=release < (2, 0),
            hist_discards_columns=release >= (2, 0),
            exact_seeds_columns_first=release < (2, 1),
        )
    if release == (3, 3):  # the cuts and samples of 3.4, with the formulas of 3.2
        return replace(
            DIALECTS["3.4"],
            certain=False,
            zeroes_light_nodes=True,
            clipped_score_omits_l1=True,
            allows_weightless_child=True,
            seeds_pairs_by_round=True,
            repredicts_forests=True,
            refits_quantile_leaves=True,
        )
    return replace(DIALECTS["3.5"], certain=False)
