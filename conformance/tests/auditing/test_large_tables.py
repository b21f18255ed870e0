"""What the audit does only to large tables: blocks of rows, shared tables of bins, and threads."""

from dataclasses import replace

import pytest
from auditing.problems import problem
from auditing.tampering import scale_leaf, take_second_best, tampered
from veriboost_conformance.auditing import inputs
from veriboost_conformance.auditing.derivation.row_kernels import ROWS_PER_BLOCK
from veriboost_conformance.auditing.threads import map_ahead


def on_threads(monkeypatch, n_threads):
    monkeypatch.setattr(inputs, "resolve_threads", lambda _: n_threads)


@pytest.fixture(scope="module", params=["hist", "approx"])
def case(request):
    params = {"tree_method": request.param, "max_depth": 3, "subsample": 0.8}
    large = problem("binary:logistic", ROWS_PER_BLOCK + 99, categories=True, **params)
    assert large.X.size >= inputs.LEAST_THREADED_CELLS
    return replace(large, rounds=7)


def test_an_honest_model_conforms_on_threads(case, monkeypatch):
    on_threads(monkeypatch, 3)
    report = case.audit(case.saved())
    assert (report.verdict, report.trees) == ("conforms", case.rounds)


@pytest.mark.parametrize("tamper", [scale_leaf, take_second_best])
def test_a_spoilt_node_gets_one_report_on_any_number_of_threads(case, tamper, monkeypatch):
    document, node = next(tampered(case.fit(), case, tamper, 5))
    reports = []
    for n_threads in (1, 3):
        on_threads(monkeypatch, n_threads)
        reports.append(case.audit(document))
    first = reports[0].findings[0]
    assert (reports[0].verdict, first.tree, first.node) == ("violates", 5, node)
    assert str(reports[1]) == str(reports[0])


@pytest.mark.parametrize("n_threads", [1, 3])
def test_items_before_a_failure_are_all_yielded_first(n_threads):
    def items():
        yield from range(6)
        raise OverflowError

    found = []
    with pytest.raises(OverflowError):
        found.extend(map_ahead(str, items(), n_threads))
    assert found == [(item, str(item)) for item in range(6)]
