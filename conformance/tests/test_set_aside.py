"""An example is set aside only on the evidence that its reason names, and only up to a cap."""

import json
import math
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from veriboost_conformance import compare, oracle
from veriboost_conformance.suite import Problem, replay, runner
from veriboost_conformance.suite.assertions import Diverged, NotConforming, ScoresDiffer, Violation
from veriboost_conformance.suite.implementations import BUILT_IN, OURS, Implementation
from veriboost_conformance.suite.registry import PROPERTIES
from veriboost_conformance.suite.run import Run
from veriboost_conformance.suite.scores import scores_of
from veriboost_conformance.suite.set_aside import REASONS, caps_exceeded, find_reason

PAGE = Path(__file__).parents[2] / "docs" / "set-aside.md"
ENGINE, REFERENCE, XGBOOST = (BUILT_IN[name] for name in ("engine", "reference", "xgboost"))
PLAIN = Problem([[0]], [0], {})
OVERFLOWING = Problem([[0]], [1], {"objective": "count:poisson"}, base_margin=[100])


def test_replay_says_when_it_sets_an_example_aside(capsys):
    replay("trees_are_identical", PLAIN)
    assert capsys.readouterr().out == ""
    replay("trees_are_identical", OVERFLOWING)
    assert "set aside for a_diverged_fit_goes_on" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore:Using `assume` outside")
def test_replay_says_when_an_example_misses_the_preconditions(capsys):
    replay("an_idle_size_limit_changes_nothing", (PLAIN, "max_depth"))
    assert "does not meet its preconditions" in capsys.readouterr().out


@pytest.mark.parametrize("trainer", OURS)
@pytest.mark.parametrize("order_free", [False, True])
def test_a_stop_is_set_aside_only_where_a_gradient_overflows(trainer, order_free):
    def reason(margin):
        problem = replace(OVERFLOWING, base_margin=[margin]).with_params(order_free=order_free)
        return find_reason(Diverged("", problem, trainer), "any", BUILT_IN[trainer])

    assert reason(100) == ("order_free_diverges" if order_free else "a_diverged_fit_goes_on")
    assert reason(10) is None


@pytest.mark.filterwarnings("ignore:(?s).*manually specified")
@pytest.mark.parametrize("params", [{}, {"process_type": "update", "updater": "prune"}])
def test_a_stop_after_an_earlier_model_needs_an_overflow_too(params):
    def reason(margin):
        problem = replace(OVERFLOWING, base_margin=[margin]).with_params(**params)
        problem = problem.after(replace(OVERFLOWING, base_margin=None))
        return find_reason(Diverged("", problem, "engine"), "any", ENGINE)

    assert (reason(100), reason(10)) == ("a_diverged_fit_goes_on", None)


def test_a_light_vector_leaf_is_set_aside_only_if_the_release_gives_it(monkeypatch):
    def reason(trained, stated):
        params = {"multi_strategy": "multi_output_tree", "tree_method": "hist", "base_score": 0}
        problem = Problem([[0], [1], [1]], [[-3, -3], [6, 6], [6, 6]], params)
        model = ENGINE.fit(problem.with_params(min_child_weight=trained)).model
        failure = NotConforming("", problem.with_params(min_child_weight=stated), model, None)
        return find_reason(failure, "a_tree_of_vector_leaves_conforms", ENGINE)

    monkeypatch.setattr(oracle, "DIALECT", "3.2")
    assert reason(2, 2) == "a_light_vector_leaf_learns_nothing"
    assert reason(0, 2) is reason(0, 0) is None


def test_the_words_of_a_message_set_nothing_aside():
    with pytest.raises(Diverged) as stop:
        ENGINE.fit(OVERFLOWING)
    assert find_reason(stop.value, "trees_are_identical", ENGINE)
    assert not find_reason(Violation(str(stop.value)), "trees_are_identical", ENGINE)


def test_a_reason_holds_only_for_its_properties_releases_and_parameters(monkeypatch):
    def reason(dialect, prop="any_mixture_conforms", implementation=ENGINE, **params):
        monkeypatch.setattr(oracle, "DIALECT", dialect)
        problem = PLAIN.with_params(tree_method="hist", max_delta_step=1, **params)
        return find_reason(NotConforming("", problem, None, None), prop, implementation)

    assert reason("3.2", alpha=1) == "a_step_limit_drops_alpha_from_the_gain"
    assert not reason("3.2")
    assert not reason("3.4", alpha=1)
    assert not reason("3.2", "alpha_conforms", alpha=1)
    assert not reason("3.2", implementation=Implementation("engine", ENGINE.fit), alpha=1)


def test_a_defect_that_we_do_not_follow_sets_aside_xgboosts_examples_alone(monkeypatch):
    monkeypatch.setattr(oracle, "DIALECT", "3.2")
    prop = "an_unseen_category_borrows_no_score"
    assert find_reason(Violation(""), prop, XGBOOST)
    assert not find_reason(Violation(""), prop, ENGINE)


