"""Defaults for the whole process: the dialect, the thread count and the verbosity."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from veriboost.settings import values
from veriboost.settings.dialects import DIALECTS, Dialect
from veriboost.settings.errors import unknown_choice
from veriboost.settings.installed import installed_dialect, warn_once_unless_release_has_dialect

_FOR_GPUS = {"use_cuda_async_pool": False, "use_rmm": False}  # xgboost's, without effect here
READERS = {
    "dialect": values.choice(*DIALECTS),
    "nthread": values.whole(-values.INT32_MAX),
    "verbosity": values.whole(0, 3),
    **dict.fromkeys(_FOR_GPUS, values.flag),
}

_for_process: dict[str, Any] = {}
_for_block: ContextVar[dict[str, Any]] = ContextVar("veriboost_config")
# Whether this thread must have xgboost's own training, even under `patch_xgboost`.
IS_PATCH_SUSPENDED: ContextVar[bool] = ContextVar("veriboost_is_patch_suspended", default=False)


def _checked(config: dict[str, Any]) -> dict[str, Any]:
    for name in config.keys() - READERS.keys():
        raise unknown_choice("The setting", name, READERS)
    return {name: READERS[name](name, value) for name, value in config.items() if value is not None}


def _stated() -> dict[str, Any]:
    """The settings that the user chose, in a block, for the process or in the environment."""
    config = _for_process | _for_block.get({})
    if "dialect" not in config and (named := os.environ.get("VERIBOOST_DIALECT")):
        config["dialect"] = READERS["dialect"]("VERIBOOST_DIALECT", named)
    return config


def get_config() -> dict[str, Any]:
    """Return the defaults now in force."""
    config = {"nthread": 0, "verbosity": 1} | _FOR_GPUS | _stated()
    return config if "dialect" in config else config | {"dialect": installed_dialect()}


def default_dialect() -> Dialect:
    """The dialect of a model that neither states nor records one."""
    if "dialect" not in _stated():
        warn_once_unless_release_has_dialect()
    return DIALECTS[get_config()["dialect"]]


def set_config(**new_config: Any) -> None:
    """Change `dialect`, `nthread` or `verbosity` for boosters made from now on, in any thread.

    Inside `config_context` the change ends with the block.
    """
    _for_block.get(_for_process).update(_checked(new_config))


@contextmanager
def config_context(**new_config: Any) -> Iterator[None]:
    """Change the defaults for this block, in this thread alone."""
    token = _for_block.set(_for_block.get({}) | _checked(new_config))
    try:
        yield
    finally:
        _for_block.reset(token)
