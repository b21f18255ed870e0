"""From a raw array to its cuts and bins, which is all that hist does before its first round."""

from functools import partial

import numpy as np
import pytest
import veriboost
import xgboost

from .work import tables
from .work.jobs import DENSE, WIDE, Job

JOBS = [DENSE, Job("indicators", tables.indicators, 300_000), WIDE]


def cuts_of(library, run):
    table = run.table
    matrix = library.QuantileDMatrix(table.features, table.labels, nthread=run.params["nthread"])
    return matrix.get_quantile_cut()[1]


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.name)
def test_cuts_and_bins(bench, job):
    run = job.at(bench.size, bench.n_threads)
    cuts_of(veriboost, run)  # compile
    works = {library.__name__: partial(cuts_of, library, run) for library in (veriboost, xgboost)}
    contenders = bench.race(works)
    assert np.array_equal(contenders["veriboost"].result, contenders["xgboost"].result)
    shape = "{:,} x {:,}".format(*run.table.features.shape)
    bench.enter(f"QuantileDMatrix {job.name}, {shape}", contenders, {"veriboost": "identical"})
