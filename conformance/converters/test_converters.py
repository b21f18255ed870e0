"""Real converters: the faults that docs/ports.md lists, and the models that they get right.

`tox -e converters` runs this, with the releases that the page names.
"""

import json
from functools import partial
from importlib.metadata import version
from pathlib import Path

import m2cgen
import numpy as np
import onnxmltools
import onnxruntime
import pytest
import treelite
import xgboost
from onnx import TensorProto, helper
from onnxmltools.convert.common.data_types import FloatTensorType
from veriboost_conformance import check_port
from veriboost_conformance.cli import main

ROOT = Path(__file__).parents[2]
RANDOM = np.random.RandomState(1)
X = RANDOM.randn(300, 4).round(2).astype(np.float32)
Y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, 2] + RANDOM.randn(300) / 2
X[RANDOM.rand(*X.shape) < 0.1] = np.nan
SIZES, BITS, GRADES = np.exp(Y / 3), (Y > 0).astype(int), np.digitize(Y, [-0.6, 0.6])


def fitted(kind, labels, **params):
    return kind(**{"n_estimators": 12, "max_depth": 3, "n_jobs": 1} | params).fit(X, labels)


def stopped_early():
    model = xgboost.XGBRegressor(learning_rate=1, early_stopping_rounds=3, n_jobs=1)
    return model.fit(X[:200], Y[:200], eval_set=[(X[200:], Y[200:])], verbose=False)


regressor, classifier = (
    partial(fitted, xgboost.XGBRegressor),
    partial(fitted, xgboost.XGBClassifier),
)
MODELS = {
    "plain": partial(regressor, Y),
    "binary": partial(classifier, BITS),
    "rare": partial(classifier, BITS, base_score=1e-8, min_child_weight=0, max_delta_step=4),
    "classes": partial(classifier, GRADES),
    "softmax": partial(classifier, GRADES, objective="multi:softmax"),
    "forest": partial(classifier, GRADES, num_parallel_tree=2, subsample=0.8),
    "logistic": partial(regressor, BITS, objective="reg:logistic"),
    "poisson": partial(regressor, SIZES, objective="count:poisson"),
    "cox": partial(regressor, SIZES, objective="survival:cox"),
    "dart": partial(regressor, Y, booster="dart", rate_drop=0.3),
    "targets": partial(regressor, np.c_[Y, SIZES]),
    "quantiles": partial(regressor, Y, objective="reg:quantileerror", quantile_alpha=[0.48, 0.52]),
    "stopped early": stopped_early,
}


def graph_of(model, n_rows=None):
    return onnxmltools.convert_xgboost(
        model, initial_types=[("rows", FloatTensorType([n_rows, 4]))]
    )


def by_onnxmltools(model):
    session = onnxruntime.InferenceSession(graph_of(model).SerializeToString())
    columns = 1 if model.objective == "binary:logistic" else slice(None)
    return lambda rows: session.run(None, {"rows": rows})[-1][:, columns]


def by_treelite(model):
    return partial(treelite.gtil.predict, treelite.frontend.from_xgboost(model.get_booster()))


def by_m2cgen(model, dtype=np.float32):
    model.base_score = float(model.intercept_[0])  # where m2cgen looks for it
    names = {}
    exec(m2cgen.export_to_python(model), names)
    return lambda rows: [names["score"](row) for row in rows.astype(dtype)]


RIGHT = None
OUTCOMES = [
    *((by_onnxmltools, name, RIGHT) for name in ("plain", "binary", "classes", "poisson")),
    *((by_onnxmltools, name, "link+intercept") for name in ("logistic", "cox")),
    (by_onnxmltools, "dart", "dart"),
    (by_onnxmltools, "forest", "tree outputs"),
    *((by_treelite, name, RIGHT) for name in ("binary", "forest", "cox", "dart", "targets")),
    (by_treelite, "quantiles", "link"),
    (by_treelite, "rare", "intercept"),
    (by_m2cgen, "plain", RIGHT),
    (partial(by_m2cgen, dtype=np.float64), "plain", "float64"),
    (by_m2cgen, "poisson", "link+intercept"),
    (by_m2cgen, "dart", "dart"),
    (by_m2cgen, "stopped early", "rounds"),
]


