"""The engine, the reference and the audit, held to what xgboost's Windows wheels recorded."""

import copy
import gzip
import json
import pickle
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import veriboost
import veriboost_reference as reference
from auditing.tampering import trees_of
from platforms.problems import PROBLEMS, arguments, digest, tied_columns
from veriboost.kernels.c_library import GnuLibrary, MicrosoftLibrary
from veriboost.objectives.base.float32 import applied, apply_exp, apply_log1p, take_logarithms
from veriboost.probe import Sketcher
from veriboost_conformance import audit, compare, explain, platforms
from veriboost_conformance.auditing import c_library
from veriboost_reference.arithmetic import libm
from veriboost_reference.arithmetic.float32 import Float32
from veriboost_reference.dialects import DIALECTS
from veriboost_reference.platforms import Linux, Windows

RELEASES = ["3.2", "3.4", "3.5"]
# No formula is known for the tanhf of quantile error, so only the audit can follow that.
REPRODUCIBLE = [name for name in PROBLEMS if name != "quantile"]
SHOW_WINDOWS = ["columns", "exact", "one thread", "two threads", "logistic", "pairs", "quantile"]


@cache
def recorded(release):
    path = Path(__file__).with_name("recorded") / f"windows-{release}.json.gz"
    return json.loads(gzip.decompress(path.read_bytes()))


def model_of(name, release="3.5"):
    return copy.deepcopy(recorded(release)["models"][name]["model"])


def audited(name, model, **changes):
    X, y, params, _, weights, qid = PROBLEMS[name]
    return audit(model, X, y, params | changes, sample_weight=weights, qid=qid)


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", REPRODUCIBLE)
def test_the_engine_trains_and_predicts_as_windows_does(name, release):
    problem, expected = PROBLEMS[name], recorded(release)["models"][name]
    booster = problem.train(veriboost, dialect=release, platform="windows")
    assert compare(booster, expected["model"]).verdict == "identical"
    assert digest(booster.predict(veriboost.DMatrix(problem.X))) == expected["predictions"]


@pytest.mark.parametrize(
    ("name", "release"), [*((name, "3.5") for name in REPRODUCIBLE), ("upper edge", "3.2")]
)
def test_the_reference_trains_and_predicts_as_windows_does(name, release):
    X, y, params, rounds, _, qid = PROBLEMS[name]
    params = params | {"dialect": release, "platform": "windows"}
    queries = None if qid is None else qid.tolist()
    model = reference.train(params, X.tolist(), y.tolist(), rounds, qid=queries)
    expected = recorded(release)["models"][name]
    assert compare(json.loads(model.to_json()), expected["model"]).verdict == "identical"
    assert digest(model.predict(X.tolist())) == expected["predictions"]


@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("name", REPRODUCIBLE)
def test_a_windows_model_conforms(name, release):
    report = audited(name, model_of(name, release))
    assert report.verdict == "conforms", str(report)


@pytest.mark.parametrize("name", SHOW_WINDOWS)
def test_the_audit_names_the_platform_and_the_threads(name):
    report = audited(name, model_of(name), nthread=None)
    threads = {"one thread": 1, "two threads": 2}.get(name)
    assert (report.verdict, report.platform, report.threads) == ("conforms", "windows", threads)
    assert "on Windows" in report.notes[0]
    assert any("last bits" in line for line in report.not_checked) == (name == "quantile")


@pytest.mark.parametrize("name", SHOW_WINDOWS)
def test_a_tampered_windows_model_violates_at_that_leaf(name):
    model = model_of(name)
    index, tree = len(trees_of(model)) - 1, trees_of(model)[-1]
    tree["split_conditions"][-1] *= 1.001
    report = audited(name, model)
    assert report.verdict == "violates"
    assert {(f.tree, f.node) for f in report.findings} == {(index, len(tree["parents"]) - 1)}


@pytest.mark.parametrize("name", ["logistic", "quantile"])
def test_no_platforms_bounds_excuse_a_leaf_that_is_not_its_own_weight(name):
    model = json.loads(PROBLEMS[name].train(veriboost, dialect="3.5").save_raw("json"))
    trees_of(model)[-1]["split_conditions"][-1] *= 1 + 1.5e-6
    assert audited(name, model).verdict == "violates"


@pytest.mark.parametrize("field", ["split_conditions", "sum_hessian"])
def test_a_tampered_first_root_does_not_hide_the_threads(field):
    model = model_of("two threads")
    trees_of(model)[0][field][0] += 1
    report = audited("two threads", model)
    assert (report.verdict, report.threads) == ("violates", 2)


@pytest.mark.parametrize("name", ["columns", "two threads"])
def test_no_build_makes_up_for_a_wrong_seed(name):
    report = audited(name, model_of(name), seed=8)
    assert not report.ok
    assert report.platform == platforms.HOST.name


