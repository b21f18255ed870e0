"""Every entry of the ledger is true of xgboost and of the engine, and stands in the docs."""

import doctest
import re
from dataclasses import replace
from pathlib import Path

import pytest
import veriboost
import xgboost
from veriboost_conformance import oracle
from veriboost_conformance.ledger import ENTRIES, page

PAGE = Path(__file__).parents[2] / "docs" / "ledger.md"

each_entry = pytest.mark.parametrize("entry", ENTRIES.values(), ids=ENTRIES)
pytestmark = pytest.mark.filterwarnings("ignore")


def xgboosts_result(entry):
    return entry.gives if entry.affects(oracle.DIALECT) else entry.right


@each_entry
def test_the_entry_is_true_of_the_installed_xgboost(entry):
    assert entry.gives != entry.right
    assert entry.run(xgboost) == xgboosts_result(entry)


@each_entry
def test_the_engine_follows_quirks_and_not_defects(entry):
    expected = xgboosts_result(entry) if entry.kind == "quirk" else entry.right
    assert entry.run(veriboost) == expected


def test_a_fault_lasts_from_one_release_until_the_one_that_fixes_it():
    entry = replace(ENTRIES["a_mask_is_ignored"], since="3.4", fixed_in="3.10")
    assert [entry.affects(name) for name in ("3.2", "3.4", "3.9", "3.10")] == [0, 1, 1, 0]


@pytest.mark.parametrize("kind", ["quirk", "defect"])
def test_the_docs_have_the_entries_as_they_are(kind):
    is_current = f"-->\n{page.render(kind)}\n<!--" in PAGE.read_text(encoding="utf-8")
    assert is_current, "run: cog -rU docs/ledger.md"


def test_the_opening_example_of_the_docs_gives_what_it_shows():
    text = re.sub(r"^```.*", "", PAGE.read_text(encoding="utf-8"), flags=re.MULTILINE)
    examples = doctest.DocTestParser().get_doctest(text, {}, PAGE.name, str(PAGE), 0)
    assert doctest.DocTestRunner().run(examples) == (0, 5)
