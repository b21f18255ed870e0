"""The guide's examples run, and its listings, figures and names are current."""

import doctest
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xgboost
from veriboost_conformance.suite.registry import PROPERTIES

DOCS = Path(__file__).parents[1]
GUIDE = DOCS / "guide"


@pytest.mark.parametrize(
    "pages",
    [
        "guide/[1-5]-*",
        "guide/6-*",
        "guide/7-*",
        "guide/8-*",
        "guide/9-*",
        "reference",
        "dialects",
        "upgrading",
        "platforms",
        "causes",
    ],
)
def test_the_examples_give_what_they_show(pages):
    runner, session = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS), {}
    for page in sorted(DOCS.glob(f"{pages}.md")):
        # A blank line in place of each fence ends the example before it.
        text = re.sub(r"^```.*", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE)
        examples = doctest.DocTestParser().get_doctest(text, session, page.name, str(page), 0)
        runner.run(examples, clear_globs=False)
        session = examples.globs
    assert runner.tries > 0
    assert runner.failures == 0


def test_listings_and_figures_are_current():
    check = subprocess.run([sys.executable, GUIDE / "build.py", "--check"])
    assert check.returncode == 0, "run: python docs/guide/build.py"


def names_in(heading, page="guide/concepts.md"):
    """Return the names in one column of a page's table."""
    tables = (DOCS / page).read_text(encoding="utf-8").split("\n\n")
    (table,) = (table for table in tables if f"| {heading} |" in table)
    headings, _, *rows = (line.split("|") for line in table.splitlines())
    names = re.findall(r"`(.*?)`", "".join(row[headings.index(f" {heading} ")] for row in rows))
    assert names
    return set(names)


@pytest.mark.parametrize(
    ("page", "heading", "package"),
    [
        ("guide/concepts.md", "Reference", "veriboost_reference"),
        ("guide/concepts.md", "Engine", "veriboost"),
        ("architecture.md", "In the reference", "veriboost_reference"),
        ("architecture.md", "In the engine", "veriboost"),
    ],
)
def test_the_tables_name_functions_that_exist(page, heading, package):
    for name in names_in(heading, page):
        assert callable(pkgutil.resolve_name(f"{package}.{name}"))


def test_the_concepts_name_properties_of_the_suite():
    importlib.import_module("veriboost_conformance.suite.properties")
    assert names_in("Property") <= PROPERTIES.keys()


@pytest.mark.filterwarnings("ignore:(?s).*dart")
def test_the_concepts_name_parameters_of_xgboost():
    configs = [
        xgboost.train(params, xgboost.DMatrix([[0]], [0]), 1).save_config()
        for params in ({}, {"booster": "dart", "objective": "rank:ndcg"})
    ]
    known = re.findall(r'"(\w+)":', "".join(configs))
    assert names_in("Parameter") <= {*known, *inspect.signature(xgboost.train).parameters}
