"""The rules that differ between xgboost releases. docs/dialects.md has them as a table.

`Dialect` holds the rules of the oldest release, and each later one is a list of differences from
the one before. To add a release, append it here. If it changes a rule that no release changed
before, add a field with the old behaviour as its default, and read it where the rule applies.

A rule has the same name in the reference's `releases` and in the audit.
"""

from dataclasses import dataclass, replace

from veriboost.settings.platforms import HOST, Platform


@dataclass(frozen=True)
class Dialect:
    """One release's way of computing a model. The defaults are those of 3.2."""

    name: str
    version: tuple[int, int, int]  # as written in a model file
    platform: Platform = HOST  # which is not written there: a booster takes it from its parameters

    # Splits and growth.
    float32_scores: bool = True  # every step in float32; clipped weights lose the L1 term
    float64_scores: bool = False  # hist and approx round only the finished gain
    relative_gain_floor: bool = False  # a gain must exceed rounding noise, rather than 1e-6
    allows_weightless_child: bool = True  # a split with such a child can win, and is not made
    zeroes_light_nodes: bool = True  # a node under min_child_weight gets weight 0
    skips_light_siblings: bool = False  # two nodes too light to split draw no column samples
    stops_at_empty_step: bool = True  # growth ends when a step's queued splits all fail
    shrinks_base_weights: bool = True  # a hist or approx leaf stores its weight times eta
    zero_constraints_count: bool = True  # all-zero monotone constraints change the score
    midpoint_by_difference: bool = False  # a monotone bound is a + (b - a)/2, not (a + b)/2
    # Under exact with interaction constraints, the root sees only one feature for each row.
    root_features_limited_by_rows: bool = True
    sorts_categories_by_ratio: bool = False  # by -G/H rather than the regularised weight
    default_max_cat_to_onehot: int = 4
    repredicts_forests: bool = True  # with parallel trees, margins follow values and not bins
    repredicts_with_base_margin: bool = False  # likewise, if the data has a base margin

    # Vector leaves, dropout and updating.
    limits_vector_leaves: bool = True  # no categories, constraints, dropout or min_child_weight
    sums_vector_roots_by_bins: bool = False  # as for one output, if no value is missing
    has_multi_projection: bool = False  # the parameter multi_projection_ratio
    has_dart_booster: bool = True  # dropout needs booster="dart", which shares eta among a round
    refresh_ignores_monotone: bool = True  # rather than refusing such constraints

    # Bins and samples.
    cuts_by_pruning: bool = True  # cuts are a pruned summary's entries, not answers to queries
    late_query_weights: bool = True  # a query's first row is sketched with the previous weight
    lasting_column_generator: bool = True  # rather than a new one for each column sample
    draws_by_division: bool = True  # how the wheel's libstdc++ scales a draw to a range
    skips_certain_rows: bool = True  # gradient-based sampling spends no draw on them
    seeds_pairs_by_round: bool = True  # random pairs in ranking ignore the seed

    # Objectives.
    fits_intercepts_to_losses: bool = False  # the best constant, rather than one Newton step
    untrained_intercept: float | None = 0.5  # of a model of no rounds; None if it is estimated
    floors_log_scores: bool = False  # a base score of 0 has the margin log 1e-6
    mean_block_rows: int = 0  # the label mean is added up in blocks of this size, if not 0
    bounds_newton_steps: bool = False  # in Poisson, gamma, Tweedie and pseudo-Huber regression
    poisson_max_delta_step: float = 0.7  # its default for the trees
    softmax_hessian_is_error: bool = False  # |p - y|, rather than 2p(1 - p)
    float64_class_logs: bool = False  # the softmax intercept rounds log, rather than call logf
    float32_squared_log: bool = False  # its hessian is divided in float32, not float64
    reweights_only_logistic: bool = False  # scale_pos_weight; the intercept stays a mean
    smooths_quantiles: bool = False  # rather than refitting each leaf, which is not supported
    has_log1p_and_normal: bool = False  # the objectives reg:squaredlog1perror and reg:normal

    # Metrics.
    default_top_ranks: int = 32  # for ndcg, map and pre without "@"
    weighs_empty_queries: bool = False  # in ndcg, where one with nothing relevant scores 1
    float64_losses: bool = False  # mphe and poisson-nloglik round each term only once
    skips_weightless_rows: bool = False  # in a mean loss, where 0 times infinity would be NaN
    minimises_ams_and_intervals: bool = True  # in early stopping, although higher is better

    # The Python API.
    schedules_a_round_late: bool = True  # an epoch's learning rate is set after it
    rounds_custom_metrics: bool = True  # to six decimals
    weighs_queries_by_size: bool = True  # in a ranker's custom metric, rather than by their weights
    ranker_scores_all_rounds: bool = True  # in XGBRanker.score, even after early stopping
    stratified_folds_always_shuffle: bool = True  # in cv, even with shuffle=False
    folds_share_generator: bool = True  # in cv, since the master generator belongs to the thread
    reseeds_by_iteration: bool = True  # seed_per_iteration counts as the caller, not the model
    defers_params: bool = True  # until a booster is first used, so they outlast a load_model
    unsigned_category_names: bool = False  # stored and sorted as unsigned bytes


