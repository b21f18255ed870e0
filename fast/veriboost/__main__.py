"""Run a script with xgboost patched: `python -m veriboost script.py [ARGS]`, or `-m module`."""

import os
import runpy
import sys
from collections import Counter
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from types import ModuleType
from typing import Any

import veriboost

_USAGE = "usage: python -m veriboost (SCRIPT | -m MODULE) [ARGS]"
_BAD_INPUT = 2


class _PatchOnImport:
    """An import hook. The script may set OMP_NUM_THREADS or the path before it imports xgboost."""

    patch: Any = None

    def find_spec(self, name: str, path: Any, target: Any = None) -> ModuleSpec | None:
        others = [each for each in sys.meta_path if each is not self and name == "xgboost"]
        spec: Any = next(filter(None, (each.find_spec(name, path) for each in others)), None)
        if spec is None or spec.loader is None:
            return None
        run_module = spec.loader.exec_module

        def run_and_patch(module: ModuleType) -> None:
            run_module(module)
            self.patch = veriboost.patch_xgboost()

        spec.loader.exec_module = run_and_patch
        return spec


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"]):
        print(f"{_USAGE}\n\nRun a script or a module, with xgboost training through veriboost.")
        return 0
    is_module = arguments[:1] == ["-m"]
    sys.argv = arguments[is_module:]
    name = sys.argv[0] if sys.argv else ""
    package = name.partition(".")[0]
    if not (package and find_spec(package) if is_module else os.path.exists(name)):
        kind = "module" if is_module else "script"
        problem = f"there is no {kind} {name!r}" if name else f"name a {kind} to run"
        print(f"veriboost: {problem} ({_USAGE}).", file=sys.stderr)
        return _BAD_INPUT
    hook = _PatchOnImport()
    sys.meta_path.insert(0, hook)
    try:
        if is_module:
            runpy.run_module(name, run_name="__main__", alter_sys=True)
        else:
            if not sys.flags.safe_path:
                sys.path[0] = os.path.dirname(os.path.realpath(name))
            runpy.run_path(name, run_name="__main__")
    finally:
        for sentence, count in Counter(hook.patch.fallbacks if hook.patch else ()).items():
            print(f"veriboost: {sentence}" + f" ({count} fits)" * (count > 1), file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
