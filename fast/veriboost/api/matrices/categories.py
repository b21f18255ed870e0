"""Categories: what `get_categories` returns."""

from dataclasses import replace
from typing import Any

from veriboost.api.inputs import columns
from veriboost.data.dataset import Features
from veriboost.model.schema import Schema
from veriboost.settings.errors import XGBoostError


class Categories:
    """The names behind the codes of a model's or a matrix's categorical features.

    Given to a matrix as its `feature_types`, it makes that matrix use the same codes.
    """

    __module__ = "veriboost.core"

    def __init__(self, schema: Schema, n_features: int, export_to_arrow: bool) -> None:
        self._schema, self._n_features, self._exports = schema, n_features, export_to_arrow

    def empty(self) -> bool:
        return self._schema.categories is None

    def to_arrow(self) -> list[tuple[str, Any]]:
        """Return each feature's name, with an Arrow array of its categories or with None."""
        import pyarrow as pa

        if not self._exports:
            raise XGBoostError("to_arrow needs get_categories(export_to_arrow=True).")
        names = self._schema.names or map(str, range(self._n_features))
        lists = self._schema.categories or [None] * self._n_features
        arrays = (None if listed is None else pa.array(listed.copy()) for listed in lists)
        return list(zip(names, arrays, strict=True))

    def _impose(self, features: Features, schema: Schema) -> tuple[Features, Schema]:
        """Return a frame's features and columns with these codes."""
        if self.empty():
            return features, schema
        columns.check_width(features, self._n_features)
        recoded = columns.recode(features, schema, self._schema)
        if schema.categories is None:
            raise XGBoostError("With categories as feature_types, X must be a data frame.")
        return recoded, replace(schema, categories=self._schema.categories)
