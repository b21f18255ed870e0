"""The one table of training parameters: each one's default, valid values and meaning.

Parsing, `help(veriboost.train)` and the estimators' docstrings all read it. To add a parameter,
add a field to one of the classes.
"""

from dataclasses import Field, dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from veriboost.settings import config
from veriboost.settings import values as v
from veriboost.settings.platforms import PLATFORMS

MAX_OUTPUTS = 2**16
PAIRS_NOT_SET = 2**32 - 1  # how xgboost spells it for lambdarank_num_pair_per_sample


def parameter(default: Any, read: v.Reader, meaning: str) -> Any:
    """Return a dataclass field for a parameter, whose values `read` checks and converts."""
    return field(default=default, metadata={"read": read, "meaning": meaning})


@dataclass(frozen=True)
class DropoutParams:
    """DART's: which of the earlier trees each round is fitted without."""

    rate_drop: float = parameter(0.0, v.fraction, "For DART: each tree's chance of being dropped.")
    one_drop: bool = parameter(False, v.flag, "For DART: drop a tree even if chance picks none.")
    skip_drop: float = parameter(0.0, v.fraction, "For DART: the chance that a round drops none.")
    sample_type: str = parameter(
        "uniform",
        v.choice("uniform", "weighted"),
        "For DART: drop all trees alike (uniform), or by their weights (weighted).",
    )
    normalize_type: str = parameter(
        "tree",
        v.choice("tree", "forest"),
        "For DART: weigh a new tree like one dropped tree (tree), or like all of them (forest).",
    )

    @property
    def drops(self) -> bool:
        return bool(self.rate_drop or self.one_drop or self.skip_drop)


@dataclass(frozen=True)
class TreeParams:
    """How trees are grown. None of this is stored in a model file."""

    tree_method: str = parameter(
        "hist",
        v.choice("auto", "hist", "approx", "exact"),
        "Where thresholds are tried: at quantiles found once (hist or auto), at quantiles found "
        "for each tree (approx), or between all values (exact).",
    )
    eta: float = parameter(
        0.3,
        v.non_negative,
        "The factor on each new tree's leaves. A smaller one needs more rounds.",
    )
    reg_lambda: float = parameter(1.0, v.non_negative, "The L2 penalty on leaf values.")
    reg_alpha: float = parameter(0.0, v.non_negative, "The L1 penalty on leaf values.")
    gamma: float = parameter(0.0, v.non_negative, "The least gain for which a split is made.")
    min_child_weight: float = parameter(
        1.0, v.non_negative, "The least sum of hessians in a leaf; under squared error, of weights."
    )
    max_delta_step: float = parameter(
        0.0, v.non_negative, "The largest size of a leaf value before eta; 0 for no limit."
    )
    max_depth: int = parameter(6, v.whole(0), "The most levels of splits; 0 for no limit.")
    max_leaves: int = parameter(0, v.whole(0), "The most leaves in a tree; 0 for no limit.")
    grow_policy: str = parameter(
        "depthwise",
        v.choice("depthwise", "lossguide"),
        "Split the shallowest leaves first (depthwise), or the one that gains most (lossguide).",
    )
    max_bin: int = parameter(256, v.whole(2), "The most bins of a feature, under hist and approx.")
    subsample: float = parameter(1.0, v.positive_fraction, "The share of rows for each tree.")
    sampling_method: str = parameter(
        "uniform",
        v.choice("uniform", "gradient_based"),
        "Give all rows the same chance (uniform), or favour large gradients (gradient_based).",
    )
    colsample_bytree: float = parameter(1.0, v.fraction, "The share of features for each tree.")
    colsample_bylevel: float = parameter(1.0, v.fraction, "The share of a tree's for each level.")
    colsample_bynode: float = parameter(1.0, v.fraction, "The share of a level's for each node.")
    monotone_constraints: tuple[int, ...] = parameter(
        (),
        v.directions,
        "For each feature, 1 if predictions may only rise with it, -1 if only fall, or else 0. A "
        "dict gives them by feature name.",
    )
    interaction_constraints: tuple[tuple[int, ...], ...] = parameter(
        (), v.feature_groups, "Lists of the features that may share a path from root to leaf."
    )
    max_cat_to_onehot: int = parameter(
        4,
        v.whole(1, 2**32 - 1),
        "A feature with fewer categories than this splits one from the rest, and any other "
        "splits into two sets. From dialect 3.5 there is no limit by default.",
    )
    max_cat_threshold: int = parameter(64, v.whole(1), "A limit on the size of such a set.")
    multi_strategy: str = parameter(
        "one_output_per_tree",
        v.choice("one_output_per_tree", "multi_output_tree"),
        "Grow a tree for each class or target (one_output_per_tree), or one tree for all of them, "
        "with a vector in each leaf (multi_output_tree).",
    )
    multi_projection_ratio: float = parameter(
        1.0,
        v.fraction,
        "With vector leaves, search for splits on random combinations of the outputs' gradients, "
        "of which there are this share as many as outputs.",
    )
    refresh_leaf: bool = parameter(
        True, v.flag, "Whether the refresh updater changes the leaves, and not only the statistics."
    )
    order_free: bool = parameter(
        False,
        v.flag,
        "Use exact quantiles and sums, so that the order of the rows does not matter. The model "
        "is then that of veriboost.dask, and not xgboost's.",
    )
    in_order: bool = False  # add up as xgboost does on one thread; only the patch asks for it
    dropout: DropoutParams = DropoutParams()
    updaters: tuple[str, ...] = ()  # the parameter `updater`; with any, no tree is grown

    @property
    def samples_by_gradient(self) -> bool:
        return self.sampling_method == "gradient_based" and self.subsample < 1

    def has_vector_leaves(self, n_outputs: int) -> bool:
        return self.multi_strategy == "multi_output_tree" and n_outputs > 1

    def count_projected(self, n_outputs: int) -> int:
        """Return how many combinations of the outputs stand in for them, or 0 if none do."""
        count = int(np.float32(self.multi_projection_ratio) * np.float32(n_outputs))
        return count if count < n_outputs else 0

    def count_targets(self, n_outputs: int) -> int:
        """Return how many gradients of each row one tree's splits are searched on."""
        return self.count_projected(n_outputs) or (
            n_outputs if self.has_vector_leaves(n_outputs) else 1
        )


