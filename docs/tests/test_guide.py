"""The guide's examples run, and its listings, figures and names are current."""

import doctest
import re
import subprocess
import sys
from pathlib import Path

import pytest
import xgboost

DOCS = Path(__file__).parents[1]
GUIDE = DOCS / "guide"


@pytest.fixture(autouse=True)
def default_dialect(monkeypatch):
    monkeypatch.delenv("VERIBOOST_DIALECT", raising=False)


@pytest.mark.parametrize("pages", ["guide/[1-5]-*", "guide/6-*", "guide/7-*", "guide/8-*", "reference"])
def test_the_examples_give_what_they_show(pages):
    if pages == "guide/8-*" and not xgboost.__version__.startswith(("3.2.", "3.4.")):
        pytest.skip("the claims are about xgboost 3.2 and 3.4")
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