@pytest.mark.parametrize(("convert", "name", "cause"), OUTCOMES)
def test_a_converter_conforms_or_has_the_listed_fault(convert, name, cause):
    model = MODELS[name]()
    report = check_port(model, convert(model))
    assert (report.ok, report.cause and report.cause.name) == (cause is RIGHT, cause), report


@pytest.mark.parametrize("name", ["targets", "quantiles"])
def test_onnxmltools_adds_every_tree_to_the_first_output(name):
    model = MODELS[name]()
    port = by_onnxmltools(model)
    assert check_port(model, port).exit_code == 1
    first, second = port(X).T
    assert not second.any()
    assert np.ptp(first - model.predict(X, output_margin=True).sum(axis=1)) < 1e-5


@pytest.mark.parametrize("package", ["onnxmltools", "treelite", "m2cgen"])
def test_the_page_names_the_installed_release(package):
    assert f"| {package} {version(package)} |" in (ROOT / "docs/ports.md").read_text("utf-8")


def with_dicts(model):
    graph = graph_of(model)
    node = helper.make_node(
        "ZipMap", ["probabilities"], ["dicts"], domain="ai.onnx.ml", classlabels_int64s=[0, 1, 2]
    )
    graph.graph.node.append(node)
    scores = helper.make_map_type_proto(
        TensorProto.INT64, helper.make_tensor_type_proto(TensorProto.FLOAT, [])
    )
    graph.graph.output[1].CopyFrom(
        helper.make_value_info("dicts", helper.make_sequence_type_proto(scores))
    )
    return graph


def with_named_inputs(model):
    graph, names = graph_of(model), ["f0", "f1", "f2", "f3"]
    graph.graph.node.insert(0, helper.make_node("Concat", names, ["rows"], axis=1))
    graph.graph.input.pop()
    graph.graph.input.extend(
        helper.make_tensor_value_info(n, TensorProto.FLOAT, [None, 1]) for n in names[::-1]
    )
    graph.opset_import.append(helper.make_opsetid("", 13))
    return graph


@pytest.fixture
def check_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(model, graph):
        model.save_model("model.json")
        Path("model.onnx").write_bytes(
            graph if isinstance(graph, bytes) else graph.SerializeToString()
        )
        return main(["port", "model.json", "--onnx", "model.onnx"])

    return run


@pytest.mark.parametrize(
    ("name", "convert"),
    [
        *((name, graph_of) for name in ("plain", "binary", "classes", "softmax")),
        ("plain", partial(graph_of, n_rows=7)),
        ("plain", with_named_inputs),
        ("classes", with_dicts),
    ],
)
def test_the_command_runs_each_form_of_graph(check_file, name, convert):
    model = MODELS[name]()
    assert check_file(model, convert(model)) == 0


def test_a_graph_that_cannot_run_is_bad_input(check_file, capfd):
    narrow = xgboost.XGBRegressor(n_estimators=2).fit(X[:, :3], Y)
    for graph in (b"", b"no graph", graph_of(MODELS["plain"]())):
        assert check_file(narrow, graph) == 2
        assert capfd.readouterr().err.count("\n") == 1


def test_treelite_fails_just_the_properties_that_its_list_names(tmp_path):
    adapter, listed = (
        ROOT / f"conformance/adapters/treelite_{name}" for name in ("adapter.py", "failures.txt")
    )
    options = [
        "--implementation",
        adapter,
        "--expected-failures",
        listed,
        "--json",
        tmp_path / "run.json",
    ]
    assert main(["suite", "--profile", "ci", *map(str, options)]) == 0
    results = json.loads((tmp_path / "run.json").read_text())["properties"]
    assert all(
        (each["status"] == "passed") != (each["name"] in listed.read_text()) for each in results
    )
