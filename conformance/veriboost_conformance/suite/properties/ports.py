"""Properties of a port: it predicts what xgboost does, on the rows that `check_port` builds.

There is one for each objective and each kind of model, so that a converter can list those that it
does not support as expected failures.
"""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hypothesis import reject
from hypothesis import strategies as st

from ...errors import InputError
from ...porting.check import prepare
from ..assertions import require_ok
from ..implementations import PORTS, Implementation
from ..problem import Problem
from ..registry import Budget, add
from ..strategies.choices import pick
from ..strategies.generated import CATEGORIES, FEW_VALUED, MANY_VALUED, generated
from ..strategies.objectives import IN_XGBOOST, OBJECTIVES

_NUMERIC = [*MANY_VALUED, *FEW_VALUED]
_CORE = ["reg:squarederror", "binary:logistic", "multi:softprob"]


@st.composite
def _models(
    draw: st.DrawFn,
    objectives: Sequence[str] = _CORE,
    columns: Sequence[str] = _NUMERIC,
    two_targets: bool = False,
    **fixed: Any,
) -> Problem:
    objective = pick(draw, objectives)
    params = {"objective": objective, **draw(OBJECTIVES[objective].params)}
    params |= {"max_depth": pick(draw, [1, 3, 6]), "tree_method": pick(draw, ["hist", "exact"])}
    if draw(st.booleans()):
        params["base_score"] = pick(draw, OBJECTIVES[objective].base_scores)
    kinds = draw(st.lists(st.sampled_from(columns), min_size=1, max_size=5))
    seed, shape, rounds = draw(st.integers(0, 2**31)), (200, len(kinds)), pick(draw, [1, 3, 12])
    return generated(seed, shape, kinds, params | fixed, rounds, two_targets=two_targets)


def _conforms(implementation: Implementation, problem: Problem) -> None:
    assert implementation.port is not None
    saved = implementation.fit(problem).saved
    try:
        check = prepare(saved, "prediction", None)
    except InputError:  # training diverged
        reject()
    with TemporaryDirectory() as folder:
        (path := Path(folder, "model.json")).write_bytes(saved)
        answers = implementation.port(str(path), check.rows.table.copy())
    require_ok(check.judge(answers))


_KINDS = {
    **{name: _models([name]) for name in IN_XGBOOST},
    "categories": _models(columns=[*CATEGORIES, "gappy"], tree_method="hist"),
    "forests": _models(num_parallel_tree=3, subsample=0.7),
    "dart": _models(booster="dart", rate_drop=0.3, one_drop=True),
    "several targets": _models(_CORE[:1], two_targets=True),
    "vector leaves": _models(
        _CORE[:1], two_targets=True, tree_method="hist", multi_strategy="multi_output_tree"
    ),
}
for _kind, _examples in _KINDS.items():
    _name = f"port_of_{_kind.replace(':', '_').replace(' ', '_')}_conforms"
    add(_name, _kind, _examples, _conforms, Budget(8, 25, 200), PORTS)
