"""The harness's list of xgboost releases, each as its differences from the one before.

A quirk has the same name here as in the engine's `settings/dialects.py` and in the reference's
`releases/`. This module imports nothing heavy, since the command line's help needs it.
"""

from dataclasses import dataclass, replace

from .platforms import GNU, LINUX, Platform

FOREIGN = ("foreign", "foreign_float32")  # the dialects of any other implementation


@dataclass(frozen=True)
class Dialect:
    """The rules by which the audit checks one release's models. The defaults are those of 1.7."""

    name: str  # of the engine's dialect that is nearest, whose sketch the audit uses
    release: tuple[int, int]

    # How far the audit may count on the rest.
    certain: bool = False  # gradients, cuts and samples are this release's, bit for bit
    foreign: bool = False  # cuts, samples, threshold placement and margins' rounding are unknown
    float32_sums: bool = False  # a foreign implementation that adds its gradients in float32
    self_declared: bool = False  # foreign on the word of the model's file alone

    # The build, which a model file does not name. `checks/builds.py` works it out.
    platform: Platform = LINUX
    threads: int = 1  # of the training, which matter only if its row samples depend on them
    # `xgboost-cpu` has a newer GCC, which never `draws_by_division`. The Windows wheels before 3.0
    # have an older compiler, which never `samples_rows_by_thread`.
    by_other_compiler: bool = False
    unknown_c_library: bool = False  # so gradients that call it are bounded, and not replayed
    bins_earlier_trees: bool = (
        False  # as on a QuantileDMatrix, which has only the bins to show them
    )

    # Scores and growth.
    gain_floor: float = 1e-6  # a split must gain more than this
    relative_gain_floor: bool = False  # a gain within the last bit of the score counts as 0
    float32_scores: bool = True  # every step of a score is float32
    float64_scores: bool = False  # hist and approx round only the finished gain
    zeroes_light_nodes: bool = True  # a node under min_child_weight gets weight 0
    # The part of `float32_scores` that lasted into 3.3: if weights may be clipped, alpha is lost.
    clipped_score_omits_l1: bool = True
    allows_weightless_child: bool = True  # such a split can win, which ends a lossguide tree
    stops_at_empty_step: bool = True  # growth ends when a step's queued splits all fail
    skips_light_siblings: bool = False  # two nodes too light to split draw no column samples
    sorts_categories_by_ratio: bool = False  # by -G/H rather than the regularised weight
    repredicts_forests: bool = True  # with parallel trees, margins follow values and not bins
    repredicts_with_base_margin: bool = False  # likewise, under a base margin

    # Cuts and samples.
    lasting_column_generator: bool = True  # rather than a new one for each column sample
    draws_by_division: bool = True  # how the wheel's libstdc++ scales a draw to a range
    root_features_limited_by_rows: bool = True  # under exact with interaction constraints
    approx_like_exact: bool = True  # in how it draws rows
    hist_discards_columns: bool = False  # one sample, before the first tree
    exact_seeds_columns_first: bool = True  # before it draws the rows
    seeds_pairs_by_round: bool = True  # random pairs in ranking ignore the seed
    reseeds_by_iteration: bool = True  # seed_per_iteration counts the rounds of each training anew
    late_query_weights: bool = True  # a query's first row is sketched with the previous weight
    skips_certain_rows: bool = True  # gradient-based sampling spends no draw on them

    # Other kinds of training.
    has_dart_booster: bool = True  # dropout needs booster="dart", which shares eta among a round
    refresh_ignores_monotone: bool = True  # rather than refusing the constraints
    # Vector leaves allow no categories, constraints or dropout. An output under min_child_weight
    # gets the weight 0 and bars no split, and a score is -w·G even where w is clipped.
    limits_vector_leaves: bool = True
    has_multi_projection: bool = False  # the parameter multi_projection_ratio

    # Objectives and defaults.
    older_intercepts: bool = True  # any of the estimates that releases before 3.2 used
    smooths_quantiles: bool = False  # rather than refitting each leaf, which is not audited
    has_log1p_and_normal: bool = False  # the objectives reg:squaredlog1perror and reg:normal
    softmax_hessian_is_error: bool = False  # |p - y|, rather than 2p(1 - p)
    reweights_only_logistic: bool = False  # scale_pos_weight; the intercept stays a mean
    bounds_newton_steps: bool = False  # the hessians of Poisson, gamma, Tweedie and pseudo-Huber
    float32_squared_log: bool = False  # its hessian is divided in float32, not float64
    fits_intercepts_to_losses: bool = False  # the best constant, rather than one Newton step
    floors_log_scores: bool = False  # a base score of 0 has the margin log 1e-6
    poisson_max_delta_step: float = 0.7
    default_max_cat_to_onehot: int = 4

    def __str__(self) -> str:
        return ".".join(map(str, self.release))

    @property
    def label(self) -> str:
        return (FOREIGN[self.float32_sums]) if self.foreign else self.name

    @property
    def divides_draws(self) -> bool:
        is_older_gcc = self.platform.cpp_library == GNU and not self.by_other_compiler
        return self.draws_by_division and is_older_gcc

    @property
    def samples_rows_by_thread(self) -> bool:
        return self.platform.samples_rows_by_thread and not self.by_other_compiler

    def on(self, platform: Platform) -> "Dialect":
        """Return the rules of this release's usual wheel for a platform."""
        return replace(self, platform=platform, threads=1, by_other_compiler=False)

    def defaults(self, objective: str) -> dict[str, float]:
        """Return the defaults that depend on the release."""
        step = self.poisson_max_delta_step if objective == "count:poisson" else 0.0
        return {"max_cat_to_onehot": self.default_max_cat_to_onehot, "max_delta_step": step}

    def as_foreign(self) -> "Dialect":
        """Return the rules for another implementation: the right formulas, without the slips."""
        correct = replace(self, clipped_score_omits_l1=False, root_features_limited_by_rows=False)
        correct = replace(correct, limits_vector_leaves=False)
        return replace(correct, certain=False, foreign=True, gain_floor=1e-6)


