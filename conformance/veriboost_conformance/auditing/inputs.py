"""The validated inputs of one audit: a model, its training data, its parameters and a dialect."""

import math
import operator
from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from veriboost.probe import cached_property, read_decimal, resolve_threads

from ..dialects import Dialect
from ..errors import InputError
from ..models import Model
from ..report import Parameter
from .threads import map_ahead

LEAST_THREADED_CELLS = 2**17  # with fewer, threads only wait for the interpreter
_MOST_THREADS = 8  # one replay cannot keep more busy, and each holds a tree's gradients


class Column:
    """One feature, sorted once. Its distinct values have ranks, and missing values the last."""

    def __init__(self, values: np.ndarray) -> None:
        self.order = np.argsort(values).astype(np.int32)
        rising = values[self.order][: np.count_nonzero(values == values)]
        firsts = np.flatnonzero(np.append(len(rising) > 0, rising[1:] > rising[:-1]))
        self.distinct = rising[firsts]
        self.rank_starts = np.append(firsts, [len(rising), len(values)]).astype(np.int32)
        self.ranks = np.empty_like(self.order)
        self.ranks[self.order] = np.repeat(np.arange(len(firsts) + 1), np.diff(self.rank_starts))
        self._last_binning: tuple[np.ndarray, ...] | None = None

    def binned(self, cuts: np.ndarray) -> tuple[np.ndarray, ...]:
        """Return each rank's bin, and each bin's key: the cut above it, or else its one value.

        The key of the missing values is infinite.
        """
        if not len(cuts):
            keys = np.append(self.distinct.astype(np.float64), np.inf)
            return np.arange(len(keys), dtype=np.int32), keys
        last = self._last_binning  # read once, since another thread may replace it
        if last is None or last[0] is not cuts:
            bins = np.append(cuts[:-1].searchsorted(self.distinct, "right"), len(cuts))
            last = self._last_binning = cuts, bins.astype(np.int32), np.append(cuts, np.inf)
        return last[1:]


@dataclass(frozen=True)
class Shard:
    """The place of one Dask worker's partitions in the whole table."""

    communicator: Any  # the engine's, which reaches the other workers
    first_rows: list[int]
    sizes: list[int]
    n_rows: int  # of the whole table


@dataclass(frozen=True, eq=False)
class Data:
    """The training data, or one worker's part of it. All arrays but `features` are float64."""

    features: np.ndarray  # NaN where missing, and categories as codes; stored column by column
    labels: np.ndarray  # (rows, targets); under survival:aft, the lower and upper bounds
    weights: np.ndarray | None
    base_margin: np.ndarray | None  # (rows, outputs)
    query_starts: np.ndarray  # query q owns the rows query_starts[q] : query_starts[q + 1]
    notes: list[str]  # for the report, on how the data was read
    shard: Shard | None = None  # if these are only some of the rows
    unrounded: Callable[[], np.ndarray] | None = None  # returns the features in float64

    def __len__(self) -> int:
        return len(self.features)

    @property
    def has_labels(self) -> bool:
        """False for new rows, which can be predicted but not audited."""
        return self.labels.shape[1] > 0

    @property
    def n_rows_in_all(self) -> int:
        return self.shard.n_rows if self.shard else len(self)

    @property
    def runs(self) -> list[tuple[int, int]]:
        """The size of each partition, and its first row in the whole table."""
        shard = self.shard
        return list(zip(shard.sizes, shard.first_rows, strict=True)) if shard else [(len(self), 0)]

    @cached_property
    def columns(self) -> list[Column]:
        columns = map(np.ascontiguousarray, self.features.T)
        return [column for _, column in map_ahead(Column, columns, self.n_threads)]

    @property
    def n_threads(self) -> int:
        """How many threads to work with. Dask's workers must all keep to one order."""
        if self.shard or self.features.size < LEAST_THREADED_CELLS:
            return 1
        return min(resolve_threads(None), _MOST_THREADS)

    def allreduce(self, own: Any, merge: Callable[[Any, Any], Any] = operator.add) -> Any:
        """Merge a summary of these rows with those of the other workers, which must all call."""
        return self.shard.communicator.allreduce(own, merge) if self.shard else own


def refuse_rows(bad: np.ndarray, values: np.ndarray, name: str, requirement: str) -> None:
    """Raise an error that names the first of the `values` that is `bad`, if any is."""
    if bad.any():
        place = tuple(np.argwhere(bad)[0])
        raise InputError(f"{name} is {values[place]} in row {place[0]}, but must be {requirement}.")


