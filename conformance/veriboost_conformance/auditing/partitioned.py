"""The audit of Dask collections. Every worker audits its own rows, and they pool each sum.

The engine lends the crew that carries those sums, and does none of the adding.
"""

from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from veriboost.dask.cluster.crew import Crew
from veriboost.dask.cluster.links import WorkerLost
from veriboost.dask.cluster.member import Desk
from veriboost.dask.cluster.partitions import client_or_default, compute, is_frame

from ..errors import InputError
from ..models import Model, read_model
from ..report import Report
from .audit import audit_case
from .gradients.objectives import OBJECTIVES, objective_of
from .inputs.case import Case, open_case
from .inputs.data import Data, Spread, read_data


def audit_on_dask(
    source: Any, X: Any, params: Any, rows: dict[str, Any], options: dict[str, Any]
) -> Report:
    model = read_model(source)
    _check_supported(model, X, rows.pop("qid"))
    bounds = rows.pop("label_bounds")
    if bounds is not None and not (isinstance(bounds, tuple | list) and len(bounds) == 2):
        raise InputError("label_bounds must be a pair: (lower, upper).")
    try:
        client = client_or_default(None)
        table = compute(
            client, X, **rows, **dict(zip(("lower", "upper"), bounds or (), strict=False))
        )
    except (ValueError, TypeError) as error:
        raise InputError(str(error)) from None
    sizes = client.gather([client.submit(_count_rows, partition) for partition in table])
    if not any(sizes):
        raise InputError("The data has no rows.")
    places = [(number, size) for number, size in enumerate(sizes) if size]
    crew = None
    try:
        crew = Crew(client, [[table[number] for number, _ in places]])
        return crew.run(_audit_share, model, params, places, options)[0]
    except WorkerLost as loss:
        raise RuntimeError(f"The audit has no verdict, because {loss}; run it again.") from None
    finally:
        if crew:
            crew.dismiss()


def _check_supported(model: Model, X: Any, qid: Any) -> None:
    if model.library != "xgboost":
        raise InputError(f"A {model.library} model cannot be audited on Dask collections.")
    if qid is not None:
        raise InputError("qid is not supported with Dask collections.")
    unnamed = model.categorical - model.category_names.keys()
    if unnamed and is_frame(X) and any(dtype.kind not in "biuf" for dtype in X.dtypes):
        raise InputError(
            "The model does not name its categories, which each partition may number otherwise; "
            "give their codes."
        )


def _count_rows(partition: dict[str, Any]) -> int:
    return max(piece.shape[0] for piece in partition.values())


def _audit_share(
    desk: Desk, model: Model, params: Any, places: list[tuple[int, int]], options: dict[str, Any]
) -> Report:
    own = desk.tables[0]
    cases = [_open_partition(model, params, options, places[i][0], own[i]) for i in own]
    *first_rows, n_rows = accumulate((size for _, size in places), initial=0)
    spread = Spread(desk.link, [first_rows[i] for i in own], [places[i][1] for i in own], n_rows)
    data = _joined([case.data for case in cases], spread)
    if data.weights is not None and not data.pooled(data.weights.astype(np.float32).any()):
        raise InputError("Every weight is 0.")
    # xgboost's own sketch follows the rows in order, or else its own workers: neither is known.
    knows_cuts = cases[0].knows_cuts and cases[0].params["order_free"]
    return audit_case(replace(cases[0], data=data, knows_cuts=knows_cuts))


def _open_partition(
    model: Model, params: Any, options: dict[str, Any], number: int, partition: dict[str, Any]
) -> Case:
    def located(check: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return check(*arguments, **keywords)
        except InputError as error:
            raise InputError(f"In partition {number}: {error}") from None

    case = open_case(
        model,
        partition["data"],
        partition.get("y"),
        params,
        read=partial(located, read_data, is_whole=False),
        sample_weight=partition.get("sample_weight"),
        base_margin=partition.get("base_margin"),
        label_bounds=(partition["lower"], partition["upper"]) if "lower" in partition else None,
        **options,
    )
    if model.objective in OBJECTIVES:
        located(objective_of, case)
    return case


def _joined(parts: list[Data], spread: Spread) -> Data:
    def join(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    arrays = {name: join(name) for name in ("features", "labels", "weights", "base_margin")}
    one_query = np.array([0, sum(spread.sizes)])
    return Data(**arrays, query_starts=one_query, notes=parts[0].notes, spread=spread)
