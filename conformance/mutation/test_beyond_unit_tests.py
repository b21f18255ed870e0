"""The reference's doctests and the suite's properties, as tests that mutmut can run."""

import ast
import doctest
import importlib
from pathlib import Path

import pytest
from veriboost_conformance.suite.claim import CLAIMS
from veriboost_conformance.suite.implementations import built_in
from veriboost_conformance.suite.runner import Status, run_claim

UNMUTATED = Path(__file__).parents[1] / "unmutated"
DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef)


def docstrings():
    """Read the original source: in mutmut's copy, every mutant repeats its function's docstring."""
    for path in sorted(UNMUTATED.rglob("*.py")):
        parts = path.relative_to(UNMUTATED).with_suffix("").parts
        module = ".".join(["veriboost_reference", *parts]).removesuffix(".__init__")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, DOCUMENTED) and ">>>" in (text := ast.get_docstring(node) or ""):
                yield pytest.param(module, text, id=f"{module}.{getattr(node, 'name', '')}")


@pytest.mark.parametrize(("module", "text"), list(docstrings()))
def test_doctest(module, text):
    names = dict(vars(importlib.import_module(module)))
    examples = doctest.DocTestParser().get_doctest(text, names, module, None, 0)
    assert doctest.DocTestRunner().run(examples).failed == 0


@pytest.mark.parametrize("name", [name for name, c in CLAIMS.items() if "reference" in c.only])
def test_property(name):
    outcome = run_claim(CLAIMS[name], built_in("reference"), "quick", seed=0, shrink=False)
    assert outcome.status in (Status.PASSED, Status.UNSUPPORTED), outcome.message
