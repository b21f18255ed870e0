"""A wrong port fails, with its true cause or with none."""

import numpy as np
import pytest
from porting.zoo import document_of, edited, loaded, port_of, step, trained
from veriboost_conformance import check_port
from veriboost_conformance.models import read_model


def on_rows(change):
    return lambda booster: lambda rows: port_of(booster)(change(rows))


def on_answers(change, **options):
    return lambda booster: lambda rows: change(port_of(booster, **options)(rows))


def on_nodes(key, change, at_leaves=False):
    def edit(trees):
        for tree in trees:
            for node, left in enumerate(tree["left_children"]):
                if (left < 0) == at_leaves:
                    tree[key][node] = change(tree[key][node])

    return lambda booster: edited(booster, edit)


def without_weights(booster):
    document = document_of(booster)
    outer = document["learner"]["gradient_booster"]
    for holder in (outer, outer.get("model", {})):
        if "weight_drop" in holder:
            holder["weight_drop"] = [1.0] * len(holder["weight_drop"])
    return port_of(loaded(document))


def without_tree_2(booster):
    def edit(trees):
        tree = trees[2]
        tree["split_conditions"] = [0.0] * len(tree["split_conditions"])

    return edited(booster, edit)


def in_float64(booster):
    """A float64 is below the decimal exactly if it is below the least float32 that is not."""
    return on_nodes("split_conditions", lambda t: step(t) if float(np.float32(t)) < t else t)(
        booster
    )


PLAIN = "reg:squarederror"
CAUSES = [
    ("link", "binary:logistic", on_answers(lambda m: m, output_margin=True)),
    ("link", "count:poisson", on_answers(lambda m: 1 / (1 + np.exp(-m)), output_margin=True)),
    ("link", "binary:hinge", on_answers(lambda m: m, output_margin=True)),
    ("intercept", PLAIN, on_answers(lambda p: p + 0.01)),
    ("intercept", "reg:gamma", on_answers(lambda p: p * 1.01)),
    ("<=", "exact", on_nodes("split_conditions", step)),
    ("float64", "exact", in_float64),
    ("missing", PLAIN, on_nodes("default_left", lambda _: 1)),
    ("missing", PLAIN, on_nodes("default_left", lambda left: 1 - left)),
    ("missing", PLAIN, on_rows(np.nan_to_num)),
    ("zero", PLAIN, on_rows(lambda rows: np.where(rows == 0, np.nan, rows))),
    ("dart", "dart", without_weights),
    ("rounds", "forest", lambda booster: port_of(booster, iteration_range=(0, 4))),
    ("lost tree", PLAIN, without_tree_2),
    ("column order", PLAIN, on_rows(lambda rows: rows[:, ::-1])),
    ("column order", PLAIN, on_rows(lambda rows: rows[:, [2, 0, 1, 4, 3]])),
    ("class order", "multi:softprob", on_answers(lambda p: p[:, [1, 2, 0]])),
    ("class order", "multi:softmax", on_answers(lambda c: (c + 1) % 3)),
    ("class order", "binary:logistic", on_answers(lambda p: 1 - p)),
    ("rounded thresholds", "exact", on_nodes("split_conditions", lambda t: float(f"{t:.6g}"))),
    ("rounded leaves", PLAIN, on_nodes("split_conditions", lambda v: round(v, 4), True)),
    (
        "<=+missing",
        "exact",
        lambda b: lambda r: on_nodes("split_conditions", step)(b)(np.nan_to_num(r)),
    ),
    ("nan", PLAIN, on_answers(lambda p: np.append(p[:-1], np.nan))),
    ("shape", PLAIN, on_answers(lambda p: p[:-1])),
    ("shape", PLAIN, on_answers(lambda p: p[:1])),
    ("shape", PLAIN, on_answers(lambda p: p[None])),
    ("shape", PLAIN, on_answers(lambda p: None)),
    ("shape", PLAIN, on_answers(lambda p: p.astype(str))),
    ("shape", "binary:logistic", on_answers(lambda p: np.c_[1 - p, p])),
    ("shape", "multi:softprob", on_answers(np.transpose)),
    ("shape", "multi:softprob", on_answers(np.ravel)),
]


@pytest.mark.parametrize(("name", "kind", "port"), CAUSES, ids=[f"{c[0]}, {c[1]}" for c in CAUSES])
def test_a_fault_of_the_whole_model_is_named(name, kind, port):
    report = check_port(trained(kind), port(trained(kind)))
    assert (report.exit_code, report.cause.name) == (1, name)
    assert [finding.node for finding in report.findings] == [None]


@pytest.mark.parametrize(
    "port",
    [
        on_answers(lambda p: p * 1.001),
        on_answers(lambda p: p[::-1]),
        on_answers(lambda p: p + np.inf),
        on_answers(lambda p: p.round(3)),
        on_rows(lambda rows: rows / 2),
    ],
)
def test_no_cause_is_made_up(port):
    report = check_port(trained(), port(trained()))
    assert report.summary[1].startswith("Cause: Unknown.")
    assert [finding.node for finding in report.findings] == [None]
    assert report.to_json()


def test_the_report_says_what_the_wrong_rows_share():
    port = on_rows(lambda rows: np.where(abs(rows) > 1e30, np.nan, rows))(trained())
    assert "Every wrong row has a very large value" in check_port(trained(), port).summary[1]


def test_several_faulty_nodes_are_all_named_and_the_row_shows_the_first():
    booster = trained(rounds=30, depth=6)
    trees = read_model(booster).trees
    places = [(2, int(trees[2].splits[-1])), (9, int(trees[9].splits[-1]))]
    places.append((20, int(trees[20].leaves[-1])))

    def edit(trees):
        for tree, node in places:
            numbers = trees[tree]["split_conditions"]
            numbers[node] = numbers[node] + 0.01 if tree == 20 else step(numbers[node])

    port = edited(booster, edit)
    report = check_port(booster, port)
    assert sorted((finding.tree, finding.node) for finding in report.findings) == places
    row, first = np.float32([list(report.example.values.values())]), report.findings[0]
    assert port(row)[0] == first.stored != port_of(booster)(row)[0] == pytest.approx(first.expected)