@dataclass(frozen=True)
class Parameters:
    """The training parameters under xgboost's names, each with the source of its value."""

    entries: Mapping[str, Parameter]
    stated: bool  # whether anyone vouched for them: the user, or a booster that was trained

    def __getitem__(self, name: str) -> Any:
        return self.entries[name].value

    def real(self, name: str) -> float:
        """Return the float32 that xgboost makes of a value, which is not always the nearest."""
        parsed = None if self._is_printed(name) else read_decimal(str(self[name]))
        return float(np.float32(self[name])) if parsed is None else parsed

    def may_have_drifted(self, name: str) -> bool:
        """Say whether a value may be an ulp off, since `train` prints and parses it again."""
        value = self[name]
        if not isinstance(value, float) or not self._is_printed(name):
            return False
        return not (1e-4 < value < 1 or (value * 256).is_integer())

    def _is_printed(self, name: str) -> bool:
        return self.entries[name].source in ("booster", "config", "model")

    def is_assumed(self, name: str) -> bool:
        return self.entries[name].source == "default"

    def changed(self, changes: Mapping[str, Any]) -> "Parameters":
        entries = {name: replace(self.entries[name], value=v) for name, v in changes.items()}
        return replace(self, entries={**self.entries, **entries})


@dataclass(frozen=True)
class RelativeParameters(Parameters):
    """The parameters of LightGBM or scikit-learn, under the library's own names."""

    is_lightgbm: bool
    unsupported: list[str]  # the reasons why the audit cannot follow this training

    @property
    def row_rule(self) -> str:
        """The name of the parameter for the fewest rows in a leaf."""
        return "min_data_in_leaf" if self.is_lightgbm else "min_samples_leaf"


