"""One xgboost Booster, while the engine trains its rounds.

xgboost's own `train` and `cv` still run the loop and the callbacks, on their own Booster. For the
length of the fit, that one object has other methods and another handle:

- Rounds and the plain kinds of prediction go to the engine.
- Parameters, attributes and names stay with the library's booster, which is left without trees.
  It also computes the metrics, from the engine's margins.
- Whatever else uses the handle gets a copy with the trees so far.
- Whatever the engine declines gives the fit back. The library's booster gets the trees and the
  random generator, the object is a plain one again, and xgboost goes on from there.
"""

import ctypes
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import xgboost

from veriboost.api.booster.evaluation import as_users_see
from veriboost.interop import matrices, state
from veriboost.interop.deferred import is_plain
from veriboost.interop.library import Library
from veriboost.interop.limits import REFUSALS, Call, Declined, quietly
from veriboost.interop.training import Training

_BY_ENGINE = ("update", "boost", "eval_set", "set_param", "predict", "inplace_predict")
_BY_TAKEOVER = (
    *_BY_ENGINE,
    "num_boosted_rounds",
    "set_attr",
    "_set_feature_info",
    "reset",
    "__getstate__",
)
_READ_LIBRARY = ("attr", "attributes", "num_features", "_get_feature_info")
_GIVE_BACK = ("load_model", "load_config", "__setstate__")
_REPLACED = (*_BY_TAKEOVER, *_READ_LIBRARY, *_GIVE_BACK)

# What a callback may set. xgboost derives state from some of the others in its first round.
_TUNABLE = {
    *("eta", "learning_rate", "lambda", "reg_lambda", "alpha", "reg_alpha"),
    *("gamma", "min_split_loss", "min_child_weight", "max_depth", "max_leaves"),
    *("subsample", "colsample_bytree", "colsample_bylevel", "colsample_bynode"),
}

# Copying a tree to xgboost takes about as long as the engine saves on so many cells in a round.
_CELLS_PER_TREE_COPIED = 5000
_FREE_COPIES, _FREE_TREES_COPIED = 3, 1000


class _HandleOfCopy:
    """What stands for a Booster's handle. ctypes reads `_as_parameter_` in each call."""

    def __init__(self, copy: Callable[[], xgboost.Booster]) -> None:
        self._copy = copy

    @property
    def _as_parameter_(self) -> ctypes.c_void_p | None:
        return self._copy().handle


