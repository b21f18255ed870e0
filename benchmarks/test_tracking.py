"""The tracking, on made-up timings."""

from types import SimpleNamespace

import pytest

from . import conftest
from .tracking import page
from .tracking.results import Results, read_baseline, regressions, update_baseline


def results(**seconds):
    def entry(seconds):
        return {"seconds": seconds, "cpu_seconds": seconds, "quality": "identical"}

    return Results(
        {job: {"veriboost": entry(s[0]), "xgboost": entry(s[1])} for job, s in seconds.items()}
    )


BASELINE = results(dense=(1.0, 3.0), wide=(1.0, 6.0))


def test_a_fall_of_more_than_a_third_is_a_regression():
    found = regressions(results(dense=(1.6, 3.0), wide=(1.4, 6.0)), BASELINE)
    assert found == ["dense: 1.88 times as fast as xgboost, down from 3.00"]


def test_a_slower_machine_or_a_new_job_is_none():
    assert not regressions(results(dense=(5.0, 15.0), other=(9.0, 1.0)), BASELINE)


@pytest.mark.parametrize(("seconds", "status"), [(1.0, 0), (2.0, 1)])
def test_a_regression_fails_the_run(monkeypatch, seconds, status):
    monkeypatch.setattr(conftest, "read_baseline", lambda size: BASELINE)
    stash = {conftest.RESULTS: results(dense=(seconds, 3.0))}
    config = SimpleNamespace(stash=stash, getoption={"size": "quick"}.get)
    session = SimpleNamespace(config=config, exitstatus=0)
    conftest.pytest_sessionfinish(session, 0)
    assert session.exitstatus == status


def test_recording_keeps_what_was_not_measured(tmp_path):
    path = tmp_path / "baseline.json"
    path.write_text("{}")
    update_baseline("quick", BASELINE, path)
    update_baseline("quick", results(dense=(1.0, 4.0)), path)
    assert read_baseline("quick", path) == results(dense=(1.0, 4.0), wide=(1.0, 6.0))


def test_the_page_shows_the_baseline():
    assert page.tables(read_baseline("full")) in page.PAGE.read_text(encoding="utf-8")
