import math
from pathlib import Path

import pytest
import veriboost
import xgboost
from veriboost_conformance import oracle
from veriboost_conformance.ledger import ENTRIES, excuse_for, page
from veriboost_conformance.suite import Problem
from veriboost_conformance.suite.assertions import Violation
from veriboost_conformance.suite.implementations import built_in
from veriboost_conformance.suite.registry import PROPERTIES

each_entry = pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.name)
pytestmark = pytest.mark.filterwarnings("ignore")


def xgboosts_result(entry):
    return entry.gives if oracle.DIALECT in entry.dialects else entry.right


@each_entry
def test_the_entry_is_true_of_the_installed_xgboost(entry):
    assert entry.gives != entry.right
    assert entry.run(xgboost) == xgboosts_result(entry)


@each_entry
def test_the_engine_follows_quirks_and_not_defects(entry):
    expected = xgboosts_result(entry) if entry.kind == "quirk" else entry.right
    assert entry.run(veriboost) == expected


def test_no_entry_excuses_a_difference_between_the_implementations():
    for name in {name for entry in ENTRIES for name in entry.excuses}:
        assert not {"reference", "engine"} & set(PROPERTIES[name].only)


def test_an_excuse_holds_only_for_its_law_dialect_and_parameters():
    law, plain = "an_idle_step_limit_changes_nothing", Problem([[0]], [0], {})
    assert excuse_for(law, "engine", "3.2", plain.with_params(alpha=1))
    assert not excuse_for(law, "engine", "3.2", plain)
    assert not excuse_for(law, "engine", "3.4", plain.with_params(alpha=1))
    assert not excuse_for(law, "mine", None, plain.with_params(alpha=1))
    assert not excuse_for("alpha_conforms", "engine", "3.2", plain.with_params(alpha=1))


def test_a_defect_excuses_xgboost_alone():
    law, problem = "an_unseen_category_borrows_no_score", Problem([[0]], [0], {})
    assert excuse_for(law, "xgboost", "3.2", problem)
    assert not excuse_for(law, "engine", "3.2", problem)


def test_xgboosts_cancellation_in_aucpr_excuses_no_error_of_ours(monkeypatch):
    params = {"objective": "binary:logistic", "eta": 0, "eval_metric": ["aucpr"]}
    problem = Problem([[0], [0]], [0, 1], params, sample_weight=[1, 1e-6], base_margin=[1, 0])
    check = PROPERTIES["metrics_agree"].check
    check(built_in("reference"), problem)
    monkeypatch.setattr(math, "log1p", lambda x, right=math.log1p: right(x) * (1 + 1e-12))
    with pytest.raises(Violation, match="aucpr"):
        check(built_in("reference"), problem)


def test_the_docs_page_is_the_generated_one():
    path = Path(__file__).parents[2] / "docs" / "ledger.md"
    assert path.read_text(encoding="utf-8") == page.render()