class Takeover:
    """The engine's part in training one Booster. It begins at the first `update`."""

    _training: Training
    _library: Library

    def __init__(self, booster: xgboost.Booster, call: Call) -> None:
        self.reason: str | None = None  # for which xgboost got the fit back
        self.n_rounds = 0  # that the engine has trained
        self.is_loop_over = False
        self._booster, self._call, self._is_active = booster, call, False
        self._matrices: WeakKeyDictionary[xgboost.DMatrix, matrices.Copy] = WeakKeyDictionary()
        self._copy: xgboost.Booster | None = None
        self._n_copies = self._n_trees_copied = 0
        vars(booster).update(update=self.update, __getstate__=self.getstate)

    # The beginning and the end.

    def _begin(self, dtrain: xgboost.DMatrix) -> None:
        self._library = Library(self._booster.handle)
        self._training = Training(self._booster, dtrain, self._call)
        for matrix in (dtrain, *(pair[0] for pair in self._call.arguments.get("evals") or ())):
            self._copy_of(matrix)
        self._is_active = True
        vars(self._booster).update(
            {name: getattr(self, name.strip("_")) for name in _BY_TAKEOVER},
            **{name: getattr(self._library, name) for name in _READ_LIBRARY},
            **{name: partial(self._give_back_and_call, name) for name in _GIVE_BACK},
            handle=_HandleOfCopy(self._copy_with_trees),
        )

    def end(self, keeps_trees: bool = True, is_exact: bool = True) -> None:
        """Make the Booster a plain one again."""
        was_active, self._is_active, self._copy = self._is_active, False, None
        for name in _REPLACED:
            vars(self._booster).pop(name, None)
        for copy in self._matrices.values():
            copy.users.discard(self.give_back)
        if was_active:
            self._booster.handle = self._library.handle
            try:
                if keeps_trees and self.n_rounds:
                    self._library.write(self._training.now, self._library, is_exact)
                self._training.leave_generator(goes_on=self.reason is not None)
            finally:
                del self._training

    def give_back(self, reason: str) -> None:
        """Leave the rest of the fit to xgboost."""
        self.reason = reason
        for matrix in list(self._matrices):
            matrices.leave_cuts(matrix)
        training = self._training if self._is_active else None
        starts_again = training and self.n_rounds and training.go_back()
        self.end()
        if training and starts_again:
            self.n_rounds = 0
            self._booster.set_param(self._call.update_params)
            for iteration in range(training.n_rounds):
                self._booster.update(training.dtrain, iteration)
        for matrix in list(self._matrices) if self.n_rounds else ():
            # What scoring caches, such as the margins, can outlast a change to the matrix.
            with suppress(xgboost.core.XGBoostError):
                self._booster.eval(matrix)

    def _succeeds(self, step: Callable[..., Any], *arguments: Any) -> bool:
        """Take a step in the engine, or else give the fit back."""
        try:
            with quietly():
                step(*arguments)
            return True
        except REFUSALS as error:
            message = str(error).partition("\n")[0].rstrip(".")
            reason = message if isinstance(error, Declined) else f"the engine reported: {message}"
        self.give_back(reason)
        return False

    def _copy_with_trees(self) -> xgboost.Booster:
        if self._copy is None:
            copy = xgboost.Booster()
            self._library.write(self._training.now, copy)
            self._copy, self._n_copies = copy, self._n_copies + 1
            self._n_trees_copied += len(self._training.now.model.trees)
        return self._copy

    def _copy_of(self, matrix: xgboost.DMatrix) -> matrices.Copy:
        if not isinstance(matrix, xgboost.DMatrix):
            raise Declined("a matrix is not xgboost's")
        if (copy := self._matrices.get(matrix)) is None:
            self._library._validate_features(matrix.feature_names)
            copy = matrices.copy_of(matrix)
            matrices.check_categories(copy, self._training.now.model.schema, for_training=False)
            copy.users.add(self.give_back)
            self._matrices[matrix] = copy
        return copy

    def _margins(self, matrix: xgboost.DMatrix) -> np.ndarray:
        return self._training.now.margins_of(self._copy_of(matrix).matrix, "a matrix")

    # Rounds.

    def update(self, dtrain: xgboost.DMatrix, iteration: int, fobj: Any = None) -> None:
        if not self._succeeds(self._prepare_round, dtrain, fobj):
            matrices.leave_cuts(dtrain)
            self._booster.update(dtrain, iteration, fobj)
        elif fobj is not None:
            grad, hess = fobj(as_users_see(self._given_margins), dtrain)
            self._boost(dtrain, iteration, {"grad": grad, "hess": hess}, drops=True)
        elif not self._succeeds(self._add_round, dtrain, iteration, None, True):
            self._booster.update(dtrain, iteration)

    def boost(self, dtrain: xgboost.DMatrix, iteration: int, **gradients: Any) -> None:
        self._boost(dtrain, iteration, gradients, drops=False)

    def _boost(self, dtrain: xgboost.DMatrix, iteration: int, gradients: Any, drops: bool) -> None:
        if not (
            self._is_active and self._succeeds(self._add_round, dtrain, iteration, gradients, drops)
        ):
            self._booster.predict(dtrain, training=drops)  # as `update` did; 3.4 caches it
            self._booster.boost(dtrain, iteration, **gradients)

    def _prepare_round(self, dtrain: xgboost.DMatrix, fobj: Any) -> None:
        if any(base.__module__ == "xgboost.objective" for base in type(fobj).__mro__):
            raise Declined("the engine does not take the classes of xgboost.objective")
        if not self._is_active:
            self._begin(dtrain)
        elif self._n_copies >= _FREE_COPIES:
            self._check_copying_pays()
        if fobj is not None:
            self._check_is_trained_on(dtrain)
            self._given_margins = self._training.coming_margins()

    def _check_copying_pays(self) -> None:
        """The trees copied grow as the square of the rounds, and the time saved as the rounds."""
        model, ours = self._training.now.model, self._matrices[self._training.dtrain].matrix
        n_rounds = self._call.n_rounds
        expected = self._n_trees_copied * (n_rounds / max(self.n_rounds, 1)) ** 2
        n_trees = n_rounds * model.n_outputs * model.num_parallel_tree
        saved = n_trees * (1 + ours.num_row() * ours.num_col() / _CELLS_PER_TREE_COPIED)
        if expected > _FREE_TREES_COPIED + saved:
            raise Declined("a callback reads the trees so often that the engine would be slower")

    def _check_is_trained_on(self, dtrain: xgboost.DMatrix) -> None:
        if dtrain is not self._training.dtrain:
            raise Declined("a callback trains on another matrix")

    def _add_round(
        self, dtrain: xgboost.DMatrix, iteration: int, gradients: Any, drops: bool
    ) -> None:
        training = self._training
        self._check_is_trained_on(dtrain)
        training.add_round(iteration, gradients, drops)
        if self._call.is_unwatched and training.can_add_rounds_at_once:
            training.add_rounds(self._call.n_rounds - 1)
        if not (self.n_rounds or self._scores_last):
            self._library.prepare_scoring(training.now, self._copy_of(dtrain).matrix.get_label())
        self.n_rounds, self._copy = training.n_rounds, None

    @property
    def _scores_last(self) -> bool:
        """Scoring no matrix only adds the default metric, and from 3.5 that can wait for trees."""
        return self._call.is_unwatched and not self._training.dialect.defers_params

    def num_boosted_rounds(self) -> int:
        return self._training.now.model.n_rounds

    # Scores and predictions.

    def eval_set(
        self, evals: Any, iteration: int = 0, feval: Any = None, output_margin: bool = True
    ) -> str:
        if self._scores_last:
            return f"[{iteration}]"
        scored: dict[xgboost.DMatrix, tuple[Any, xgboost.DMatrix]] = {}
        pairs: list[tuple[xgboost.DMatrix, str]] = []

        def give_margins() -> None:
            for matrix, name in evals:
                margins = self._margins(matrix)
                outline = self._library.outline_with(self._matrices[matrix], margins)
                pairs.append((outline, name))
                if feval is not None:
                    shown = self._training.now.predictor.shaped(margins, output_margin, False)
                    scored[outline] = shown, matrix

        if not self._succeeds(give_margins):
            return self._booster.eval_set(evals, iteration, feval, output_margin)
        metric = feval and (lambda _, outline: feval(scored[outline][0].copy(), scored[outline][1]))
        return self._library.eval_set(pairs, iteration, metric, True)

    def predict(self, data: Any, *more: Any, **options: Any) -> np.ndarray:
        if (more or options.get("training")) and self._training.now.model.tree_weights is not None:
            return self._give_back_and_call("predict", data, *more, **options)  # it may drop trees
        if not more and self._is_plain(options, "output_margin"):
            with suppress(*REFUSALS), quietly():
                margins = self._margins(data)
                shape = options.get("output_margin", False), options.get("strict_shape", False)
                return self._training.now.predictor.shaped(margins, *shape)
        return xgboost.Booster.predict(self._booster, data, *more, **options)

    def inplace_predict(self, data: Any, *more: Any, **options: Any) -> np.ndarray:
        is_table = not more and is_plain(data) and not self._training.now.model.schema.categories
        if is_table and self._is_plain(options, "predict_type", "missing"):
            with suppress(*REFUSALS), quietly():
                if hasattr(data, "columns"):
                    self._library._validate_features(list(data.columns))
                return self._training.engine.inplace_predict(data, **options)
        return xgboost.Booster.inplace_predict(self._booster, data, *more, **options)

    def _is_plain(self, options: dict[str, Any], *others: str) -> bool:
        """Say whether these options ask for values or margins, from all rounds."""
        known = {"strict_shape", "validate_features", "iteration_range", *others}
        whole = (0, 0), (0, self.num_boosted_rounds())
        return options.keys() <= known and tuple(options.get("iteration_range", (0, 0))) in whole

    # Changes.

    def set_param(self, params: Any, value: Any = None) -> None:
        given = params.items() if isinstance(params, Mapping) else params
        pairs = [(params, value)] if isinstance(params, str) else list(given)
        names = [name for name, value in pairs if value is not None]
        if others := sorted(set(names) - _TUNABLE):
            self.give_back(f"a callback sets {others[0]}")
            self._booster.set_param(pairs)
            return
        self._library.set_param(pairs)
        self._copy = None
        # Reading the configuration takes as long as a small round. Before 3.5, `eta` may lose to
        # an earlier `learning_rate`.
        rates = ["learning_rate", "eta"][: 2 - self._training.dialect.defers_params]
        if len(pairs) == 1 and pairs[0][0] in rates and isinstance(pairs[0][1], float):
            self._succeeds(self._training.engine.set_param, pairs)
        else:
            self._succeeds(self._training.set_params, names, state.config_of(self._library))

    def set_attr(self, /, **attributes: Any) -> None:
        self._copy = None
        self._library.set_attr(**attributes)

    def set_feature_info(self, features: Any, field: str) -> None:
        if features is not None or self._library._get_feature_info(field):
            self._give_back_and_call("_set_feature_info", features, field)

    def _give_back_and_call(self, name: str, /, *arguments: Any, **keywords: Any) -> Any:
        self.give_back(f"a callback calls {name}")
        return getattr(self._booster, name)(*arguments, **keywords)

    def reset(self) -> xgboost.Booster:
        """xgboost's own saves the booster and loads it again, which rounds the parameters."""
        if not self.is_loop_over:
            return self._give_back_and_call("reset")
        scores_last = self._scores_last
        self.end(is_exact=False)
        if scores_last:
            self._booster.eval_set([])
        return self._booster

    def getstate(self) -> dict[str, Any]:
        content = xgboost.Booster.__getstate__(self._booster)
        return {key: value for key, value in content.items() if key not in _REPLACED}
