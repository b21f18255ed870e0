"""The HTML reports, as the commands write them."""

import hashlib
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import veriboost
import xgboost
from veriboost_conformance.models import read_model

NAME = '<b>"&amp;</svg>'
DATA = "data.csv --target y --param max_depth=6"


class Page(HTMLParser):
    """A page's elements, each with its attributes and the text that it starts with."""

    def __init__(self):
        super().__init__()
        self.elements = []
        self.feed(Path("page.html").read_text())

    def handle_starttag(self, tag, attributes):
        self.elements.append({"tag": tag, "text": "", **dict(attributes)})

    def handle_data(self, data):
        if self.elements:
            self.elements[-1]["text"] += data.strip()

    def texts(self, *tags):
        return [element["text"] for element in self.elements if element["tag"] in tags]

    def nodes(self, mark):
        """Return the ids of the drawn nodes that have a mark."""
        return [
            int(title["text"].split()[1].rstrip(":"))
            for box, title in zip(self.elements, self.elements[1:], strict=False)
            if box["tag"] == "g" and mark in box["class"].split()
        ]


def save(name, change=lambda trees: None, rounds=2, **params):
    frame = pd.read_csv("data.csv")
    matrix = xgboost.DMatrix(frame.iloc[:, :2].to_numpy(), frame["y"])
    document = json.loads(xgboost.train(params | {"nthread": 1}, matrix, rounds).save_raw("json"))
    document["learner"]["feature_names"] = [NAME, "b"]  # xgboost itself refuses a "<"
    change(document["learner"]["gradient_booster"]["model"]["trees"])
    Path(name).write_text(json.dumps(document))


def change_a_cover(trees):
    trees[1]["sum_hessian"][5] += 1


@pytest.fixture(autouse=True)
def files(command):
    frame = pd.DataFrame(np.random.RandomState(0).rand(600, 2).round(2), columns=[NAME, "b"])
    frame.assign(y=(frame.sum(axis=1) * 100).round()).to_csv("data.csv", index=False)
    save("model.json")
    save("changed.json", change_a_cover)


@pytest.mark.parametrize(
    ("line", "verdict"),
    [
        (f"audit model.json {DATA}", "Conforms"),
        (f"audit changed.json {DATA}", "Violates"),
        (f"audit model.json {DATA} --param subsample=0.5 --param device=cuda", "Inconclusive"),
        ("diff model.json changed.json", "Differs"),
        (f"diff model.json changed.json {DATA}", "Differs"),
        (f"explain model.json {DATA} --tree 1 --node 70", "Conforms"),
        (f"explain changed.json {DATA} --tree 1 --node 5", "Violates"),
        (f"explain model.json {DATA} --row 7", "Conforms"),
    ],
)
def test_a_page_stands_alone_and_keeps_names_as_text(command, line, verdict):
    command(f"{line} --html page.html")
    page = Page()
    assert page.texts("h1", "h2", "p")[0] == verdict
    assert "Not checked" in page.texts("h2")
    model = Path(line.split()[1]).read_bytes()
    assert hashlib.sha256(model).hexdigest() in page.texts("td")
    assert repr(NAME) in page.texts("text")
    assert not page.texts("b", "script", "link", "img", "iframe")
    assert not any({"src", "href"} & set(element) for element in page.elements)


@pytest.mark.parametrize(
    "line",
    [
        f"audit changed.json {DATA}",
        f"diff model.json changed.json {DATA}",
        f"explain model.json {DATA} --row 7",
    ],
)
def test_every_form_of_a_report_opens_with_the_same_three_lines(command, line):
    Path("data.csv").write_text("A title above the header\n" + Path("data.csv").read_text())
    printed = command(f"{line} --html page.html --json report.json")[1].splitlines()
    report = json.loads(Path("report.json").read_text())
    assert printed[:4] == [*report["summary"], ""]
    assert [text.split()[0] for text in printed[:3]] == [report["verdict"], "Cause:", "Next"]
    verdict, meaning, *others = Page().texts("h1", "span", "p")[:4]
    assert [f"{verdict.lower()} {meaning}", *others] == printed[:3]
    assert "Row 2 of data.csv is read as the header." in report["notes"]


def test_the_offending_node_is_marked_and_worked_out(command):
    command(f"audit changed.json {DATA} --html page.html")
    page = Page()
    assert (page.nodes("faulty"), page.nodes("focus")) == ([5], [5])
    tree = read_model("changed.json").trees[1]
    assert (sorted(page.nodes("node")), len(tree.levels)) == (sorted(tree.nodes), 7)
    assert {"Tree 1, node 5, worked out", "Gain against threshold"} <= set(page.texts("h2"))
    assert len(page.texts("circle")) == 1


def test_diff_draws_both_trees(command):
    command("diff model.json changed.json --html page.html")
    assert Page().nodes("faulty") == [5, 5]
    assert command("diff model.json model.json --html page.html")[0] == 0
    assert (Page().texts("h1"), Page().nodes("node")) == (["Identical"], [])


def test_a_thousand_findings_are_all_there_but_folded_away(command):
    save("model.json", rounds=12)
    command(f"audit model.json {DATA} --param lambda=2 --html page.html")
    page = Page()
    assert page.texts("summary") == ["990 more findings"]
    assert len(page.texts("tr")) > 1000


def test_a_deep_tree_is_drawn_around_its_node(command):
    save("deep.json", max_depth=12, **{"lambda": 0})
    last = read_model("deep.json").trees[0].nodes[-1]
    command(f"explain deep.json {DATA} --tree 0 --node {last} --html page.html")
    assert Page().nodes("focus") == [last]
    assert len(Page().nodes("node")) <= 127 < last


def test_numbers_that_are_not_finite_are_reported_and_drawn(command):
    def spoil(trees):
        trees[0]["split_conditions"][0] = trees[0]["split_conditions"][-1] = float("nan")
        trees[0]["loss_changes"][0] = float("inf")

    save("spoilt.json", spoil)
    for line in (f"audit spoilt.json {DATA}", f"explain spoilt.json {DATA} --tree 0"):
        assert command(f"{line} --html page.html --json report.json")[0] == 1
        assert 0 in Page().nodes("faulty")
        assert "inf" in [
            f["stored"] for f in json.loads(Path("report.json").read_text())["findings"]
        ]


def test_verify_shows_its_runs_and_where_a_wrong_engine_parts(command, monkeypatch):
    pd.read_csv("data.csv").rename(columns={NAME: "a"}).to_csv("plain.csv", index=False)
    line = "verify plain.csv --target y --rounds 1 --param tree_method=hist --param max_depth=2"
    assert command(f"{line} --html page.html")[0] == 0
    assert (Page().texts("h1"), Page().texts("td").count("identical")) == (["Identical"], 2)
    train = veriboost.train
    monkeypatch.setattr(veriboost, "train", lambda p, *rest: train(p | {"lambda": 1.1}, *rest))
    assert command(f"{line} --html page.html")[0] == 1
    assert (Page().texts("h1"), Page().nodes("faulty")) == (["Differs"], [0, 0])
