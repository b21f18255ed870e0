"""Defaults for the whole process: the dialect, the thread count and the verbosity."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from veriboost.settings import values
from veriboost.settings.dialects import DIALECTS
from veriboost.settings.errors import unknown_choice

DEFAULT_DIALECT = "3.4"
READERS = {
    "dialect": values.choice(*DIALECTS),
    "nthread": values.whole(-values.INT32_MAX),
    "verbosity": values.whole(0, 3),
}

_for_process: dict[str, Any] = {}
_for_block: ContextVar[dict[str, Any]] = ContextVar("veriboost_config")


def _checked(config: dict[str, Any]) -> dict[str, Any]:
    for name in config.keys() - READERS.keys():
        raise unknown_choice("The setting", name, READERS)
    return {name: READERS[name](name, value) for name, value in config.items() if value is not None}


def get_config() -> dict[str, Any]:
    """Return the defaults now in force."""
    config = {"nthread": 0, "verbosity": 1, **_for_process, **_for_block.get({})}
    if "dialect" not in config:
        named = os.environ.get("VERIBOOST_DIALECT") or DEFAULT_DIALECT
        config["dialect"] = READERS["dialect"]("VERIBOOST_DIALECT", named)
    return config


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
