"""The fits in which the engine could depart from xgboost, and which therefore go to xgboost.

Each reason is a clause that follows "xgboost trained a fit, because".
"""

import platform
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import xgboost
from xgboost import callback

from veriboost.api.booster.snapshot import Snapshot
from veriboost.data.dataset import Dataset
from veriboost.growers.rules import adds_in_order
from veriboost.interop.state import Config, gbtree_in, sizes_in
from veriboost.settings.dialects import DIALECTS, Dialect
from veriboost.settings.errors import IS_QUIET
from veriboost.settings.installed import installed_release
from veriboost.settings.parsing import read_pairs
from veriboost.settings.values import names

_COLUMN_RATES = ("colsample_bytree", "colsample_bylevel", "colsample_bynode")
# These keep no reference to the booster, never read its trees, and make no other booster.
_WATCHERS = (callback.EarlyStopping, callback.EvaluationMonitor)
_SCHEDULER = callback.LearningRateScheduler
# Within these, another order of additions moves a node's sums by far less than float32 rounding.
_LIGHTEST_CHILD, _WIDEST_WEIGHTS = 1, 2**20
_UPDATER_DEFAULTS = {
    "default_direction": ("learn",),
    "opt_dense_col": ("1",),
    "max_cached_hist_node": (str(2**64 - 1), str(2**16)),  # it changes the order of sums
}
SHARED_GENERATOR = "xgboost 3.2 shares its random generator with the rest of the thread"


class Declined(ValueError):
    """The engine must leave this fit to xgboost."""


REFUSALS = (ValueError, TypeError)  # that, and what the engine raises for input it does not take


@contextmanager
def quietly() -> Iterator[None]:
    """Keep back the warnings of the engine and of numpy, which xgboost would not have given."""
    token = IS_QUIET.set(True)
    try:
        with np.errstate(all="ignore"):
            yield
    finally:
        IS_QUIET.reset(token)


class Call(NamedTuple):
    """One call of `train` or `cv`."""

    arguments: dict[str, Any]
    is_cv: bool

    def has_callbacks_beyond(self, *kinds: type) -> bool:
        return any(type(each) not in _WATCHERS + kinds for each in self.arguments["callbacks"])

    @property
    def params(self) -> list[tuple[str, Any]]:
        return read_pairs(self.arguments["params"] or {})

    @property
    def update_params(self) -> dict[str, Any]:
        """The parameters that make it an update, if it is one. No configuration shows them."""
        given = {name: value for name, value in self.params if name in ("process_type", "updater")}
        return given if given.get("process_type") == "update" else {}

    @property
    def n_rounds(self) -> int:
        return self.arguments.get("num_boost_round", 10)

    @property
    def is_unwatched(self) -> bool:
        """Whether nothing looks at the booster between rounds."""
        watchers = ("evals", "obj", "callbacks", "early_stopping_rounds")
        return not (self.is_cv or any(self.arguments.get(name) for name in watchers))


def xgboost_dialect() -> Dialect:
    """Return the dialect that describes the xgboost in this process."""
    version = xgboost.__version__
    release = re.fullmatch(r"(\d+\.\d+)\.\d+(\.post\d+)?", version)
    dialect = DIALECTS.get(release[1]) if release else None
    if dialect is None or installed_release() not in (None, dialect.version[:2]):
        listed = ".".join(map(str, installed_release() or ()))
        raise Declined(f"xgboost {listed if dialect else version} has no dialect")
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not _gcc_version():
        raise Declined("the engine is held to xgboost only as GCC builds it for x86-64 Linux")
    if xgboost.collective.is_distributed():
        raise Declined("it is one worker's part of a distributed fit")
    return dialect


@cache
def _gcc_version() -> int:
    return xgboost.build_info().get("GCC_VERSION", [0])[0]


