"""One model, loaded into each library."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
import xgboost

from .work.jobs import DENSE
from .work.libraries import train

ROWS_ONE_BY_ONE = 1000


def trained(bench, max_depth):
    """Return the dense table, and a model of a fifth of it in both libraries."""
    job = replace(DENSE, params={"max_depth": max_depth})
    run = job.at(bench.size, bench.n_threads)
    ours = train("veriboost", replace(run, table=run.table.hold_out(len(run.table.labels) // 5)[1]))
    theirs = xgboost.Booster({"nthread": bench.n_threads}, model_file=ours.save_raw())
    return run.table.features, ours, theirs


@pytest.mark.parametrize("max_depth", [6, 12])
def test_batch(bench, max_depth):
    features, ours, theirs = trained(bench, max_depth)
    works = {
        "veriboost": lambda: ours.inplace_predict(features),
        "xgboost": lambda: theirs.inplace_predict(features),
    }
    with suppress(ImportError):  # it installs on x86-64 alone
        import daal4py

        daal4py.daalinit(bench.n_threads)
        converted = daal4py.mb.convert_model(theirs)
        works["daal4py"] = lambda: converted.predict_proba(features)[:, 1]
    works["veriboost"]()  # compile
    contenders = bench.race(works)
    expected = contenders["xgboost"].result
    assert np.array_equal(contenders["veriboost"].result, expected)
    qualities = {"veriboost": "identical"}
    if "daal4py" in contenders:
        qualities["daal4py"] = f"within {abs(contenders['daal4py'].result - expected).max():.0e}"
    name = f"predict {len(features):,} rows, {ours.num_boosted_rounds()} trees of depth {max_depth}"
    bench.enter(name, contenders, qualities)


def test_one_row(bench):
    features, ours, theirs = trained(bench, max_depth=6)
    rows = features[:ROWS_ONE_BY_ONE, None]
    works = {
        "veriboost": lambda: [ours.inplace_predict(row) for row in rows],
        "xgboost": lambda: [theirs.inplace_predict(row) for row in rows],
    }
    works["veriboost"]()
    contenders = bench.race(works, is_short=True)
    assert np.array_equal(contenders["veriboost"].result, contenders["xgboost"].result)
    name = f"predict one row, {ours.num_boosted_rounds()} trees of depth 6"
    bench.enter(name, contenders, {"veriboost": "identical"})
