"""For every objective, the reference, the engine and the audit agree. A new one needs no entry."""

import numpy as np
import pytest
import veriboost
import veriboost_reference
from auditing.problems import problem
from veriboost.objectives import OBJECTIVES
from veriboost.settings.dialects import DIALECTS
from veriboost_conformance import compare

NEWEST = list(DIALECTS)[-1]


@pytest.mark.parametrize("objective", [*OBJECTIVES, "reg:linear"])
def test_the_reference_and_the_engine_train_one_model_that_conforms(objective):
    drawn_for = objective if objective in OBJECTIVES else "reg:squarederror"
    case = problem(drawn_for, rows=40, max_depth=2, dialect=NEWEST).given(objective=objective)
    if "qid" not in case.extras:
        case = case.with_extras(sample_weight=1 + np.arange(40) % 3 / 4)
    given = {name: np.transpose(value).tolist() for name, value in case.extras.items()}
    labels = given.pop("label_bounds", None) or case.y.tolist()
    slow = veriboost_reference.train(case.params, case.X.tolist(), labels, case.rounds, **given)
    fast = case.fit(veriboost)
    for report in compare(slow, fast), case.audit(fast.save_raw()):
        assert report.ok, str(report)
    assert slow.predict(case.X.tolist()) == fast.inplace_predict(case.X).tolist()