def check_config(config: Config, call: Call, dialect: Dialect) -> None:
    """Decline what the engine's own checks of the parameters would let through."""
    learner = config["learner"]
    trees, generic = gbtree_in(config), learner["generic_param"]
    if trees["name"] != "gbtree":
        raise Declined(f"the engine does not train booster={trees['name']!r}")
    if generic["device"] != "cpu":
        raise Declined(f"the engine does not train on device={generic['device']!r}")
    if trees["specified_updater"] and not call.update_params:
        raise Declined("the engine takes the parameter updater only with process_type='update'")
    if starts_again(config, call) and (
        call.is_cv or call.arguments.get("obj") or call.has_callbacks_beyond()
    ):
        kind = "an update" if call.update_params else "unbiased ranking"
        raise Declined(f"the engine does not take {kind} with cv, a custom objective or callbacks")
    shown = dict(call.params)
    for block in (block for updater in trees["updater"] for block in updater.values()):
        shown |= block if isinstance(block, dict) else {}
    for name, default in _UPDATER_DEFAULTS.items():
        if shown.get(name) not in (None, *default):
            raise Declined(f"the engine does not take {name}={shown[name]!r}")
    objective = learner["objective"]["name"]
    if objective in ("reg:absoluteerror", "reg:quantileerror") and not dialect.smooths_quantiles:
        raise Declined(f"under {objective}, xgboost {dialect.name} fits each leaf again")
    sizes = sizes_in(config)
    if (sizes["boost_from_average"], sizes["base_score"]) == ("0", "[]"):
        raise Declined("the intercept is neither given nor estimated")
    rates = trees["tree_train_param"]
    samples_columns = any(rates[name] != "1" for name in _COLUMN_RATES)
    if samples_columns and dialect.draws_by_division != (_gcc_version() <= 10):
        raise Declined("this build of xgboost samples columns in another way than PyPI's")
    if dialect.folds_share_generator and not call.update_params:  # an update draws nothing
        drops = learner["gradient_booster"]["name"] == "dart"
        _check_shared_generator(config, call, samples_columns or rates["subsample"] != "1" or drops)


def starts_again(config: Config, call: Call) -> bool:
    """Say whether xgboost must repeat the engine's rounds if it gets the fit back.

    It cannot be given the trees that await an update, nor the position biases of unbiased ranking.
    """
    ranking = config["learner"]["objective"].get("lambdarank_param", {})
    return bool(call.update_params) or ranking.get("lambdarank_unbiased") == "1"


def _check_shared_generator(config: Config, call: Call, samples: bool) -> None:
    """xgboost 3.2 draws from a generator of the thread's, which can be neither read nor set.

    Its state is known only if this fit seeded it, and nothing else can have drawn from it since.
    """
    learner = config["learner"]
    is_known = (
        gbtree_in(config)["gbtree_train_param"]["tree_method"] in ("auto", "hist")
        and not (call.is_cv or call.arguments.get("obj"))
        and not call.has_callbacks_beyond(_SCHEDULER)
    )
    is_seeded_once = learner["generic_param"]["seed_per_iteration"] == "0"
    is_new = call.arguments.get("xgb_model") is None
    if not (is_new and is_seeded_once and (is_known or not samples)):
        raise Declined(SHARED_GENERATOR)


def order_may_matter(now: Snapshot, data: Dataset, is_custom: bool) -> bool:
    """Say whether a node's sums may be so small, beside the root's, that their order shows.

    Softmax gives a row of weight 0 the hessian 1e-16, which decides how a cover is rounded.
    """
    tree, weights = now.tree_params(), data.weights
    if weights is not None:
        least = weights.min(where=weights > 0, initial=np.inf)
        has_floored_rows = now.model.objective.num_class > 1 and not weights.all()
        if has_floored_rows or weights.max() > _WIDEST_WEIGHTS * least:
            return True
    can_vanish = is_custom or tree.samples_by_gradient or not now.objective.has_constant_hessian
    model = now.model
    has_no_limit = tree.has_vector_leaves(model.n_outputs) and model.dialect.limits_vector_leaves
    is_light = has_no_limit or tree.min_child_weight < _LIGHTEST_CHILD
    return adds_in_order(tree) or (can_vanish and is_light)


def check_metrics(config: Config, call: Call) -> None:
    """Decline if xgboost's booster may have to be loaded again, and would then score otherwise.

    Loading forgets the scale of `aft-nloglik`, and all but six digits of a number after "@".
    """
    if call.arguments.get("xgb_model") is None and not call.has_callbacks_beyond(_SCHEDULER):
        return
    kept = {metric["name"] for metric in config["learner"]["metrics"]}
    given = [names(key, value) for key, value in call.params if key == "eval_metric"]
    with_number = {name for each in given for name in each if "@" in name}
    for name in (kept & {"aft-nloglik"}) | (with_number - kept):
        raise Declined(f"xgboost's configuration does not keep all of the metric {name}")
