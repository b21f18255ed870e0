"""Defaults for the whole process."""

from veriboost.settings.config import config_context, get_config, set_config

__all__ = ["config_context", "get_config", "set_config"]
