"""The training jobs, at each size."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from . import further_tables, tables
from .tables import Table

SIZES = ("smoke", "quick", "full")  # "smoke" only shows that the benchmarks run
SETTINGS = {"tree_method": "hist", "max_depth": 6, "eta": 0.1, "max_bin": 256}
_LEAST_ROWS = 500


@dataclass(frozen=True)
class Job:
    name: str
    make_table: Callable[[int], Table]
    n_rows: int
    params: dict[str, Any] = field(default_factory=dict)
    rounds: int = 100
    peers: tuple[str, ...] = ()  # besides xgboost

    def at(self, size: str, n_threads: int) -> "Run":
        n_rows, rounds = {
            "smoke": (_LEAST_ROWS, 2),
            "quick": (max(self.n_rows // 5, _LEAST_ROWS), self.rounds // 2),
            "full": (self.n_rows, self.rounds),
        }[size]
        n_held_out = min(n_rows // 4, 50_000)
        table, held_out = self.make_table(n_rows + n_held_out).hold_out(n_held_out)
        params = SETTINGS | table.task | self.params | {"nthread": n_threads}
        return Run(table, held_out, params, rounds)


@dataclass(frozen=True)
class Run:
    """A job with its data."""

    table: Table
    held_out: Table
    params: dict[str, Any]
    rounds: int
    earlier: bytearray | None = None  # a model to update

    def on_threads(self, n_threads: int) -> "Run":
        return replace(self, params=self.params | {"nthread": n_threads})


ALL_PEERS = ("lightgbm", "scikit-learn")
DENSE = Job("dense", tables.dense, 1_000_000, peers=ALL_PEERS)
WIDE = Job("wide", tables.wide, 5_000, rounds=10, peers=ALL_PEERS)
NARROW = Job("narrow", tables.narrow, 50_000, peers=ALL_PEERS)
SMALL = Job("small", tables.dense, 500, peers=ALL_PEERS)
SPARSE = Job("sparse", tables.sparse, 200_000, rounds=2)
UPDATED = Job("refresh and prune", tables.dense, 200_000, rounds=50)
_VECTOR_LEAVES, _PROJECTED = (
    {"multi_strategy": "multi_output_tree"},
    {"multi_projection_ratio": 0.3},
)
_BY_GRADIENT = {"sampling_method": "gradient_based", "subsample": 0.3}
JOBS = [
    DENSE,
    Job("missing", tables.missing, 500_000, peers=ALL_PEERS),
    Job("indicators", tables.indicators, 300_000, peers=ALL_PEERS),
    WIDE,
    Job("multiclass", tables.multiclass, 100_000, rounds=20, peers=ALL_PEERS),
    Job("deep", tables.dense, 200_000, {"max_depth": 12}, rounds=20, peers=ALL_PEERS),
    NARROW,
    SMALL,
    SPARSE,
    Job("exact", tables.dense, 200_000, {"tree_method": "exact"}, rounds=20),
    Job("approx", tables.dense, 200_000, {"tree_method": "approx"}, rounds=20),
    Job("categories", further_tables.categories, 200_000, rounds=50),
    Job("poisson", further_tables.claim_counts, 200_000, rounds=50),
    Job("tweedie", further_tables.claim_amounts, 200_000, rounds=50),
    Job("cox", further_tables.hazards, 100_000, rounds=50),
    Job("aft", further_tables.failure_times, 100_000, rounds=50),
    Job("ranking", further_tables.queries, 100_000, rounds=50),
    Job("targets", further_tables.targets, 100_000, rounds=20),
    Job("vector targets", further_tables.targets, 100_000, _VECTOR_LEAVES, rounds=20),
    Job("vector classes", tables.multiclass, 100_000, _VECTOR_LEAVES, rounds=20),
    Job("projected classes", tables.multiclass, 100_000, _VECTOR_LEAVES | _PROJECTED, rounds=20),
    Job("dart", tables.dense, 200_000, {"booster": "dart", "rate_drop": 0.1}, rounds=50),
    Job("gradient-based", tables.dense, 200_000, _BY_GRADIENT, rounds=50),
    Job("unbiased ranking", further_tables.queries, 100_000, {"lambdarank_unbiased": 1}, rounds=50),
]