@dataclass(frozen=True)
class ObjectiveParams:
    """The loss and its own parameters, which a model file does store."""

    name: str = "reg:squarederror"  # the parameter `objective`
    max_delta_step: float = 0.7  # Poisson's, which the trees' parameter of this name also sets
    num_class: int = parameter(0, v.whole(0, MAX_OUTPUTS), "How many classes a multi: loss has.")
    scale_pos_weight: float = parameter(
        1.0, v.non_negative, "A factor on the weight of rows whose label is 1, for a rare class."
    )
    tweedie_variance_power: float = parameter(
        1.5,
        v.real("at least 1 and below 2", lambda x: 1 <= x < 2),
        "For reg:tweedie: from 1, which is Poisson regression, to below 2, which would be gamma.",
    )
    huber_slope: float = parameter(
        1.0, v.positive, "For reg:pseudohubererror: the residual at which the loss turns linear."
    )
    quantile_alpha: tuple[float, ...] = parameter(
        (), v.fractions, "For reg:quantileerror: the quantiles to predict, in rising order."
    )
    expectile_alpha: tuple[float, ...] = parameter(
        (), v.fractions, "For reg:expectileerror: the expectiles to predict, in rising order."
    )
    aft_loss_distribution: str = parameter(
        "normal",
        v.choice("normal", "logistic", "extreme"),
        "For survival:aft: the noise in the logarithm of a time: normal, logistic or extreme.",
    )
    aft_loss_distribution_scale: float = parameter(1.0, v.positive, "The spread of that noise.")
    lambdarank_pair_method: str = parameter(
        "topk",
        v.choice("topk", "mean"),
        "For ranking: pair each top row with all below it (topk), or draw pairs at random (mean).",
    )
    lambdarank_num_pair_per_sample: int = parameter(
        PAIRS_NOT_SET,
        v.whole(1, 2**32 - 1),
        "How many rows count as top (32 unless set), or how many pairs each row draws (1).",
    )
    lambdarank_normalization: bool = parameter(
        True, v.flag, "Damp the gradients of queries that have many pairs."
    )
    lambdarank_score_normalization: bool = parameter(
        True, v.flag, "Give more weight to pairs whose scores are close."
    )
    lambdarank_unbiased: bool = parameter(
        False, v.flag, "For labels that are clicks: correct for each row's position in its query."
    )
    lambdarank_bias_norm: float = parameter(
        1.0,
        v.non_negative_double,
        "How strongly the biases of those positions are drawn towards 1.",
    )
    ndcg_exp_gain: bool = parameter(True, v.flag, "In NDCG, take 2**label - 1 as a row's gain.")


