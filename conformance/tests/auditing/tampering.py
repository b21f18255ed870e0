"""Ways to spoil one node of a saved tree.

Each takes the tree's JSON, the statistics of the honest tree, and a node. It changes the JSON and
returns True, or returns False if the node does not lend itself.
"""

import json

import numpy as np
from veriboost_conformance.auditing.derivation import replay
from veriboost_conformance.auditing.derivation.split_kernels import LEGAL
from veriboost_conformance.auditing.reading.arguments import read_inputs

DELETED = 2**31 - 1


def scale_leaf(tree, stats, node):
    if node not in stats.tree.leaves or tree["split_conditions"][node] == 0:
        return False
    if tree["base_weights"][node] == tree["split_conditions"][node]:
        tree["base_weights"][node] *= 1.001
    tree["split_conditions"][node] *= 1.001
    return True


def move_threshold(tree, stats, node):
    """Send one more row left, by a threshold that the method could itself have chosen."""
    if node not in stats.tree.splits or node in stats.tree.categories:
        return False
    values, threshold = _weighty_values(stats, node), stats.tree.threshold[node]
    above = np.sort(values[values >= threshold])
    if len(above) < 2 or above[0] == above[1]:
        return False
    cuts = stats.grown_from.cuts.of_feature[stats.tree.feature[node]]
    places = cuts if len(cuts) else np.array([(above[0] + above[1]) * np.float32(0.5), above[1]])
    places = places[(above[0] < places) & (places <= above[1])]
    tree["split_conditions"][node] = float(places[0] if len(places) else above[1])
    return True


def flip_default(tree, stats, node):
    if node not in stats.tree.splits or np.isnan(_weighty_values(stats, node)).sum() != 1:
        return False
    tree["default_left"][node] = 1 - tree["default_left"][node]
    return True


def take_second_best(tree, stats, node):
    """Take the split whose gain comes next after the best, and store its true statistics."""
    if not _is_last_split(stats, node):
        return False
    best = stats.gains.value[node]
    worse = [c for c in _legal_splits(stats, node) if 1e-6 < np.float32(c.gain) < np.float32(best)]
    second = max(worse, key=lambda candidate: candidate.gain, default=None)
    if second is None or isinstance(second.test, tuple) or node in stats.tree.categories:
        return False
    threshold = second.test
    if threshold == np.inf:  # under exact, all present values against the missing ones
        top = np.nanmax(stats.inputs.data.features[stats.partition.rows_at(node), second.feature])
        threshold = top + (abs(top) + np.float32(1e-6))
    elif threshold == -np.inf and stats.grown_from.cuts.floors is not None:  # finite in 3.2
        threshold = stats.grown_from.cuts.floors[second.feature]
    tree["split_indices"][node], tree["split_conditions"][node] = (
        int(second.feature),
        float(threshold),
    )
    tree["default_left"][node], tree["loss_changes"][node] = int(second.default_left), second.gain
    left = np.array(second.left_sums)
    _make_leaf(tree, stats, tree["left_children"][node], *left)
    _make_leaf(tree, stats, tree["right_children"][node], *(stats.sums[node, :2] - left))
    return True


def prune(tree, stats, node):
    """Make a split a leaf, unless rounding could have barred every split of that node.

    The hinge loss has such nodes: its sums are inexact, and a child of one row has a cover of
    just min_child_weight. The audit holds no such split against a leaf.
    """
    if not _is_last_split(stats, node) or node in stats.tree.categories:
        return False
    if stats.status[node] != LEGAL and not _legal_splits(stats, node):
        return False
    for side in ("left_children", "right_children"):
        child, tree[side][node] = tree[side][node], -1
        tree["split_indices"][child], tree["default_left"][child] = DELETED, 1
    tree["tree_param"]["num_deleted"] = str(int(tree["tree_param"]["num_deleted"]) + 2)
    _make_leaf(tree, stats, node, *stats.sums[node, :2])
    return True


def move_category(tree, stats, node):
    """Take a category that the node's rows have out of the set that goes right."""
    codes = stats.tree.categories.get(node, ())
    present = [code for code in codes if code in _weighty_values(stats, node)]
    if not present or len(codes) < 2:
        return False
    place = tree["categories_nodes"].index(node)
    del tree["categories"][tree["categories"].index(present[0], tree["categories_segments"][place])]
    tree["categories_sizes"][place] -= 1
    later = tree["categories_segments"][place + 1 :]
    tree["categories_segments"][place + 1 :] = [start - 1 for start in later]
    return True


def _weighty_values(stats, node):
    """Return the split feature's values in the node's sampled rows of positive weight."""
    rows, data = stats.partition.rows_at(node), stats.inputs.data
    rows = rows if data.weights is None else rows[data.weights[rows] > 0]
    return data.features[rows, stats.tree.feature[node]]


def _legal_splits(stats, node):
    features = np.flatnonzero(stats.allowed[node])
    return [c for f in features for c in stats.candidates(node, f) if c.status == LEGAL]


def _is_last_split(stats, node):
    tree = stats.tree
    return node in tree.splits and np.isin([tree.left[node], tree.right[node]], tree.leaves).all()


def _make_leaf(tree, stats, node, g, h):
    inherited = node if node in stats.tree.splits else tree["parents"][node]
    weight = np.clip(-g / (h + stats.rules.reg_lambda), *stats.limits[inherited, :2])
    tree["base_weights"][node], tree["sum_hessian"][node] = float(weight), float(h)
    tree["split_conditions"][node] = float(weight * stats.inputs.step)


def trees_of(document):
    booster = document["learner"]["gradient_booster"]
    return booster.get("gbtree", booster)["model"]["trees"]


def each_number_changed(content, find):
    """Yield the document with one entry at a time moved a little, in the list that `find` picks."""
    for place in range(len(find(json.loads(content)))):
        document = json.loads(content)
        find(document)[place] = find(document)[place] * 1.001 + 1e-4 * (not find(document)[place])
        yield document, place


def outcome(report):
    return report.verdict, report.cause and report.cause.name


def first_finding(report):
    assert report.verdict == "violates"
    return report.findings[0].check, report.findings[0].tree, report.findings[0].node


def tampered(booster, problem, tamper, index):
    """Yield the booster's document with each suitable node of one tree spoilt, and that node."""
    case = read_inputs(booster, problem.X, problem.y, problem.params, **problem.extras)
    stats = next(each for each in replay(case) if each.index == index)
    content = booster.save_raw("json")
    for node in stats.tree.nodes.tolist():
        document = json.loads(content)
        if tamper(trees_of(document)[index], stats, node):
            yield document, node
