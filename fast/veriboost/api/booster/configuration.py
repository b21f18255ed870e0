"""A booster's parameters as the JSON of xgboost's `save_config`."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from veriboost.api.booster.parameters import configured, without_update
from veriboost.api.booster.snapshot import Snapshot
from veriboost.boosting.randomness import Randomness
from veriboost.model.files import json_text
from veriboost.model.files.fields import Fields
from veriboost.model.files.reading import read_dialect
from veriboost.model.files.writing import write_sizes, write_tree_counts
from veriboost.objectives import find_metric
from veriboost.settings import parsing
from veriboost.settings.errors import XGBoostError
from veriboost.settings.params import PARAMETERS
from veriboost.settings.resolving import objective_params
from veriboost.settings.values import spell

_UPDATERS = {
    "hist": "grow_quantile_histmaker",
    "approx": "grow_histmaker",
    "exact": "grow_colmaker,prune",
}
# xgboost's load_config needs these blocks, though nothing in them has an effect here.
_HIST_BLOCK = {"hist_train_param": {"debug_synchronize": "0"}}
_UPDATER_BLOCKS = {
    "grow_quantile_histmaker": _HIST_BLOCK,
    "grow_histmaker": _HIST_BLOCK,
    "grow_colmaker": {"colmaker_train_param": {"default_direction": "learn"}},
    "prune": {},
    "refresh": {},
}
_GENERIC = ("nthread", "seed", "seed_per_iteration")
_POISSON_BLOCK = "poisson_regression_param"  # its max_delta_step need not be that of the trees
# These belong to the model, follow from tree_method, or are read separately.
_SKIPPED = (
    "base_score",
    "boost_from_average",
    "num_target",
    "updater",
    "updater_seq",
    "metrics",
    _POISSON_BLOCK,
)


def write_config(now: Snapshot) -> str:
    model, params = now.model, now.params
    generic = _block({name: params.get(name, PARAMETERS[name].default) for name in _GENERIC})
    booster = _write_booster(now)
    sections = {
        "generic_param": generic | {"device": "cpu", "rng_state": now.next_draws().to_text()},
        "gradient_booster": booster,
        "learner_model_param": write_sizes(model),
        "learner_train_param": {
            "booster": booster["name"],
            "disable_default_eval_metric": spell(params.get("disable_default_eval_metric", False)),
            "multi_strategy": params.get("multi_strategy", "one_output_per_tree"),
            "objective": model.objective.name,
        },
        "metrics": [
            {"name": name} | find_metric(name).block.write(model.objective)
            for name in params.get("eval_metric", ())
        ],
        "objective": now.objective.saved(model.objective_state),
    }
    document = {"learner": sections, "version": model.dialect.version}
    return json.dumps(document, sort_keys=True, separators=(",", ":"), default=np.ndarray.tolist)


def _write_booster(now: Snapshot) -> dict[str, Any]:
    model, params, tree = now.model, now.params, asdict(now.tree_params())
    updaters = ",".join(tree.pop("updaters")) or _UPDATERS[tree["tree_method"]]
    dart = {"dart_train_param": _block(tree.pop("dropout"))}
    del tree["in_order"], tree["tree_method"], tree["multi_strategy"]
    groups = tree["interaction_constraints"]
    tree["interaction_constraints"] = json.dumps(groups, separators=(",", ":")) if groups else ""
    tree["monotone_constraints"] = f"({','.join(map(str, tree['monotone_constraints']))})"
    if not model.dialect.has_multi_projection:
        del tree["multi_projection_ratio"]
    if not tree["order_free"]:
        del tree["order_free"]  # veriboost's own, so it appears only when it matters
    if "platform" in params:
        tree["platform"] = params["platform"]  # likewise
    gbtree = {
        "name": "gbtree",
        "gbtree_model_param": write_tree_counts(model),
        "gbtree_train_param": {
            "process_type": "default",  # or else loading it would set the trees aside
            "tree_method": params.get("tree_method", "auto"),
            "updater": updaters,
            "updater_seq": updaters,
        },
        "specified_updater": "updater" in params,
        "tree_train_param": _block(tree),
        "updater": [{"name": name, **_UPDATER_BLOCKS[name]} for name in updaters.split(",")],
    }
    if not model.dialect.has_dart_booster:
        return gbtree | dart
    return gbtree if model.tree_weights is None else {"name": "dart", "gbtree": gbtree} | dart


def _block(params: dict[str, Any]) -> dict[str, str]:
    aliases = {alias: params[name] for alias, name in parsing.ALIASES.items() if name in params}
    return {name: spell(value) for name, value in (params | aliases).items()}


def with_config(now: Snapshot, text: str) -> Snapshot:
    """The booster with the parameters and generator of a configuration from either library."""
    try:
        top = Fields(json_text.decode(text.encode()), "the configuration")
        learner, dialect = top.child("learner"), read_dialect(top)
        metrics = [pair for m in learner.get("metrics", list, []) for pair in _read_metric(m)]
        state = _section(learner, "generic_param").get("rng_state", str, "")
        randomness = Randomness.from_text(state) if state else None
        poisson = _section(_section(learner, "objective"), _POISSON_BLOCK).content
    except XGBoostError as error:
        raise XGBoostError(f"Cannot load the configuration: {error}") from None
    given = [*metrics, *_settings(learner.content), ("dialect", dialect and dialect.name)]
    kept = {
        name: value for name, value in without_update(now.params).items() if name != "eval_metric"
    }
    now = configured(Snapshot(now.model, kept, now.randomness), parsing.parse_params(given))
    objective = objective_params(parsing.parse_params(poisson), now.model.objective)
    model = replace(now.model, objective=objective)
    return Snapshot(model, now.params, randomness or now.randomness)


def _section(parent: Fields, key: str) -> Fields:
    return Fields(parent.get(key, dict, {}), key)


def _read_metric(entry: Any) -> list[tuple[str, Any]]:
    fields = Fields(entry, "a metric")
    metric = fields.get("name", str)
    key, names = find_metric(metric).block
    block = fields.get(key, dict, {})
    return [("eval_metric", metric), *[(name, block.get(name)) for name in names]]


def _settings(section: dict[str, Any]) -> Iterator[tuple[str, str]]:
    for key, value in section.items():
        if key in _SKIPPED:
            continue
        if isinstance(value, dict):
            yield from _settings(value)
        elif key in parsing.READERS or key in parsing.ONLY_VALUE:
            yield key, value
