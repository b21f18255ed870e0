"""A frame's categories are matched by name, in training, in files and at prediction."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import veriboost as xgb
import xgboost
from numpy.testing import assert_array_equal

COLOURS = ["blue", "green", "red"] * 2
BARE = {"eta": 1, "lambda": 0, "base_score": 0}
HOLDERS = {
    "pandas": lambda values: pd.DataFrame({"colour": pd.Categorical(values)}),
    "polars": lambda values: pl.DataFrame({"colour": values}, {"colour": pl.Categorical}),
    "enum": lambda values: pl.DataFrame(
        {"colour": values}, {"colour": pl.Enum(["red", "pink", "blue", "green"])}
    ),
    "arrow": lambda values: pa.table(
        {"colour": pa.chunked_array([values[:1], values[1:]], pa.string()).dictionary_encode()}
    ),
}


def colour_model(hold=HOLDERS["pandas"]):
    return xgb.train(BARE, xgb.DMatrix(hold(COLOURS), [1, 5, 9] * 2), 1)


@pytest.mark.parametrize("trained_on", HOLDERS)
@pytest.mark.parametrize("asked_with", HOLDERS)
def test_a_category_keeps_its_meaning_in_another_frame(trained_on, asked_with):
    booster, frame = colour_model(HOLDERS[trained_on]), HOLDERS[asked_with](["red", "green"])
    assert booster.inplace_predict(frame).tolist() == [9, 5]
    assert booster[0].predict(xgb.DMatrix(frame)).tolist() == [9, 5]


def test_an_unseen_category_is_named_with_its_column():
    with pytest.raises(ValueError, match="'pink' in column 'colour'"):
        colour_model().inplace_predict(HOLDERS["pandas"](["red", "pink"]))


def test_an_array_is_taken_as_codes_but_a_numeric_column_is_refused():
    assert colour_model().inplace_predict(np.c_[[2, 0]]).tolist() == [9, 1]
    with pytest.raises(ValueError, match="'colour' was categorical"):
        colour_model().inplace_predict(pd.DataFrame({"colour": [2, 0]}))


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (HOLDERS["pandas"]([0.5, 1.5]), {}, "'colour' has categories of type double"),
        (HOLDERS["pandas"]([1, "a"]), {}, "'colour' has categories of mixed types"),
        (HOLDERS["pandas"](["a", "b"]), {"enable_categorical": False}, "enable_categorical"),
        (np.c_[[0, -1]], {"feature_types": ["c"]}, "code at row 1, column 0"),
        (np.c_[[0, 2**24]], {"feature_types": ["c"]}, "code at row 1, column 0"),
    ],
)
def test_unusable_categories_are_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        xgb.train({}, xgb.DMatrix(data, [0, 1], **options))


@pytest.fixture
def frames(table):
    """A frame, and its rows with the categories in another order."""
    random = np.random.default_rng(5)
    towns = np.array(["Ulm", "Aa", "Zug", "Bo", "ulm", "Aal"])[table.classes + 3 * table.binary]
    frame = pd.DataFrame(
        {
            "x": table.X[:, 1],
            "town": pd.Categorical(towns, ["Zug", "Aal", "Ulm", "Aa", "ulm", "Bo"]),
            "zone": pd.Categorical(random.choice([30, -4, 700], 300).astype(np.int16)),
        }
    )
    frame.loc[::11, "town"] = None
    # Copied, because xgboost 3.2 misreads integer categories that are a reversed view.
    orders = {name: frame[name].cat.categories[::-1].copy(deep=True) for name in ("town", "zone")}
    return frame, frame.assign(**{c: frame[c].cat.reorder_categories(orders[c]) for c in orders})


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_categories_survive_files_in_both_directions(encoding, frames, table, both, same_model):
    ours, theirs = both(
        lambda lib: lib.train({}, lib.DMatrix(frames[0], table.y, enable_categorical=True), 3)
    )
    same_model(ours, theirs)
    for reader, source in ((xgb, theirs), (xgboost, ours)):
        loaded = reader.Booster(model_file=source.save_raw(encoding))
        assert_array_equal(loaded.inplace_predict(frames[1]), theirs.inplace_predict(frames[0]))


def test_a_single_row_of_codes_predicts_as_in_a_batch(table):
    codes = np.c_[table.X[:, 0], np.where(np.isnan(table.X[:, 1]), np.nan, table.counts)]
    booster = xgb.train({}, xgb.DMatrix(codes, table.y, feature_types=["q", "c"]), 3)
    codes[:3, 1] = -1, 2.5, 1e9
    single = [booster.inplace_predict(row)[0] for row in codes[:, None]]
    assert_array_equal(single, booster.inplace_predict(codes))


def test_evaluation_and_continued_training_use_the_models_codes(frames, table):
    def continued(frame):
        first = xgb.XGBRegressor(n_estimators=2).fit(frames[0], table.y)
        second = xgb.XGBRegressor(n_estimators=2)
        second.fit(frame, table.y, xgb_model=first, eval_set=[(frame[:50], table.y[:50])])
        return second.get_booster().save_raw(), second.evals_result()

    assert continued(frames[1]) == continued(frames[0])


@pytest.mark.parametrize(
    "names", [["é", "名", "z"], np.uint8([0, 200, 9]), np.uint64([2**62, 1, 5])]
)
def test_names_of_any_kind_survive_a_file(names, dialect):
    frame = pd.DataFrame({"c": pd.Categorical.from_codes([0, 1, 2], names)})
    booster = xgb.train(BARE, xgb.DMatrix(frame, [1, 5, 9]), 1)
    for encoding in ("json", "ubj"):
        loaded = xgb.Booster(model_file=booster.save_raw(encoding))
        assert loaded.inplace_predict(pd.DataFrame({"c": pd.Categorical(names[:1])})) == 1
        if dialect != "3.2":  # which mangles such names
            theirs = xgboost.Booster(model_file=booster.save_raw(encoding))
            reordered = pd.DataFrame({"c": pd.Categorical(names)})
            assert theirs.inplace_predict(reordered).tolist() == [1, 5, 9]


def test_a_categorical_features_cuts_are_its_codes(both):
    frame = pd.DataFrame(
        {"a": pd.Categorical(COLOURS), "x": range(6), "b": pd.Categorical(COLOURS)}
    )
    ours, theirs = both(
        lambda lib: lib.QuantileDMatrix(frame, enable_categorical=True).get_quantile_cut()
    )
    np.testing.assert_equal(ours, theirs)


def coded(names):
    frame = pd.DataFrame({"size": np.arange(12.0), "kind": pd.Categorical(list("abc") * 4, names)})
    return frame.assign(year=pd.Categorical([2020, 1999] * 6))


@pytest.mark.parametrize("columns", [["size", "kind", "year"], ["size"]])
def test_a_matrix_and_its_booster_list_categories_as_xgboosts_do(both, columns):
    def script(lib):
        matrix = lib.DMatrix(coded(list("cab"))[columns], np.arange(12), enable_categorical=True)
        found = (owner.get_categories(True) for owner in (matrix, lib.train({}, matrix, 1)))
        return [(each.empty(), each.to_arrow()) for each in found]

    ours, theirs = both(script)
    assert ours == theirs


@pytest.mark.parametrize("kind", ["DMatrix", "QuantileDMatrix"])
def test_categories_as_feature_types_give_a_new_frame_the_old_codes(both, same_model, kind):
    def script(lib):
        old = lib.DMatrix(coded(list("cab")), enable_categorical=True).get_categories()
        frame = coded(list("abc"))
        matrix = getattr(lib, kind)(
            frame, [0, 1, 5] * 4, feature_types=old, enable_categorical=True
        )
        assert matrix.get_categories(True).to_arrow()[1][1].to_pylist() == list("cab")
        return lib.train({}, matrix, 2)

    same_model(*both(script))


def test_an_array_has_no_names_to_match_to_categories():
    old = xgb.DMatrix(coded(list("cab"))).get_categories()
    with pytest.raises(ValueError, match="must be a data frame"):
        xgb.DMatrix(np.zeros((2, 3)), feature_types=old)