def test_no_reason_sets_aside_a_difference_between_the_reference_and_the_engine(monkeypatch):
    monkeypatch.setitem(BUILT_IN, "engine", replace(ENGINE, fit=with_last_bit_changed))
    problem = Problem([[0], [1], [2]], [1e-6, 2, 1e6], {"order_free": True})
    with pytest.raises(Violation, match="differs"):
        replay("order_free_trees_are_the_references", problem)


def test_xgboosts_cancellation_in_aucpr_hides_no_error_of_ours(monkeypatch, capsys):
    params = {"objective": "binary:logistic", "eta": 0, "eval_metric": ["aucpr"]}
    problem = Problem([[0], [0]], [0, 1], params, sample_weight=[1, 1e-6], base_margin=[1, 0])
    replay("metrics_agree", problem, built_in="reference")
    assert "aucpr_loses_light_positives" in capsys.readouterr().out
    monkeypatch.setattr(math, "log1p", lambda x, right=math.log1p: right(x) * (1 + 1e-12))
    with pytest.raises(Violation, match="aucpr"):
        replay("metrics_agree", problem, built_in="reference")


def test_xgboost_may_refuse_a_score_only_where_ndcg_exceeds_one(monkeypatch):
    def reason(weight):
        problem = Problem([[0]] * 4, [0, 0, 0, 1], {"objective": "rank:ndcg"}, qid=[0, 0, 1, 1])
        problem = replace(problem, sample_weight=[weight] * 2)
        failure = ScoresDiffer("", problem, "reference", None, scores_of("reference", problem))
        return find_reason(failure, "further_metrics_agree", REFERENCE)

    monkeypatch.setattr(oracle, "DIALECT", "3.4")
    assert reason(0.1) == "ndcg_does_not_weigh_an_empty_query"
    assert reason(9) is None


def with_last_bit_changed(problem):
    """Train the reference, and move the first cover by one float32."""
    fitted = REFERENCE.fit(problem)
    saved = json.loads(fitted.saved)
    saved["learner"]["gradient_booster"]["model"]["trees"][0]["sum_hessian"][0] *= 1 + 2**-23
    return replace(fitted, saved=saved)


def test_a_property_past_a_cap_fails_the_run(command, monkeypatch):
    """Faults in the harness would let every wrong last bit through, but for the cap."""
    monkeypatch.setattr(oracle, "audit_on", lambda model, *_, **__: compare(model, model))
    monkeypatch.setattr(oracle, "model_sums_are_exact", lambda *_, **__: False)
    monkeypatch.setitem(BUILT_IN, "engine", replace(ENGINE, fit=with_last_bit_changed))
    monkeypatch.delitem(BUILT_IN, "reference")
    code, out, _ = command("suite --only objectives_agree_given --profile ci --json report.json")
    assert code == 1
    assert "[cap] inexact_sums set aside 20 of this property's 20 examples" in out
    assert re.search(r"inexact_sums +20 +100.00%", out)
    assert json.loads(Path("report.json").read_text())["set_aside"] == {"inexact_sums": 20}


@pytest.mark.parametrize("reason", [r for r in REASONS if r.cap.run < 1], ids=lambda r: r.name)
def test_a_whole_run_fails_past_a_cap_and_not_by_luck(reason):
    def exit_code(used):
        outcome = runner.Outcome(PROPERTIES["trees_are_identical"], "engine", examples=5000 - used)
        outcome.set_aside[reason.name] = used
        return Run("quick", 0, [outcome], is_whole=True).exit_code

    expected = 5000 * reason.cap.run
    assert exit_code(round(expected + 3 * math.sqrt(expected))) == 0
    assert exit_code(round(2 * expected + 20)) == 1


def test_one_example_is_never_past_a_cap():
    for reason in REASONS:
        assert caps_exceeded(Counter([reason.name]), 1, "property") == []


def test_a_property_whose_examples_are_all_set_aside_is_no_pass(monkeypatch):
    monkeypatch.setattr(runner, "find_reason", lambda *_: "other_installation")
    prop = replace(PROPERTIES["alpha_conforms"], check=lambda *_: ENGINE.fit(OVERFLOWING))
    outcome = runner.run_property(prop, ENGINE, "quick", 0)
    assert (outcome.status, outcome.examples) == ("unsupported", 0)


def test_the_docs_have_every_reason_with_its_caps():
    text = PAGE.read_text(encoding="utf-8")
    rows = re.findall(r"^\| `(\w+)` .*\| ([\d.]+)% \|[^|]+\| ([\d.]+)% \|$", text, re.MULTILINE)
    documented = {name: (float(run), float(one)) for name, run, one in rows}
    assert documented == {r.name: pytest.approx([100 * cap for cap in r.cap]) for r in REASONS}
