"""The parameters of the extensions, under xgboost's names and with its defaults."""

from dataclasses import dataclass

from ..method.parameters import TreeParameters


@dataclass(frozen=True, kw_only=True)
class ExtendedParameters(TreeParameters):
    """The textbook's parameters, and those that switch an extension on."""

    feature_types: tuple[str, ...] = ()  # "c" marks a categorical feature
    max_cat_to_onehot: int = 4  # with fewer categories than this, they are tried one by one
    max_cat_threshold: int = 64  # a split takes fewer categories than this away from the rest

    monotone_constraints: tuple[int, ...] = ()  # for each feature 1 (rises), −1 (falls) or 0
    interaction_constraints: tuple[tuple[int, ...], ...] | None = None  # groups of features

    num_parallel_tree: int = 1  # the trees that each round grows from the same gradients
    feature_weights: tuple[float, ...] | None = None  # each column's odds of being drawn
    seed_per_iteration: bool = False
    sampling_method: str = "uniform"  # or "gradient_based": rows by the size of their gradients

    booster: str = "gbtree"  # or "dart", which only 3.2 needs for dropout
    rate_drop: float = 0  # the chance that a round leaves a tree out
    one_drop: bool = False  # a round leaves out at least one tree,
    skip_drop: float = 0  # but has this chance to leave out none
    sample_type: str = "uniform"  # or "weighted": a tree is dropped by its weight
    normalize_type: str = "tree"  # a new tree counts as one dropped "tree", or as their "forest"

    multi_strategy: str = "one_output_per_tree"  # or "multi_output_tree", for vector leaves
    multi_projection_ratio: float = 1  # the search sees this many mixtures for each output

    process_type: str = "default"  # or "update": pass an earlier model's trees through `updater`
    updater: tuple[str, ...] = ()  # "refresh" and "prune", in any order
    refresh_leaf: bool = True  # whether refreshing changes the leaves' values too

    order_free: bool = False

    @property
    def asks_for_dropout(self) -> bool:
        """Whether any parameter of DART's draws is set."""
        return self.rate_drop > 0 or self.one_drop or self.skip_drop > 0

    @property
    def samples_by_gradient(self) -> bool:
        """Whether rows are left out, and by their gradients."""
        return self.sampling_method == "gradient_based" and self.subsample < 1

    @property
    def categorical_features(self) -> list[int]:
        """The indices of the features whose values are the codes of categories."""
        return [feature for feature, kind in enumerate(self.feature_types) if kind == "c"]