_1_7 = Dialect("3.2", (1, 7))
_2_0 = replace(_1_7, release=(2, 0), approx_like_exact=False, hist_discards_columns=True)
_2_1 = replace(_2_0, release=(2, 1), exact_seeds_columns_first=False)
_3_2 = replace(_2_1, release=(3, 2), certain=True, older_intercepts=False)
_3_3 = replace(
    _3_2,
    name="3.4",
    release=(3, 3),
    certain=False,
    float32_scores=False,
    lasting_column_generator=False,
    hist_discards_columns=False,
    late_query_weights=False,
    reseeds_by_iteration=False,
    has_dart_booster=False,
)
_3_4 = replace(
    _3_3,
    release=(3, 4),
    certain=True,
    zeroes_light_nodes=False,
    clipped_score_omits_l1=False,
    allows_weightless_child=False,
    repredicts_forests=False,
    seeds_pairs_by_round=False,
    smooths_quantiles=True,
    skips_certain_rows=False,
    refresh_ignores_monotone=False,
    limits_vector_leaves=False,
)
_3_5 = replace(
    _3_4,
    name="3.5",
    release=(3, 5),
    gain_floor=0.0,
    relative_gain_floor=True,
    float64_scores=True,
    stops_at_empty_step=False,
    skips_light_siblings=True,
    sorts_categories_by_ratio=True,
    repredicts_with_base_margin=True,
    draws_by_division=False,
    root_features_limited_by_rows=False,
    softmax_hessian_is_error=True,
    reweights_only_logistic=True,
    bounds_newton_steps=True,
    float32_squared_log=True,
    fits_intercepts_to_losses=True,
    floors_log_scores=True,
    has_log1p_and_normal=True,
    has_multi_projection=True,
    poisson_max_delta_step=0.0,
    default_max_cat_to_onehot=2**32 - 1,
)
RELEASES = (_1_7, _2_0, _2_1, _3_2, _3_3, _3_4, _3_5)

# The releases that are known bit for bit, by the name that a user can ask for.
DIALECTS = {dialect.name: dialect for dialect in RELEASES if dialect.certain}


def nearest_dialect(release: tuple[int, ...]) -> Dialect:
    """Return the rules of the last listed release up to this one, or 3.4's if none is given.

    >>> [(d.name, d.certain) for d in map(nearest_dialect, [(3, 0), (3, 2), (3, 3)])]
    [('3.2', False), ('3.2', True), ('3.4', False)]
    """
    earlier = [dialect for dialect in RELEASES if dialect.release <= release]
    nearest = (earlier or RELEASES[:1])[-1] if release else _3_4
    return replace(nearest, certain=nearest.certain and nearest.release == release)
