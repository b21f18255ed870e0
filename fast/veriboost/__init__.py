"""xgboost's Python API on a faster engine that gives the same model: `import veriboost as xgb`."""

# Type checkers learn the names from the star imports, which never run.
# ruff: noqa: F403, F405

import importlib
from typing import TYPE_CHECKING, Any

from veriboost.native import guard as _guard  # noqa: F401 (makes `fork` wait for lazy imports)

if TYPE_CHECKING:
    from veriboost import interpret
    from veriboost.core import *
    from veriboost.interop.patch import patch_xgboost, unpatch_xgboost
    from veriboost.plotting import *
    from veriboost.sklearn import *
    from veriboost.training import *

__all__ = [
    "Booster",
    "DMatrix",
    "DataIter",
    "ExtMemQuantileDMatrix",
    "QuantileDMatrix",
    "XGBClassifier",
    "XGBModel",
    "XGBRFClassifier",
    "XGBRFRegressor",
    "XGBRanker",
    "XGBRegressor",
    "build_info",
    "config_context",
    "cv",
    "get_config",
    "interpret",
    "patch_xgboost",
    "plot_importance",
    "plot_learning_curve",
    "plot_tree",
    "set_config",
    "to_graphviz",
    "train",
    "unpatch_xgboost",
]


# Each is imported when first used. The last needs scikit-learn, which outlasts a small fit.
_MODULES = ("core", "training", "callback", "config", "plotting", "interpret", "sklearn")


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("veriboost")
    if name in _MODULES:
        return importlib.import_module(f"veriboost.{name}")
    if name not in __all__:
        raise AttributeError(f"module 'veriboost' has no attribute {name!r}")
    if name.endswith("patch_xgboost"):
        return getattr(importlib.import_module("veriboost.interop.patch"), name)
    modules = map(__getattr__, ["core", "sklearn"] if name.startswith("XGB") else _MODULES)
    home = next(module for module in modules if name in module.__all__)
    return globals().setdefault(name, getattr(home, name))


def __dir__() -> list[str]:
    return sorted({*__all__, *_MODULES, "__version__"})
