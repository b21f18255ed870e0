"""The doctests and the recorded results, one to a test, so that a mutant meets only its own."""

import ast
import doctest
import importlib
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import test_recorded as records

UNMUTATED = Path(__file__).parents[1] / "unmutated"
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)
EXPECTED = {version: records.recorded(version) for version in records.VERSIONS}


def docstrings():
    """Read the original source: in mutmut's copy, every mutant repeats its function's docstring."""
    for path in sorted(UNMUTATED.rglob("*.py")):
        parts = path.relative_to(UNMUTATED).with_suffix("").parts
        module = ".".join(["veriboost_reference", *parts]).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, DOCUMENTED) and ">>>" in (text := ast.get_docstring(node) or ""):
                yield pytest.param(module, text, id=f"{module}.{getattr(node, 'name', '')}")


def pytest_generate_tests(metafunc):
    if "docstring" in metafunc.fixturenames:
        metafunc.parametrize(("module", "docstring"), list(docstrings()))


def test_doctest(module, docstring):
    names = dict(vars(importlib.import_module(module)))
    examples = doctest.DocTestParser().get_doctest(docstring, names, module, None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize(
    ("version", "name"), [(v, name) for v in records.VERSIONS for name in records.problems(v)]
)
def test_model(version, name):
    outcome = records.reference_outcome(version, *records.PROBLEMS[name])
    assert records.digest(outcome) == EXPECTED[version][name]


@pytest.mark.parametrize("name", records.SKETCHES)
@pytest.mark.parametrize("version", ["3.2", "3.4"])
def test_edges(version, name):
    edges = records.reference_edges(version, *records.SKETCHES[name])
    assert records.digest(edges) == EXPECTED[version][name]


def test_import():
    """Show mutmut the functions that build the tables of dialects, objectives and metrics."""
    with patch.dict(sys.modules):
        for name in [name for name in sys.modules if name.startswith("veriboost_reference")]:
            del sys.modules[name]
        assert importlib.import_module("veriboost_reference.dialects").DIALECTS