def test_a_slip_in_a_windows_model_gets_its_true_cause():
    assert audited("two threads", model_of("two threads"), eta=0.1).cause.name == "eta"


def test_explain_follows_the_platform():
    X, y, params, *_ = PROBLEMS["two threads"]
    for place in ({"tree": 1, "node": 0}, {"row": 5}):
        assert explain(model_of("two threads"), X, y, params, **place).verdict == "conforms"


@pytest.mark.parametrize("threads", [3, 8, 61])
def test_the_audit_finds_any_number_of_threads(threads):
    def trained(nthread):
        return (
            PROBLEMS["one thread"].train(veriboost, platform="windows", nthread=nthread).save_raw()
        )

    report = audited("one thread", trained(threads))
    assert report.verdict == "conforms"
    assert trained(report.threads) == trained(threads) != trained(2)


def test_a_wheel_that_samples_rows_as_linux_does_conforms(monkeypatch):
    """Those before 3.0 do."""
    table = veriboost.settings.platforms
    older = table.Platform("windows", "microsoft", "microsoft", samples_rows_by_thread=False)
    monkeypatch.setitem(table.PLATFORMS, "windows", older)
    booster = PROBLEMS["columns"].train(veriboost, platform="windows", subsample=0.5)
    report = audited("columns", booster.save_raw(), subsample=0.5)
    assert (report.verdict, report.platform) == ("conforms", "windows")


@pytest.mark.parametrize("release", RELEASES)
def test_ties_are_sorted_as_on_windows(release):
    X, weights = tied_columns()
    cuts = {
        name: Sketcher(X, 8, release, name).streaming(weights)[1] for name in ("linux", "windows")
    }
    assert digest(cuts["linux"]) != digest(cuts["windows"]) == recorded(release)["cuts"]
    rules, weights = DIALECTS[release].on(Windows()), weights.astype("f4").tolist()
    columns = [list(zip(column, weights, strict=True)) for column in X.T.tolist()]
    edges = [edge for column in columns for edge in rules.streaming_edges(column, 8)]
    assert digest(edges) == recorded(release)["cuts"]


def each_imitation(name, engine_library, functions, platform):
    """Yield the digest of a function's results in the engine, the reference and the audit."""
    x = arguments()
    kernel = {"exp": apply_exp, "log": take_logarithms, "log1p": apply_log1p}[name]
    yield digest(applied(kernel, x, engine_library))
    with libm.linked(functions):
        yield digest([getattr(libm, name)(Float32(each)) for each in x.tolist()])
    yield digest(c_library.evaluate(getattr(c_library, name.upper()), x, platform))


@pytest.mark.parametrize("name", ["exp", "log", "log1p"])
def test_all_three_round_as_microsofts_library_does(name):
    found = each_imitation(name, MicrosoftLibrary(), Windows().c_library(), platforms.WINDOWS)
    assert list(found) == [recorded("3.5")["functions"][f"{name}f"]] * 3


@pytest.mark.skipif(platforms.HOST is not platforms.LINUX, reason="needs glibc itself")
@pytest.mark.parametrize("name", ["exp", "log"])
def test_all_three_can_round_as_glibc_does_without_it(name, monkeypatch):
    expected = digest([getattr(libm, name)(Float32(each)) for each in arguments().tolist()])
    monkeypatch.setattr(c_library, "HOST", platforms.WINDOWS)
    functions = {"expf": Linux().expf, "logf": Linux().logf}
    assert list(each_imitation(name, GnuLibrary(), functions, platforms.LINUX)) == [expected] * 3


def test_order_free_is_the_same_on_every_platform():
    problem, sampled = PROBLEMS["logistic"], {"subsample": 0.7, "colsample_bynode": 0.7}
    models = [
        problem.train(veriboost, order_free=True, platform=name, nthread=2, **sampled).save_raw()
        for name in platforms.PLATFORMS
    ]
    assert models[0] == models[1] == models[2]


def test_the_platform_lasts_through_a_pickle_and_a_configuration():
    problem = PROBLEMS["columns"]
    first = problem._replace(rounds=1).train(veriboost, platform="windows", dialect="3.5")
    configured = veriboost.Booster(model_file=first.save_raw())
    configured.load_config(first.save_config())
    for booster in (pickle.loads(pickle.dumps(first)), configured):
        booster.update(veriboost.DMatrix(problem.X, problem.y), 1)
        assert compare(booster, model_of("columns")).verdict == "identical"


def test_an_unknown_platform_is_refused_by_all_three():
    X, y, params = np.eye(2), [0, 1], {"platform": "plan9"}
    for call in (
        lambda: veriboost.train(params, veriboost.DMatrix(X, y)),
        lambda: reference.train(params, X.tolist(), y),
        lambda: audited("columns", model_of("columns"), **params),
    ):
        with pytest.raises(ValueError, match=r"platform.*windows"):
            call()
