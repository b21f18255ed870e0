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

    order_free: bool = False

    @property
    def categorical_features(self) -> list[int]:
        """The indices of the features whose values are the codes of categories."""
        return [feature for feature, kind in enumerate(self.feature_types) if kind == "c"]
