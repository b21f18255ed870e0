"""A run's results, the committed baseline, and the comparison of the two."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

BASELINE = Path(__file__).with_name("baseline.json")
# Ratios of one commit spread by about a fifth on a shared machine.
ALLOWED_FALL = 1 / 3


@dataclass
class Results:
    # By job and library: best `seconds`, their `cpu_seconds`, and the result's `quality`.
    races: dict[str, dict[str, dict[str, Any]]] = field(default_factory=dict)
    figures: dict[str, str] = field(default_factory=dict)

    def ratio(self, job: str, peer: str = "xgboost") -> float:
        """Return how many times as fast as the peer veriboost was."""
        return self.races[job][peer]["seconds"] / self.races[job]["veriboost"]["seconds"]


def read_baseline(size: str, path: Path = BASELINE) -> Results:
    return Results(**json.loads(path.read_text(encoding="utf-8")).get(size, {}))


def update_baseline(size: str, results: Results, path: Path = BASELINE) -> None:
    """Replace the entries that were measured, and keep the rest."""
    old = read_baseline(size, path)
    sizes = json.loads(path.read_text(encoding="utf-8"))
    sizes[size] = asdict(Results(old.races | results.races, old.figures | results.figures))
    path.write_text(json.dumps(sizes, indent=1) + "\n", encoding="utf-8")


def regressions(results: Results, baseline: Results) -> list[str]:
    return [
        f"{job}: {results.ratio(job):.2f} times as fast as xgboost, "
        f"down from {baseline.ratio(job):.2f}"
        for job in results.races
        if job in baseline.races and results.ratio(job) < (1 - ALLOWED_FALL) * baseline.ratio(job)
    ]
