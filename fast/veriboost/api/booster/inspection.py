"""The half of Booster that reads a model: attributes, importances and dumps."""

import os
from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np

from veriboost.api.booster.learner import Learner
from veriboost.api.inputs import columns
from veriboost.api.matrices.categories import Categories
from veriboost.model.files.atomic import Path, expanded, write_atomically
from veriboost.model.schema import Schema
from veriboost.settings import values
from veriboost.settings.errors import XGBoostError, invalid


class InspectionMixin:
    """`fmap` names a feature map: a file with a position, a name and a type on each line."""

    _learner: Learner

    def attr(self, key: str) -> str | None:
        return self._learner.model.attributes.get(key)

    def attributes(self) -> dict[str, str]:
        """Return the strings that are saved with the model."""
        return dict(sorted(self._learner.model.attributes.copy().items()))

    def set_attr(self, **kwargs: Any) -> None:
        """Store values with the model, as strings. None removes one."""
        attributes = self._learner.model.attributes
        # In one step, so that an interrupt cannot part the best round from its score.
        attributes |= {key: str(value) for key, value in kwargs.items() if value is not None}
        for key, value in kwargs.items():
            if value is None:
                attributes.pop(key, None)

    @property
    def best_iteration(self) -> int:
        """The round, from 0, that early stopping found best."""
        return int(self._from_early_stopping("best_iteration"))

    @best_iteration.setter
    def best_iteration(self, iteration: int) -> None:
        self.set_attr(best_iteration=iteration)

    @property
    def best_score(self) -> float:
        return float(self._from_early_stopping("best_score"))

    @best_score.setter
    def best_score(self, score: float) -> None:
        self.set_attr(best_score=score)

    def _from_early_stopping(self, key: str) -> str:
        if (value := self.attr(key)) is None:
            raise AttributeError(f"{key} exists only after early stopping.")
        return value

    def num_boosted_rounds(self) -> int:
        return self._learner.model.n_rounds

    def num_features(self) -> int:
        return self._learner.model.n_features

    def get_categories(self, export_to_arrow: bool = False) -> Categories:
        """Return the names behind the codes that the model was trained on."""
        model = self._learner.model
        return Categories(model.schema, model.n_features, export_to_arrow)

    def get_score(self, fmap: Path = "", importance_type: str = "weight") -> dict[str, float]:
        """Return each used feature's "weight", "gain", "cover", "total_gain" or "total_cover"."""
        used, scores = self._learner.now.importances().scores(importance_type)
        return dict(zip(map(self._schema(fmap).name, used.tolist()), scores.tolist(), strict=True))

    def get_fscore(self, fmap: Path = "") -> dict[str, float]:
        return self.get_score(fmap)

    def get_dump(
        self, fmap: Path = "", with_stats: bool = False, dump_format: str = "text"
    ) -> list[str]:
        """Return each tree as "text", "json" or "dot"."""
        from veriboost.model import dump, walking

        write = dump.WRITERS[values.one_of("dump_format", dump_format, dump.WRITERS)]
        batches = walking.listings(self._learner.model.trees, self._schema(fmap))
        return [tree for listing in batches for tree in write(listing, with_stats)]

    def dump_model(
        self,
        fout: Any,
        fmap: Path = "",
        with_stats: bool = False,
        dump_format: str = "text",
    ) -> None:
        """Write `get_dump` to a file, given by name or open. A dump cannot be loaded again."""
        trees = self.get_dump(fmap, with_stats, dump_format)
        if dump_format == "json":
            text = "[\n" + ",\n".join(trees) + "\n]"
        else:
            text = "".join(f"booster[{index}]:\n{tree}" for index, tree in enumerate(trees))
        if isinstance(fout, str | os.PathLike):
            write_atomically(fout, text.encode())
        elif hasattr(fout, "write"):
            fout.write(text)
        else:
            raise invalid("fout", "a file name or an open file", fout)

    def trees_to_dataframe(self, fmap: Path = "") -> Any:
        """Return a pandas frame with a row for each node. A leaf's value is under "Gain"."""
        from veriboost.model import table

        return table.node_table(self._learner.model.trees, self._schema(fmap))

    def get_split_value_histogram(
        self, feature: str, fmap: Path = "", bins: int | None = None, as_pandas: bool = True
    ) -> Any:
        """Count one feature's thresholds: each bin's upper edge, and how many fall in it."""
        from veriboost.model import dump, walking

        model, schema = self._learner.model, self._schema(fmap)
        position = next((f for f in range(model.n_features) if schema.name(f) == feature), None)
        if position is None or (schema.types and schema.types[position] == "c"):
            raise XGBoostError(f"The model has no numeric feature called {feature!r}.")
        thresholds: list[float] = []
        for splits in (listing.splits for listing in walking.listings(model.trees, schema)):
            chosen = (splits.features == position) & ~(splits.categorical | splits.indicator)
            chosen &= np.isfinite(splits.thresholds)
            # xgboost reads them from its text dump.
            thresholds += map(float, compress(dump.thresholds(splits), chosen.tolist()))
        n_distinct = len(np.unique(thresholds))
        most = n_distinct if bins is None else values.whole(1)("bins", bins)
        counts, edges = np.histogram(thresholds, max(min(n_distinct, most), 1))
        histogram = np.column_stack([edges[1:], counts])[counts > 0]
        if not as_pandas:
            return histogram
        import pandas as pd

        return pd.DataFrame(histogram, columns=["SplitValue", "Count"])

    def _schema(self, fmap: Path) -> Schema:
        model = self._learner.model
        return _read_feature_map(fmap, model.schema, model.n_features) if fmap else model.schema


def _read_feature_map(path: Path, schema: Schema, n_features: int) -> Schema:
    path = expanded(path, "fmap")
    try:
        with open(path, encoding="utf-8-sig") as file:
            entries = [line.split() for line in file if line.strip()]
        for position, entry in enumerate(entries):
            if len(entry) < 3 or entry[0] != str(position):
                raise XGBoostError(f"entry {position} should read '{position} NAME TYPE'.")
        names = columns.read_names([" ".join(entry[1:-1]) for entry in entries], n_features)
        types = columns.read_types([entry[-1] for entry in entries], n_features)
    except (OSError, ValueError) as error:
        raise XGBoostError(f"Cannot read the feature map {path!r}: {error}") from None
    return replace(schema, names=names, types=types)
