"""A random fault at one node is caught, if it changes any prediction by more than the bound.

The port is xgboost, with an edited copy of the model. Whether a fault changes a prediction is
found apart from the rows under test, by a search over each feature's thresholds and their
neighbours. PORT_FAULTS sets the number of faults for each kind of model.
"""

import os
from collections import Counter

import numpy as np
from porting.zoo import KINDS, document_of, loaded, port_of, step, trained, trees_in
from veriboost_conformance.models import read_model
from veriboost_conformance.porting.check import prepare
from veriboost_conformance.porting.evidence import Evidence

FAULTS_PER_KIND = int(os.environ.get("PORT_FAULTS", "2"))
FAULTS_PER_MODEL = 20
SEARCHED_ROWS = 30_000


def move_threshold(tree, node, random):
    value = tree["split_conditions"][node]
    moved = [
        step(value),
        step(value, -np.inf),
        value + random.randn() * 10 ** random.uniform(-6, 0),
    ]
    tree["split_conditions"][node] = float(random.choice(moved))


def turn_missing(tree, node, random):
    tree["default_left"][node] ^= 1


def change_feature(tree, node, random):
    width = int(tree["tree_param"]["num_feature"])
    tree["split_indices"][node] = (tree["split_indices"][node] + random.randint(1, width)) % width


def change_category(tree, node, random):
    place = tree["categories_nodes"].index(node)
    start, size = tree["categories_segments"][place], tree["categories_sizes"][place]
    codes = sorted({*tree["categories"][start : start + size]} ^ {random.randint(40)}) or [41]
    tree["categories"][start : start + size], tree["categories_sizes"][place] = codes, len(codes)
    tree["categories_segments"] = np.cumsum([0, *tree["categories_sizes"][:-1]]).tolist()


def change_leaf(tree, node, random):
    width = int(tree["tree_param"]["size_leaf_vector"])
    values, place = tree["split_conditions"], node
    if width > 1:
        values, place = tree["leaf_weights"], tree["right_children"][node] * width
        place += random.randint(width)
    values[place] *= 1 + random.choice([-1, 1]).item() * 10 ** random.uniform(-4, 0)


def plant(booster, model, random):
    """Return a copy of a model with one fault, and the fault's tree and node."""
    document, index = document_of(booster), random.randint(len(model.trees))
    tree = model.trees[index]
    at_leaf = random.rand() < 0.3 or not len(tree.splits)
    node = int(random.choice(tree.leaves if at_leaf else tree.splits))
    faults = [move_threshold, move_threshold, turn_missing] + [change_feature] * (
        not model.categorical
    )
    if tree.is_leaf(node):
        faults = [change_leaf]
    elif node in tree.categories:
        faults = [change_category, change_category, turn_missing]
    faults[random.randint(len(faults))](trees_in(document)[index], node, random)
    return loaded(document), (index, node)


def random_rows(models, random):
    """Return rows whose values lie on and beside the thresholds of these models, or are missing."""
    columns = []
    for feature in range(models[0].n_features):
        trees = (tree for model in models for tree in model.trees)
        on = [t.threshold[t.splits[t.feature[t.splits] == feature]] for t in trees]
        values = np.unique(np.concatenate([[0], *on]).astype(np.float32))
        values = np.concatenate([values, np.nextafter(values, np.float32(-np.inf))])
        if feature in models[0].categorical:
            values = np.arange(42)
        chosen = random.choice(values[np.isfinite(values)], SEARCHED_ROWS)
        columns.append(np.where(random.rand(SEARCHED_ROWS) < 0.1, np.nan, chosen))
    return np.column_stack(columns).astype(np.float32)


def changes_a_prediction(check, faulty, output, random):
    standard, model = check.standard, read_model(faulty)
    rows = random_rows([standard.model, model], random)
    answers = port_of(faulty, output_margin=output == "margin")(rows).reshape(len(rows), -1)
    with np.errstate(all="ignore"):
        return len(Evidence(standard, rows, answers, 0 * answers, standard.margins(rows)).wrong) > 0


def outcomes(kind, seed, count):
    random = np.random.RandomState([seed, *kind.encode()])
    booster = trained(kind, *[(6, 4), (30, 6), (100, 3)][seed % 3], seed)
    # A class hides most faults, and the report says that only margins show them.
    output = "margin" if kind in ("binary:hinge", "multi:softmax") else "prediction"
    check = prepare(booster, output, None)
    for _ in range(count):
        faulty, place = plant(booster, check.standard.model, random)
        report = check.judge(port_of(faulty, output_margin=output == "margin")(check.rows.table))
        if report.ok:
            yield "missed" if changes_a_prediction(check, faulty, output, random) else "harmless"
        else:
            first = report.findings[0]
            is_rival = "tree {}, node {}".format(*place) in str(report.cause)
            if (first.tree, first.node) == place:
                yield "named"
            else:
                yield (
                    "named with others"
                    if is_rival
                    else "misnamed"
                    if first.node is not None
                    else "caught"
                )


def test_at_least_99_in_100_single_faults_are_caught_and_most_are_named():
    counts = Counter(
        outcome
        for kind in KINDS
        for seed, done in enumerate(range(0, FAULTS_PER_KIND, FAULTS_PER_MODEL))
        for outcome in outcomes(kind, seed, min(FAULTS_PER_MODEL, FAULTS_PER_KIND - done))
    )
    print(dict(counts))
    harmful = counts.total() - counts["harmless"]
    assert harmful > 0.8 * counts.total()
    assert counts["missed"] <= 0.01 * harmful, counts
    assert counts["misnamed"] <= 0.01 * harmful, counts
    assert counts["named"] >= 0.9 * harmful, counts