@dataclass(frozen=True, eq=False)
class AuditInputs:
    """Everything that one audit is given. To try a possible cause, the audit changes a copy."""

    model: Model
    data: Data
    params: Parameters
    dialect: Dialect
    knows_cuts: bool  # whether the dialect's own sketch may be relied on
    knows_samples: bool  # and likewise its row and column samples
    relative: RelativeParameters | None = None  # if the model is not xgboost's
    held_out: Data | None = None  # the rows by which training stopped early
    earlier: Model | None = None  # the model that training updated, or went on from
    is_cut_short: bool = False  # so what the model stores of the end of training is of later rounds
    release_is_open: bool = False  # only the model's version names it, which loading overwrites
    # hist's latest cuts, by all that they depend on. The changed copies share them.
    sketches: dict[tuple, Any] = field(default_factory=dict, repr=False)

    def with_params(self, changes: Mapping[str, Any]) -> "AuditInputs":
        return replace(self, params=self.params.changed(changes))

    def with_data(self, **changes: Any) -> "AuditInputs":
        if "features" in changes:
            changes.setdefault("unrounded", None)
        return replace(self, data=replace(self.data, **changes))

    def take(self, rows: np.ndarray) -> "AuditInputs":
        """Keep these rows, in this order, of data that has no queries."""
        data, wide = self.data, self.data.unrounded
        arrays = {name: getattr(data, name) for name in ("labels", "weights", "base_margin")}
        return self.with_data(
            **{name: array[rows] for name, array in arrays.items() if array is not None},
            features=data.features.T.take(rows, axis=1).T,
            query_starts=np.array([0, len(rows)]),
            unrounded=wide and (lambda: wide()[rows]),
        )

    def with_model(self, **changes: Any) -> "AuditInputs":
        return replace(self, model=replace(self.model, **changes))

    def with_dialect(self, **changes: Any) -> "AuditInputs":
        return replace(self, dialect=replace(self.dialect, **changes))

    def with_release(self, release: Dialect) -> "AuditInputs":
        """Take another release's rules, and its defaults, on the same platform."""
        old, new = (each.defaults(self.model.objective) for each in (self.dialect, release))
        usual = [
            name for name in new if self.params.is_assumed(name) and self.params[name] == old[name]
        ]
        dialect = release.on(self.dialect.platform)
        dialect = replace(dialect, unknown_c_library=self.dialect.unknown_c_library)
        return replace(self.with_params({name: new[name] for name in usual}), dialect=dialect)

    @property
    def is_restamped(self) -> bool:
        """Whether the model is held to an earlier release than its version names."""
        return self.release_is_open and self.dialect.release < self.model.version[:2]

    def up_to_tree(self, index: int) -> "AuditInputs":
        """Drop the rounds after the one that holds this tree."""
        starts = self.model.round_starts[: bisect_right(self.model.round_starts, index) + 1]
        if len(starts) == len(self.model.round_starts):
            return self
        shorter = self.with_model(trees=self.model.trees[: starts[-1]], round_starts=starts)
        return replace(shorter, is_cut_short=True)

    @property
    def updates(self) -> bool:
        """Whether training changed the trees of an earlier model, and grew none."""
        return self.params["process_type"] == "update"

    @property
    def updaters(self) -> list[str]:
        return self.params["updater"].split(",") if self.params["updater"] else []

    @property
    def first_round(self) -> int:
        """The first round of this training. Those before it are the earlier model's."""
        return self.earlier.n_rounds if self.earlier and not self.updates else 0

    @property
    def first_tree(self) -> int:
        return len(self.earlier.trees) if self.earlier and not self.updates else 0

    @property
    def has_vector_leaves(self) -> bool:
        return self.params["multi_strategy"] == "multi_output_tree" and self.model.n_outputs > 1

    @property
    def projects(self) -> bool:
        """Whether the splits go by fewer, random mixtures of the outputs' gradients."""
        return self.dialect.has_multi_projection and self.params["multi_projection_ratio"] < 1

    @property
    def n_split_outputs(self) -> int:
        """The number of gradients that each row brings to the choice of a split."""
        ratio = self.params.real("multi_projection_ratio") if self.projects else 1
        return int(np.float32(ratio) * self.model.n_outputs) if self.has_vector_leaves else 1

    @property
    def gamma(self) -> float:
        """The gain that a split must reach, which a projection lowers in proportion."""
        share = np.float32(self.n_split_outputs) / self.model.n_outputs if self.projects else 1
        return float(np.float32(self.params.real("gamma")) * share)

    @property
    def has_dropout(self) -> bool:
        is_set = any(self.params[name] for name in ("rate_drop", "skip_drop", "one_drop"))
        return is_set and (self.params["booster"] == "dart" or not self.dialect.has_dart_booster)

    @property
    def weighs_trees(self) -> bool:
        """Whether training keeps DART's weights. It then draws for them, even at a rate of 0."""
        if self.dialect.has_dart_booster:
            return self.params["booster"] == "dart"
        return self.has_dropout or bool(self.earlier and self.earlier.weighs_trees)

    @property
    def method(self) -> str:
        return self.params["tree_method"]

    @property
    def prunes_afterwards(self) -> bool:
        return self.method == "exact" and self.params["gamma"] > 0 and not self.updates

    @property
    def samples_rows(self) -> bool:
        return self.params["subsample"] < 1 and not self.updates

    @property
    def samples_by_gradient(self) -> bool:
        return self.samples_rows and self.params["sampling_method"] == "gradient_based"

    def samples_rows_by_thread(self, build: Dialect | None = None) -> bool:
        """Say whether the row samples depend on the number of threads, by default in this build."""
        build = build or self.dialect
        if self.samples_by_gradient:
            return build.skips_certain_rows
        return self.samples_rows_by_range and build.samples_rows_by_thread

    @property
    def samples_rows_by_range(self) -> bool:
        """Whether rows are sampled by the generator that each thread starts at its own rows."""
        like_hist = self.method == "approx" and not self.dialect.approx_like_exact
        return self.samples_rows and (self.method == "hist" or like_hist)

    @property
    def samples_columns(self) -> bool:
        rates = (self.params[f"colsample_by{scope}"] for scope in ("tree", "level", "node"))
        return min(rates) < 1 and not self.updates

    @property
    def has_unknown_columns(self) -> bool:
        """Whether training sampled columns with a generator that the audit cannot replay."""
        return self.samples_columns and not self.knows_samples

    @cached_property
    def n_codes(self) -> dict[int, int]:
        """One more than each categorical feature's largest code."""
        largest = {f: self.data.columns[f].distinct.max(initial=0) for f in self.model.categorical}
        return {f: self.data.allreduce(int(largest[f]), max) + 1 for f in sorted(largest)}

    @property
    def ties_are_known(self) -> bool:
        """Whether it is known which of several equal splits training takes."""
        return self.dialect.certain and self.knows_cuts and not self.updates

    @property
    def max_depth(self) -> float:
        return self.params["max_depth"] or math.inf

    @property
    def max_leaves(self) -> float:
        return math.inf if self.method == "exact" else self.params["max_leaves"] or math.inf

    @property
    def step(self) -> float:
        """What a leaf's weight is multiplied by."""
        return self.params.real("eta") / self.params["num_parallel_tree"]

    @property
    def directions(self) -> np.ndarray:
        """The monotone constraint on each feature: -1, 0 or 1."""
        given = () if self.updates else self.params["monotone_constraints"]
        return np.array([*given, *[0] * (self.model.n_features - len(given))], np.int64)
