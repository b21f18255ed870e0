"""The audit of Dask collections. Every worker audits its own rows, and they merge each sum.

The engine's worker group carries those sums, and does none of the adding.
"""

import zlib
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
from veriboost import probe

from ..errors import InputError
from ..models import Model, read_model
from ..report import Report
from .inputs import AuditInputs, Data, Shard
from .objectives import OBJECTIVES, objective_of
from .reading.arguments import read_earlier, read_inputs
from .reading.data import read_data
from .verdict import run_audit

_ARRAYS = ("features", "labels", "weights", "base_margin")


def audit_on_dask(
    source: Any, X: Any, params: Any, rows: dict[str, Any], options: dict[str, Any]
) -> Report:
    """Audit collections where they lie. `rows` has the arguments that are collections, but X."""
    model = read_model(source)
    _check_supported(model, X, rows.pop("qid"))
    if model.steps is not None or options["eval_set"] is not None:
        raise InputError("Neither a Pipeline nor eval_set is supported with Dask collections.")
    if options["xgb_model"] is not None:
        options = options | {"xgb_model": read_earlier(options["xgb_model"], model)}
    bounds = rows.pop("label_bounds")
    if bounds is not None and not (isinstance(bounds, tuple | list) and len(bounds) == 2):
        raise InputError("label_bounds must be a pair: (lower, upper).")
    try:
        client = probe.client_or_default(None)
        ends = dict(zip(("lower", "upper"), bounds or (), strict=False))
        table = probe.compute(client, X, **rows, **ends)
    except (ValueError, TypeError) as error:
        raise InputError(str(error)) from None
    try:
        return _audit_table(client, table, model, params, options)
    except probe.WorkerGroupLost as loss:
        raise RuntimeError(f"The audit has no verdict, because {loss}.") from loss.__cause__
    finally:
        probe.release(table)


def _audit_table(
    client: Any, table: list[Any], model: Model, params: Any, options: dict[str, Any]
) -> Report:
    """Read the partitions that have rows, each on its worker, and audit them together."""
    counts = [{"rows": client.submit(_count_rows, partition)} for partition in table]
    try:
        numbers = [number for number, count in enumerate(client.gather(counts)) if count["rows"]]
    finally:
        probe.release(counts)
    if not numbers:
        raise InputError("The data has no rows.")
    sizes: list[int] = []

    def prepare() -> None:
        shares = group.run(_read_shard, model, params, numbers, options)
        outlines = sorted(outline for share in shares for outline in share)
        group.require_same_rows(outlines)
        sizes[:] = [size for _, size, _ in outlines]

    with probe.WorkerGroup(client, [[table[number] for number in numbers]]) as group:
        return group.with_retries(prepare, lambda: group.run(_audit_shard, sizes)[0])


def _check_supported(model: Model, X: Any, qid: Any) -> None:
    if model.library != "xgboost":
        raise InputError(f"A {model.library} model cannot be audited on Dask collections.")
    if qid is not None:
        raise InputError("qid is not supported with Dask collections.")
    unnamed = model.categorical - model.category_names.keys()
    if unnamed and probe.is_frame(X) and any(dtype.kind not in "biuf" for dtype in X.dtypes):
        raise InputError(
            "The model does not name its categories, which each partition may number otherwise; "
            "give their codes."
        )


def _count_rows(partition: dict[str, Any]) -> int:
    return max(piece.shape[0] for piece in partition.values())


def _read_shard(
    context: probe.WorkerContext, model: Model, params: Any, numbers: list[int], options: dict
) -> list[tuple[int, int, list[int]]]:
    """Read this worker's partitions, and return the index, size and checksums of each."""
    context.state = {
        index: _read_partition(model, params, options, numbers[index], partition)
        for index, partition in context.tables[0].items()
    }
    return [(i, len(part.data), _checksums(part.data)) for i, part in context.state.items()]


def _checksums(data: Data) -> list[int]:
    arrays = (getattr(data, name) for name in _ARRAYS)
    return [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays if array is not None]


def _audit_shard(context: probe.WorkerContext, sizes: list[int]) -> Report:
    """Run the audit on one worker. All of them reach the same report."""
    own, parts = list(context.state), list(context.state.values())
    *first_rows, n_rows = accumulate(sizes, initial=0)
    starts, own_sizes = [first_rows[i] for i in own], [sizes[i] for i in own]
    shard = Shard(context.communicator, starts, own_sizes, n_rows)
    data = _joined([inputs.data for inputs in parts], shard)
    if data.weights is not None and not data.allreduce(data.weights.astype(np.float32).any()):
        raise InputError("Every weight is 0.")
    # xgboost's own sketch follows the rows in order, or else its own workers: neither is known.
    knows_cuts = parts[0].knows_cuts and parts[0].params["order_free"]
    return run_audit(replace(parts[0], data=data, knows_cuts=knows_cuts))


def _read_partition(
    model: Model, params: Any, options: dict[str, Any], number: int, partition: dict[str, Any]
) -> AuditInputs:
    def located(check: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return check(*arguments, **keywords)
        except InputError as error:
            raise InputError(f"In partition {number}: {error}") from None

    rows: dict[str, Any] = {
        name: partition.get(name) for name in ("y", "sample_weight", "base_margin")
    }
    if "lower" in partition:
        rows["label_bounds"] = partition["lower"], partition["upper"]
    read = partial(located, read_data, is_whole=False)
    inputs = read_inputs(model, partition["data"], params=params, read=read, **rows, **options)
    if model.objective in OBJECTIVES:
        located(objective_of, inputs)
    return inputs


def _joined(parts: list[Data], shard: Shard) -> Data:
    def join(name: str) -> Any:
        arrays = [getattr(part, name) for part in parts]
        return None if arrays[0] is None else np.concatenate(arrays)

    arrays = {name: join(name) for name in _ARRAYS}
    one_query = np.array([0, sum(shard.sizes)])
    return Data(**arrays, query_starts=one_query, notes=parts[0].notes, shard=shard)
