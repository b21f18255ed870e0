"""Reading one batch of a DataIter, or one partition of a Dask collection."""

from dataclasses import replace
from typing import Any

from veriboost.api.inputs import columns
from veriboost.api.inputs.batches import BatchInfo, describe_batch, located
from veriboost.data.dataset import Dataset
from veriboost.settings.errors import XGBoostError


def read_batch(
    name: str, matrix_class: type, arguments: dict[str, Any]
) -> tuple[Dataset, BatchInfo]:
    """Check and convert the arguments of a DMatrix, by making one of this class."""
    with located(name):
        batch = matrix_class(**arguments)
        data = batch._data
        if data.categorical is not None:
            columns.check_codes(data.features, data.categorical, batch._schema)
        if data.query_starts is None and len(batch.get_weight()) not in (0, data.n_rows):
            raise XGBoostError(
                f"There are {len(batch.get_weight())} weights for {data.n_rows} rows."
            )
    return replace(data), describe_batch(name, data, batch._schema)
