"""A booster's parameters as the JSON of xgboost's `save_config`."""

import json
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from veriboost.api.snapshot import Snapshot
from veriboost.boosting.randomness import Randomness
from veriboost.model.files import json_text
from veriboost.model.files.fields import Fields
from veriboost.model.files.reading import read_dialect
from veriboost.model.files.writing import spell, write_objective, write_sizes, write_tree_counts
from veriboost.settings import parsing
from veriboost.settings.errors import XGBoostError

_UPDATERS = {
    "hist": "grow_quantile_histmaker",
    "approx": "grow_histmaker",
    "exact": "grow_colmaker,prune",
}
_GENERIC_DEFAULTS = {"device": "cpu", "nthread": 0, "seed": 0, "seed_per_iteration": False}
# These belong to the model, follow from tree_method, or are read separately.
_SKIPPED = ("base_score", "boost_from_average", "num_target", "updater", "updater_seq", "metrics")


def write_config(now: Snapshot) -> str:
    model, params = now.model, now.params
    tree = asdict(now.tree_params())
    method = tree.pop("tree_method")
    groups = tree["interaction_constraints"]
    tree["interaction_constraints"] = json.dumps(groups, separators=(",", ":")) if groups else ""
    tree["monotone_constraints"] = f"({','.join(map(str, tree['monotone_constraints']))})"
    tree["sampling_method"] = "uniform"
    if not tree["order_free"]:
        del tree["order_free"]  # veriboost's own, so it appears only when it matters
    generic = _block({key: params.get(key, x) for key, x in _GENERIC_DEFAULTS.items()})
    sections = {
        "generic_param": generic | {"rng_state": now.next_draws().to_text()},
        "gradient_booster": {
            "name": "gbtree",
            "gbtree_model_param": write_tree_counts(model),
            "gbtree_train_param": {
                "process_type": "default",
                "tree_method": params.get("tree_method", "auto"),
                "updater": _UPDATERS[method],
                "updater_seq": _UPDATERS[method],
            },
            "specified_updater": False,
            "tree_train_param": _block(tree),
            "updater": [{"name": name} for name in _UPDATERS[method].split(",")],
        },
        "learner_model_param": write_sizes(model),
        "learner_train_param": {
            "booster": "gbtree",
            "disable_default_eval_metric": spell(params.get("disable_default_eval_metric", False)),
            "multi_strategy": "one_output_per_tree",
            "objective": model.objective.name,
        },
        "metrics": [{"name": name} for name in params.get("eval_metric", ())],
        "objective": write_objective(model.objective),
    }
    document = {"learner": sections, "version": model.dialect.version}
    return json.dumps(document, sort_keys=True, separators=(",", ":"))


def _block(params: dict[str, Any]) -> dict[str, str]:
    aliases = {alias: params[name] for alias, name in parsing.ALIASES.items() if name in params}
    return {name: spell(value) for name, value in (params | aliases).items()}


def read_config(text: str) -> tuple[list[tuple[str, Any]], Randomness | None]:
    """The parameters and the generator in a configuration that either library wrote."""
    try:
        top = Fields(json_text.decode(text.encode()), "the configuration")
        learner = top.child("learner")
        metrics = [Fields(m, "a metric").get("name", str) for m in learner.get("metrics", list, [])]
        dialect = read_dialect(top)
        generic = Fields(learner.get("generic_param", dict, {}), "generic_param")
        state = generic.get("rng_state", str, "")
        randomness = Randomness.from_text(state) if state else None
    except XGBoostError as error:
        raise XGBoostError(f"Cannot load the configuration: {error}") from None
    params = [
        *_settings(learner.content),
        *[("eval_metric", name) for name in metrics],
        ("dialect", dialect and dialect.name),
    ]
    return params, randomness


def _settings(section: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if key in _SKIPPED:
            continue
        if isinstance(value, dict):
            yield from _settings(value)
        elif key in parsing.READERS or key in parsing.ONLY_VALUE:
            yield key, value
