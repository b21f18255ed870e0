"""The rules that differ between xgboost releases."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Dialect:
    """One release's way of computing a model. The defaults are those of 3.4."""

    name: str
    version: tuple[int, int, int]  # as written in a model file

    # Scores and growth.
    float32_scores: bool = False  # every step in float32; clipped weights lose the L1 term
    float64_scores: bool = False  # hist and approx round only the finished gain
    relative_gain_floor: bool = False  # rather than 1e-6
    allows_weightless_child: bool = False
    zeroes_light_nodes: bool = False  # a node under min_child_weight gets weight 0
    skips_light_siblings: bool = False  # two nodes too light to split draw no column samples
    stops_at_empty_step: bool = True  # growth ends when a step's queued splits all fail
    shrinks_base_weights: bool = True  # a hist or approx leaf stores its weight times eta
    zero_constraints_count: bool = False  # all-zero monotone constraints change the score
    midpoint_by_difference: bool = False  # a monotone bound is a + (b - a)/2, not (a + b)/2
    sorts_categories_by_ratio: bool = False  # by -G/H rather than the regularised weight
    repredicts_with_base_margin: bool = False  # margins follow values, not the training bins
    repredicts_forests: bool = False  # likewise, if a round has parallel trees

    # Cuts and samples.
    cuts_by_pruning: bool = False  # cuts are a pruned summary's entries, not answers to queries
    lasting_column_generator: bool = False  # rather than a new one for each column sample
    draws_by_division: bool = True  # how the wheel's libstdc++ scales a draw to a range
    # Under exact with interaction constraints, the root sees only one feature for each row.
    root_features_limited_by_rows: bool = True
    folds_share_generator: bool = False  # in cv, since the master belongs to the thread
    reseeds_by_iteration: bool = False  # seed_per_iteration counts as the caller, not the model

    # Defaults of parameters.
    default_max_cat_to_onehot: int = 4
    poisson_max_delta_step: float = 0.7

    # Objectives.
    softmax_hessian_is_error: bool = False  # |p - y|, rather than 2p(1 - p)
    reweights_only_logistic: bool = False  # scale_pos_weight; the intercept stays a mean
    mean_block_rows: int = 0  # the label mean is added up in blocks of this size, if not 0
    # Poisson, gamma, Tweedie and pseudo-Huber use curvatures that keep each step short.
    bounds_newton_steps: bool = False
    float64_class_logs: bool = False  # the softmax intercept rounds log, rather than call logf
    float32_squared_log: bool = False  # its hessian is divided in float32, not float64
    fits_intercepts_to_losses: bool = False  # the best constant, rather than one Newton step
    floors_log_scores: bool = False  # a base score of 0 has the margin log 1e-6
    smooths_quantiles: bool = True  # rather than refitting each leaf, which is not supported
    seeds_pairs_by_round: bool = False  # random pairs in ranking ignore the seed
    late_query_weights: bool = False  # a query's first row is sketched with the previous weight

    # Evaluation, callbacks and files.
    default_top_ranks: int = 32  # for ndcg, map and pre without "@"
    weighs_empty_queries: bool = False  # in ndcg, where one with nothing relevant scores 1
    float64_losses: bool = False  # mphe and poisson-nloglik round each term only once
    skips_weightless_rows: bool = False  # in a mean loss, where 0 times infinity would be NaN
    rounds_custom_metrics: bool = True  # to six decimals
    weighs_queries_by_size: bool = True  # in a ranker's custom metric, rather than by their weights
    minimises_ams_and_intervals: bool = True  # in early stopping, although higher is better
    schedules_a_round_late: bool = True  # an epoch's learning rate is set after it
    stratified_folds_always_shuffle: bool = True  # in cv, even with shuffle=False
    ranker_scores_all_rounds: bool = True  # in XGBRanker.score, even after early stopping
    unsigned_category_names: bool = False  # stored and sorted as unsigned bytes
    defers_params: bool = True  # until a booster is first used, so they outlast a load_model


_3_4 = Dialect("3.4", (3, 4, 1))
_3_2 = replace(
    _3_4,
    name="3.2",
    version=(3, 2, 0),
    float32_scores=True,
    allows_weightless_child=True,
    zeroes_light_nodes=True,
    zero_constraints_count=True,
    repredicts_forests=True,
    cuts_by_pruning=True,
    lasting_column_generator=True,
    folds_share_generator=True,
    reseeds_by_iteration=True,
    smooths_quantiles=False,
    seeds_pairs_by_round=True,
    late_query_weights=True,
)
_3_5 = replace(
    _3_4,
    name="3.5",
    version=(3, 5, 0),
    default_top_ranks=2**31,
    weighs_empty_queries=True,
    float64_losses=True,
    skips_weightless_rows=True,
    rounds_custom_metrics=False,
    weighs_queries_by_size=False,
    minimises_ams_and_intervals=False,
    schedules_a_round_late=False,
    stratified_folds_always_shuffle=False,
    ranker_scores_all_rounds=False,
    unsigned_category_names=True,
    defers_params=False,
    float64_scores=True,
    relative_gain_floor=True,
    skips_light_siblings=True,
    stops_at_empty_step=False,
    shrinks_base_weights=False,
    midpoint_by_difference=True,
    sorts_categories_by_ratio=True,
    repredicts_with_base_margin=True,
    softmax_hessian_is_error=True,
    reweights_only_logistic=True,
    mean_block_rows=2048,
    bounds_newton_steps=True,
    float64_class_logs=True,
    float32_squared_log=True,
    fits_intercepts_to_losses=True,
    floors_log_scores=True,
    draws_by_division=False,
    root_features_limited_by_rows=False,
    default_max_cat_to_onehot=2**32 - 1,
    poisson_max_delta_step=0.0,
)
DIALECTS = {dialect.name: dialect for dialect in (_3_2, _3_4, _3_5)}
