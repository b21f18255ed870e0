"""`patch_xgboost`, and the places in xgboost that it hooks.

No public name is replaced. `train` and `cv` are wrappers that check their arguments, and the hooks
go inside them. So the patch reaches names that were imported earlier, and another library's patch
of those names can come and go in any order.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial, wraps
from typing import Any, Self

import xgboost
import xgboost.data
import xgboost.sklearn

from veriboost.interop import matrices
from veriboost.interop.deferred import DeferredMatrix
from veriboost.interop.limits import REFUSALS, Call, Declined, quietly, xgboost_dialect
from veriboost.interop.takeover import Takeover
from veriboost.settings.config import IS_PATCH_SUSPENDED


class Patch:
    """What `patch_xgboost` returns. As a context manager, it ends with its block.

    `trained` counts the calls of `train`, `cv` and `fit` that the engine has trained since, in any
    thread. `fallbacks` has a sentence for each that xgboost trained, wholly or from some round on.
    """

    def __init__(self) -> None:
        self.trained = 0
        self.fallbacks: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        _release(self)

    def __repr__(self) -> str:
        return f"Patch(trained={self.trained}, fallbacks={self.fallbacks})"


_lock = threading.RLock()
_holders: list[object] = []  # the patches, and the fits that began under one
_hooks: list[tuple[Any, str, Any, Any]] = []  # each with its owner, name and original


def patch_xgboost() -> Patch:
    """Make xgboost's `train`, `cv` and estimators train through the engine, in every thread.

    They return xgboost's own objects, with the same bits. Any fit in which that is not assured
    goes to xgboost.
    """
    patch = Patch()
    _hold(patch)
    return patch


def unpatch_xgboost() -> None:
    """End every patch. A fit that another thread has begun goes on as it was."""
    for patch in _patches():
        _release(patch)


def _patches() -> list[Patch]:
    return [holder for holder in _holders.copy() if isinstance(holder, Patch)]


def _hold(holder: object) -> None:
    with _lock:
        if not _holders:
            for owner, name, replacement in _places():
                original = getattr(owner, name)
                hook = wraps(original)(_bound(replacement, original))
                _hooks.append((owner, name, original, hook))
                setattr(owner, name, hook)
        _holders.append(holder)


def _bound(replacement: Callable[..., Any], original: Any) -> Callable[..., Any]:
    """Unlike a `partial`, a function becomes a method in a class."""
    return lambda *arguments, **keywords: replacement(original, *arguments, **keywords)


def _release(holder: object) -> None:
    with _lock:
        with suppress(ValueError):
            _holders.remove(holder)
        if not _holders:
            matrices.COPIES.clear()
            while _hooks:
                owner, name, original, hook = _hooks.pop()
                if getattr(owner, name) is hook:  # or else it stays, idle, under a later patch
                    setattr(owner, name, original)


def _places() -> Iterator[tuple[Any, str, Callable[..., Any]]]:
    for function, is_cv in (xgboost.training.train, False), (xgboost.training.cv, True):
        yield _cell_of(function), "cell_contents", partial(_fit, is_cv)
    with suppress(Declined):
        xgboost_dialect()  # another release may lack these
        yield xgboost.sklearn.XGBModel, "_create_dmatrix", _create_matrix
        yield xgboost.data, "dispatch_meta_backend", _change_matrix
        yield xgboost.DMatrix, "get_quantile_cut", _get_cuts


def _cell_of(function: Any) -> Any:
    """Return the variable in which the innermost wrapper of a function holds it."""
    wrapper = function
    while hasattr(wrapper.__wrapped__, "__wrapped__"):
        wrapper = wrapper.__wrapped__
    return wrapper.__closure__[wrapper.__code__.co_freevars.index("func")]


def _is_on() -> bool:
    return bool(_patches()) and not IS_PATCH_SUSPENDED.get()


def _create_matrix(original: Any, estimator: Any, ref: Any, **arguments: Any) -> Any:
    build = partial(original, estimator, ref, **arguments)
    is_hist = estimator.tree_method in (None, "auto", "hist")
    if (
        _is_on()
        and is_hist
        and estimator.booster in (None, "gbtree")
        and estimator.device in (None, "cpu")
    ):
        with suppress(*REFUSALS), quietly():
            xgboost_dialect()
            return DeferredMatrix(estimator, ref, arguments, build)
    return build()


def _change_matrix(original: Any, matrix: Any, *arguments: Any, **keywords: Any) -> None:
    matrices.before_change(matrix)
    original(matrix, *arguments, **keywords)


def _get_cuts(original: Any, matrix: Any) -> Any:
    matrices.leave_cuts(matrix)
    return original(matrix)


def _fit(is_cv: bool, original: Any, **arguments: Any) -> Any:
    """Run xgboost's `train` or `cv` with one more callback, which takes over its boosters."""
    if not _is_on():
        return original(**arguments)
    for name in "callbacks", "evals":
        if arguments.get(name):
            arguments[name] = list(arguments[name])
    callbacks = arguments.get("callbacks") or []
    with _Fit(Call(arguments | {"callbacks": callbacks}, is_cv)).running() as fit:
        return original(**arguments | {"callbacks": [fit, *callbacks]})


class _Fit(xgboost.callback.TrainingCallback):
    """The first callback of a patched fit."""

    def __init__(self, call: Call) -> None:
        self._call, self._patches = call, _patches()
        self._takeovers: list[Takeover] = []
        self._has_rounds = False

    @contextmanager
    def running(self) -> Iterator[Self]:
        _hold(self)
        try:
            self._lend_outlines(True)
            yield self
        finally:
            self._lend_outlines(False)
            try:
                # `train` has had its result. Only a callback can still have an unfinished booster.
                for takeover in self._takeovers:
                    takeover.end(keeps_trees=self._call.has_callbacks_beyond())
            finally:
                self._report()
                _release(self)

    def _lend_outlines(self, lends: bool) -> None:
        """A new Booster takes the handles of its matrices, but reads no values from them."""
        arguments = self._call.arguments
        pairs = [pair for pair in arguments.get("evals") or () if isinstance(pair, tuple)]
        for matrix in (arguments.get("dtrain"), *(pair[0] for pair in pairs if pair)):
            if isinstance(matrix, DeferredMatrix):
                matrix.lends_outline = lends

    def before_training(self, model: Any) -> Any:
        self._lend_outlines(False)
        boosters = [fold.bst for fold in model.cvfolds] if self._call.is_cv else [model]
        self._takeovers += (Takeover(booster, self._call) for booster in boosters)
        return model

    def after_iteration(self, model: Any, epoch: int, evals_log: Any) -> bool:
        """Stop the loop if the engine has trained the other rounds all at once."""
        self._has_rounds = True
        return self._call.is_unwatched and self._takeovers[0].n_rounds == self._call.n_rounds

    def after_training(self, model: Any) -> Any:
        for takeover in self._takeovers:
            takeover.is_loop_over = True
        return model

    def _report(self) -> None:
        given_back = next((each for each in self._takeovers if each.reason), None)
        if given_back:
            part = f" from round {given_back.n_rounds} on" * bool(given_back.n_rounds)
            sentence = f"xgboost trained a fit{part}, because {given_back.reason}."
        elif any(each.n_rounds for each in self._takeovers):
            sentence = None
        elif self._has_rounds:
            sentence = "xgboost trained a fit, because a callback replaced its booster."
        else:
            return
        with _lock:
            for patch in self._patches:
                patch.trained += sentence is None
                patch.fallbacks += [sentence] if sentence else []
