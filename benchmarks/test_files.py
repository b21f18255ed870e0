"""Saving, loading and inspecting a model of many trees, and reading a text file."""

import pickle
from functools import cache, partial

import numpy as np
import pytest
import veriboost
import xgboost

LIBRARIES = {"veriboost": veriboost, "xgboost": xgboost}
N_TREES = {"smoke": 10}  # and 2,000 at any other size
N_ROWS = {"smoke": 500}  # and 100,000

INSPECTIONS = {
    "dump {} as text, with statistics": lambda booster: booster.get_dump(with_stats=True),
    "dump {} as JSON": lambda booster: booster.get_dump(dump_format="json"),
    "make a data frame of {}": lambda booster: booster.trees_to_dataframe(),
}


@cache
def trained(size, n_threads):
    """Return a model fresh from training, and the same model in xgboost."""
    random = np.random.default_rng(0)
    features = random.normal(size=(2000, 20))
    labels = features[:, 0] * features[:, 1] + random.normal(size=len(features))
    params = {"eta": 0.01, "nthread": n_threads}
    ours = veriboost.train(params, veriboost.DMatrix(features, labels), N_TREES.get(size, 2000))
    return {"veriboost": ours, "xgboost": xgboost.Booster(params, model_file=ours.save_raw())}


@pytest.fixture
def boosters(bench):
    return trained(bench.size, bench.n_threads)


def race(bench, job, works):
    """Enter the race, and return the two results."""
    works["veriboost"]()  # import and compile
    contenders = bench.race(works)
    bench.enter(job.format(f"{N_TREES.get(bench.size, 2000):,} trees"), contenders, {})
    return [contender.result for contender in contenders.values()]


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_save(bench, boosters, encoding, tmp_path):
    paths = {name: tmp_path / f"{name}.{encoding}" for name in boosters}
    works = {name: partial(boosters[name].save_model, paths[name]) for name in boosters}
    race(bench, f"save {{}} as .{encoding}", works)
    ours, theirs = (xgboost.Booster(model_file=path).save_raw() for path in paths.values())
    assert ours == theirs


@pytest.mark.parametrize("encoding", ["json", "ubj"])
def test_load_and_predict(bench, boosters, encoding, tmp_path):
    boosters["xgboost"].save_model(path := tmp_path / f"model.{encoding}")
    rows = np.random.default_rng(1).normal(size=(10, 20))

    def work(library):
        return library.Booster({"nthread": bench.n_threads}, model_file=path).inplace_predict(rows)

    works = {name: partial(work, library) for name, library in LIBRARIES.items()}
    assert np.array_equal(*race(bench, f"load {{}} from .{encoding}, predict 10 rows", works))


def test_pickle(bench, boosters):
    def work(booster):
        return pickle.loads(pickle.dumps(booster)).num_boosted_rounds()

    works = {name: partial(work, booster) for name, booster in boosters.items()}
    ours, theirs = race(bench, "pickle and unpickle {}", works)
    assert ours == theirs


def test_importances(bench, boosters):
    def work(unused_copies):
        booster, kinds = unused_copies.pop(), ("weight", "gain", "cover")
        return [booster.get_score(importance_type=kind) for kind in kinds]

    # veriboost keeps the totals, so each run gets a booster that has never been asked.
    copies = {
        name: [each.copy() for _ in range(bench.repeats + 1)] for name, each in boosters.items()
    }
    works = {name: partial(work, copies[name]) for name in boosters}
    ours, theirs = race(bench, "three kinds of importance of {}", works)
    assert ours == theirs


@pytest.mark.parametrize("job", INSPECTIONS, ids=["text", "json", "frame"])
def test_inspect(bench, boosters, job):
    works = {name: partial(INSPECTIONS[job], booster) for name, booster in boosters.items()}
    ours, theirs = race(bench, job, works)
    assert len(ours) == len(theirs)


@pytest.mark.filterwarnings("ignore:.*Text file input")
@pytest.mark.parametrize("kind", ["libsvm", "csv"])
def test_read_text(bench, kind, tmp_path):
    n_rows, path = N_ROWS.get(bench.size, 100_000), tmp_path / "rows"
    items = [f"{column}:%.6g" if kind == "libsvm" else "%.6g" for column in range(28)]
    line = (" " if kind == "libsvm" else ",").join(["%d", *items])
    np.savetxt(path, np.random.default_rng(0).normal(size=(n_rows // 10, 29)), line)
    path.write_bytes(path.read_bytes() * 10)
    works = {
        name: partial(library.DMatrix, f"{path}?format={kind}", nthread=bench.n_threads)
        for name, library in LIBRARIES.items()
    }
    ours, theirs = race(bench, f"read {n_rows:,} rows of {kind}", works)
    assert np.array_equal(ours.get_data().data, theirs.get_data().data)
