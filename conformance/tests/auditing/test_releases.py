"""Stored models of xgboost 1.7 to 3.5 conform, with their own configs, and spoilt ones do not."""

import gzip
import json

import pytest
from auditing.record_releases import FOLDER, PARAMETERS, table
from auditing.tampering import trees_of
from veriboost_conformance import audit

RELEASES = ["1.7.6", "2.0.3", "2.1.4", "3.0.5", "3.1.3", "3.2.0", "3.3.0", "3.4.1", "3.5.0"]
X, Y = table()


def stored(release):
    return json.loads(gzip.decompress((FOLDER / f"{release}.json.gz").read_bytes()))


@pytest.mark.parametrize("release", RELEASES)
def test_each_release_conforms_by_every_method(release):
    for entry, params in zip(stored(release), PARAMETERS, strict=True):
        for source in (params, entry["config"]):
            report = audit(entry["model"], X, Y, source)
            assert report.verdict == "conforms", str(report)
        assert any("nearest dialect" in note for note in report.notes) != (
            release[:3] in ("3.2", "3.4", "3.5")
        )


@pytest.mark.parametrize("release", RELEASES)
def test_a_leaf_off_by_a_thousandth_violates_in_each_release(release):
    for entry, params in zip(stored(release), PARAMETERS, strict=True):
        tree = trees_of(entry["model"])[-1]
        tree["split_conditions"][-1] *= 1.001
        report = audit(entry["model"], X, Y, params)
        assert report.verdict == "violates"
        assert {(f.tree, f.node) for f in report.findings} == {(3, len(tree["parents"]) - 1)}


@pytest.mark.parametrize(("index", "cause"), [(0, "cuts"), (1, "sample")])
def test_what_an_unknown_releases_cuts_or_samples_could_explain_is_inconclusive(index, cause):
    model = stored("3.2.0")[index]["model"] | {"version": [9, 0, 0]}
    report = audit(model, X, Y, PARAMETERS[index])
    assert (report.verdict, report.cause.name) == ("inconclusive", cause)
