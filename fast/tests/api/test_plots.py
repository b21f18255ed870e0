"""Pictures show the model's own numbers, and names as the text that they are."""

from itertools import combinations

import matplotlib
import matplotlib.pyplot as plt
import pandas as pd
import pytest
import veriboost as xgb

matplotlib.use("agg")

NAMES = [r"$\broken$", 'say "hi" & <b>', "_hidden", "naïve"]


@pytest.fixture
def model(table):
    frame = pd.DataFrame(table.X, columns=NAMES)
    yield xgb.XGBRegressor(max_depth=3, early_stopping_rounds=2).fit(
        frame[:200], table.y[:200], eval_set=[(frame[200:], table.y[200:])], verbose=False
    )
    plt.close("all")


def test_bars_are_the_largest_importances(model):
    ax = xgb.plot_importance(model, importance_type="gain", max_num_features=3)
    ax.figure.canvas.draw()
    drawn = zip(ax.get_yticklabels(), ax.patches, strict=True)
    scores = model.get_booster().get_score(importance_type="gain")
    expected = sorted(scores.items(), key=lambda item: item[1])[1:]
    assert [(label.get_text(), bar.get_width()) for label, bar in drawn] == expected


def test_a_long_value_stays_inside_the_frame():
    ax = xgb.plot_importance({"housing_median_age": 5.21038e12, "latitude": 1e11})
    ax.figure.canvas.draw()
    assert max(text.get_window_extent().x1 for text in ax.texts) < ax.get_window_extent().x1
    plt.close("all")


@pytest.mark.parametrize("rankdir", ["TB", "LR"])
def test_a_tree_shows_every_node_and_no_boxes_overlap(model, rankdir):
    ax = xgb.plot_tree(model, tree_idx=1, rankdir=rankdir, with_stats=True)
    ax.figure.canvas.draw()
    boxes = [text for text in ax.texts if "cover" in text.get_text()]
    assert len(boxes) == model.get_booster().get_dump()[1].count("\n")
    assert boxes[0].get_text().startswith(NAMES[0])
    extents = [text.get_bbox_patch().get_window_extent() for text in boxes]
    assert not any(a.overlaps(b) for a, b in combinations(extents, 2))


def test_graphviz_source_quotes_names(model):
    sources = "".join(xgb.to_graphviz(model, tree_idx=index).source for index in range(4))
    assert r'label="$\\broken$<' in sources
    assert r'label="say \"hi\" &amp; <b><' in sources


def test_a_learning_curve_shows_the_scores_and_the_best_round(model):
    curve, best = xgb.plot_learning_curve(model).lines
    assert curve.get_ydata().tolist() == model.evals_result()["validation_0"]["rmse"]
    assert best.get_xdata()[0] == model.best_iteration


def test_a_learning_curve_of_cv_has_bands(table):
    history = xgb.cv({}, xgb.DMatrix(table.X, table.y), 4, metrics=["mae", "rmse"])
    ax = xgb.plot_learning_curve(history, metric="mae")
    assert ax.lines[1].get_ydata().tolist() == history["test-mae-mean"].tolist()
    assert len(ax.collections) == 2
