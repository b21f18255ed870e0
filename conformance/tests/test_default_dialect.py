"""With nothing stated, the engine and the reference follow the installed xgboost."""

import json
import subprocess
import sys

import numpy as np
import pytest
import veriboost
import veriboost_reference
import xgboost
from numpy.testing import assert_array_equal
from veriboost.settings.dialects import DIALECTS

NEWEST = list(DIALECTS)[-1]

# Looks for xgboost in the given folders alone, and prints each model's release and the warnings.
PROGRAM = """
import json, sys, warnings
from importlib import metadata
import veriboost, veriboost.core, veriboost_reference

params, folders = json.loads(sys.argv[1]), sys.argv[2:]
everywhere = metadata.distributions
metadata.distributions = lambda name=None, path=(): everywhere(name=name, path={*path} & {*folders})
sys.path[:0] = folders
with warnings.catch_warnings(record=True) as caught:
    warnings.simplefilter("always")
    for _ in range(2):
        engine = json.loads(veriboost.Booster(params).save_config())
        reference = json.loads(veriboost_reference.train(params, [[0]], [0], 1).to_json())
assert "xgboost" not in sys.modules
releases = ["{}.{}".format(*model["version"]) for model in (engine, reference)]
print(json.dumps([releases, [str(each.message) for each in caught]]))
"""


def install(folder, name, version):
    record = folder / f"{name.replace('-', '_')}-{version}.dist-info"
    record.mkdir(parents=True)
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
    (folder / "xgboost").mkdir(exist_ok=True)
    (folder / "xgboost" / "VERSION").write_text(f"{version}\n")
    return folder


def outcome(*folders, **params):
    command = [sys.executable, "-c", PROGRAM, json.dumps(params), *folders]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def test_both_implementations_give_the_installed_xgboosts_model():
    X = np.random.default_rng(0).normal(size=(60, 3)).astype(np.float32)
    y = np.digitize(X[:, 0] * X[:, 1], [-0.3, 0.3])
    params = {"objective": "multi:softprob", "num_class": 3, "colsample_bytree": 0.7, "nthread": 1}
    expected = xgboost.train(params, xgboost.DMatrix(X, y), 3).inplace_predict(X)
    engine = veriboost.train(params, veriboost.DMatrix(X, y), 3)
    assert_array_equal(engine.inplace_predict(X), expected)
    reference = veriboost_reference.train(params, X.tolist(), y.tolist(), 3)
    assert_array_equal(np.float32(reference.predict(X.tolist())), expected)


@pytest.mark.parametrize(
    ("name", "version", "dialect"),
    [
        ("xgboost", "3.4.1", "3.4"),
        ("xgboost-cpu", "3.2.0", "3.2"),
        ("xgboost-cu12", "3.4.0rc1", "3.4"),
    ],
)
def test_any_distribution_of_xgboost_sets_the_dialect(name, version, dialect, tmp_path):
    assert outcome(install(tmp_path, name, version)) == [[dialect, dialect], []]


def test_without_xgboost_the_dialect_is_the_newest():
    assert outcome() == [[NEWEST, NEWEST], []]


@pytest.mark.parametrize(
    ("version", "dialect"), [("2.1.4", "3.2"), ("3.3.0", "3.4"), ("3.10.0.dev0", NEWEST)]
)
def test_a_release_without_a_dialect_gets_the_nearest_and_one_warning(version, dialect, tmp_path):
    dialects, warnings = outcome(install(tmp_path, "xgboost", version))
    assert dialects == [dialect, dialect]
    assert [f"nearest, {dialect}" in warning for warning in warnings] == [True, True]  # one each


def test_a_stated_dialect_needs_no_warning(tmp_path):
    assert outcome(install(tmp_path, "xgboost", "3.3.0"), dialect="3.2") == [["3.2", "3.2"], []]


def test_of_several_distributions_the_one_that_python_would_import_counts(tmp_path):
    install(tmp_path / "first", "xgboost", "3.5.0")
    first = install(tmp_path / "first", "xgboost-cpu", "3.2.0")  # overwrites its files
    second = install(tmp_path / "second", "xgboost", "3.4.1")
    assert outcome(first, second) == [["3.2", "3.2"], []]
