"""The one import rule that import-linter cannot state: it has no notion of the standard library."""

import ast
import sys
from pathlib import Path

import veriboost_reference


def imported_packages(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.level == 0:
            yield node.module.split(".")[0]


def test_the_reference_imports_only_the_standard_library():
    allowed = sys.stdlib_module_names | {"veriboost_reference"}
    for path in Path(veriboost_reference.__file__).parent.rglob("*.py"):
        assert set(imported_packages(path.read_text(encoding="utf-8"))) <= allowed, path


def test_imports_inside_functions_are_seen():
    source = "def f():\n    import numpy.linalg\n    from scipy import sparse\n"
    assert set(imported_packages(source)) == {"numpy", "scipy"}