@dataclass(frozen=True)
class GeneralParams:
    """The other parameters. A booster keeps only those that were given, so this has no instance."""

    objective: str = parameter(ObjectiveParams.name, v.text, "The loss to minimise, by name.")
    eval_metric: tuple[str, ...] = parameter(
        (), v.names, "The metrics for evaluation sets, by name; by default the objective's own."
    )
    disable_default_eval_metric: bool = parameter(False, v.flag, "Leave out the objective's own.")
    base_score: tuple[float, ...] = parameter(
        (), v.finite_numbers, "The prediction before any tree, for all outputs or for each."
    )
    boost_from_average: bool = parameter(True, v.flag, "Estimate base_score if it is not given.")
    num_target: int = parameter(
        1, v.whole(1, MAX_OUTPUTS), "The number of outputs, if the labels' columns do not tell it."
    )
    num_parallel_tree: int = parameter(
        1, v.whole(1), "How many trees each round grows for each output, as in a random forest."
    )
    booster: str = parameter(
        "gbtree",
        v.booster,
        "gbtree or dart. Only dialect 3.2 needs dart for DART.",
    )
    process_type: str = parameter(
        "default",
        v.choice("default", "update"),
        "Add new trees (default), or revise those of xgb_model with the updater (update).",
    )
    updater: tuple[str, ...] = parameter(
        (),
        v.updaters,
        "Under process_type='update': refresh, which fits the nodes to the data again, prune, "
        "which undoes splits by gamma and max_depth, or 'refresh,prune'.",
    )
    seed: int = parameter(0, v.whole(-(2**63), 2**63), "The seed of all random draws.")
    seed_per_iteration: bool = parameter(False, v.flag, "Seed each round afresh, from its number.")
    nthread: int = parameter(0, config.READERS["nthread"], "How many threads; 0 for one a core.")
    dialect: str | None = parameter(
        None,
        config.READERS["dialect"],
        "The xgboost release to follow, such as '3.5'; by default the one that is installed.",
    )
    platform: str | None = parameter(
        None,
        v.choice(*PLATFORMS),
        "The system whose xgboost to follow: linux, windows or macos; by default this machine's.",
    )
    verbosity: int = parameter(1, config.READERS["verbosity"], "From 0 to 3. It has no effect.")


def parameters_of(group: type) -> dict[str, Field[Any]]:
    return {each.name: each for each in fields(group) if each.metadata}


TREE = parameters_of(TreeParams)
DROPOUT = parameters_of(DropoutParams)
OBJECTIVE = parameters_of(ObjectiveParams) | {"max_delta_step": TREE["max_delta_step"]}
PARAMETERS = parameters_of(GeneralParams) | TREE | DROPOUT | OBJECTIVE


class Block(NamedTuple):
    """Some of `ObjectiveParams`, as a model file or a configuration groups them."""

    key: str = ""
    names: tuple[str, ...] = ()

    def write(self, params: ObjectiveParams) -> dict[str, Any]:
        spelt = {name: v.spell(getattr(params, name)) for name in self.names}
        return {self.key: spelt} if spelt else {}
