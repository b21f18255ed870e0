"""Every module, class and kernel says what it is, and what a kernel names exists."""

import ast
import pkgutil
import re
from pathlib import Path

import pytest
import veriboost
import veriboost_conformance
import veriboost_reference


def definitions(package):
    """Yield each module, class and function of a package, after the place where it stands."""
    root = Path(package.__file__).parent
    for path in sorted(root.rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
                yield f"{path.relative_to(root)}: {getattr(node, 'name', '')}", node


def is_kernel(node):
    marks = map(ast.unparse, getattr(node, "decorator_list", []))
    return any(mark.startswith("kernel") for mark in marks)


@pytest.mark.parametrize("package", [veriboost, veriboost_conformance, veriboost_reference])
def test_every_module_class_and_kernel_has_a_docstring(package):
    bare = [
        place
        for place, node in definitions(package)
        if (is_kernel(node) or not isinstance(node, ast.FunctionDef))
        and not ast.get_docstring(node)
    ]
    assert bare == []


def test_every_kernel_of_the_engine_names_what_it_writes():
    kernels = {place: node for place, node in definitions(veriboost) if is_kernel(node)}
    assert kernels
    assert [p for p, node in kernels.items() if "Writes" not in ast.get_docstring(node)] == []


def test_the_engine_names_only_functions_that_the_reference_has():
    docstrings = [ast.get_docstring(node) or "" for _, node in definitions(veriboost)]
    lists = re.findall(r"Reference:((?:\s+`[\w.]+`,?)+)", "\n".join(docstrings))
    names = set(re.findall(r"`(.+?)`", "".join(lists)))
    assert "method.splits.best_split" in names
    for name in names:
        pkgutil.resolve_name(f"veriboost_reference.{name}")