_V3_2 = Dialect("3.2", (3, 2, 0))

_V3_4 = replace(
    _V3_2,
    name="3.4",
    version=(3, 4, 1),
    float32_scores=False,  # a rounded weight is scored in float64, with its L1 term
    allows_weightless_child=False,  # such a split is refused at once, so a runner-up can win
    zeroes_light_nodes=False,  # a light root gets the usual weight
    zero_constraints_count=False,  # constraints of all zeros are no constraints
    repredicts_forests=False,  # all trees move the margins by the rows' bins
    limits_vector_leaves=False,  # they can do all that scalar leaves can
    has_dart_booster=False,  # the dropout parameters are enough
    refresh_ignores_monotone=False,  # a refreshed leaf could break them
    cuts_by_pruning=False,  # the new sketch is asked for the value at each rank
    late_query_weights=False,  # every row has its own query's weight
    lasting_column_generator=False,  # each sample is seeded from the master generator
    seeds_pairs_by_round=False,  # and so are the ranking pairs
    skips_certain_rows=False,  # every row takes a draw, so threads do not change the sample
    smooths_quantiles=True,  # quantile losses get a rounded corner, and expectiles are new
    folds_share_generator=False,  # each booster has its own master generator
    reseeds_by_iteration=False,  # a continued training goes on from the model's round count
)

_V3_5 = replace(
    _V3_4,
    name="3.5",
    version=(3, 5, 0),
    float64_scores=True,  # so that the scores' rounding does not swamp a small gain
    relative_gain_floor=True,  # so that tiny labels can be fitted
    skips_light_siblings=True,  # no search starts where it cannot succeed
    stops_at_empty_step=False,  # growth goes on to the children that wait
    shrinks_base_weights=False,  # the file has the unshrunk weight at every node
    midpoint_by_difference=True,  # the same in exact arithmetic, but it can round otherwise
    root_features_limited_by_rows=False,  # a constrained root may use every feature
    sorts_categories_by_ratio=True,  # the order in which the best set is a run
    default_max_cat_to_onehot=2**32 - 1,  # categories are tried one by one, however many
    repredicts_with_base_margin=True,  # margins that were given follow the rows' values
    sums_vector_roots_by_bins=True,  # both kinds of tree now start alike
    has_multi_projection=True,  # splits can be searched on fewer targets than there are outputs
    draws_by_division=False,  # the wheel is built with a newer C++ library
    fits_intercepts_to_losses=True,  # one Newton step can land far from the labels
    untrained_intercept=None,  # even a model of no rounds estimates its intercept
    floors_log_scores=True,  # so labels that are all 0 have a finite margin
    mean_block_rows=2048,  # so that threads do not change the sum
    bounds_newton_steps=True,  # these losses get hessians under which no step overshoots far
    poisson_max_delta_step=0.0,  # which makes this limit needless
    softmax_hessian_is_error=True,  # under which no leaf's weight exceeds 1
    float64_class_logs=True,  # only the last bit of an intercept can differ
    float32_squared_log=True,  # like the other hessians
    reweights_only_logistic=True,  # in regression, a label of 1 is no positive class
    has_log1p_and_normal=True,  # two new objectives
    default_top_ranks=2**31,  # a ranking metric takes the whole query
    weighs_empty_queries=True,  # such a query counts by its weight, like any other
    float64_losses=True,  # both terms are differences of numbers that may be close
    skips_weightless_rows=True,  # so an infinite term of weight 0 does not spoil a metric
    minimises_ams_and_intervals=False,  # early stopping knows that higher is better
    schedules_a_round_late=False,  # the first round gets the first rate
    rounds_custom_metrics=False,  # so early stopping sees small improvements
    weighs_queries_by_size=False,  # as the built-in metrics do
    ranker_scores_all_rounds=False,  # it stops at the best round, as predict does
    stratified_folds_always_shuffle=False,  # shuffle=False is obeyed
    defers_params=False,  # they apply at once, so a later load_model resets the trees'
    unsigned_category_names=True,  # which changes the order of names that are not ASCII
)

DIALECTS = {dialect.name: dialect for dialect in (_V3_2, _V3_4, _V3_5)}  # from old to new
