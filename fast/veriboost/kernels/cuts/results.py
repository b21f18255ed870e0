"""Where both sketches put their cuts, and how a finished summary becomes cuts."""

import numpy as np

from veriboost.kernels.cuts.summaries import capacity, query_cuts
from veriboost.native.kernel import compiled, kernel
from veriboost.native.layout import Record, struct
from veriboost.native.primitives import copy

COLUMN = struct(
    n_present=np.int64,
    n_weighted=np.int64,  # present, in rows of non-zero weight
    largest=np.float32,  # of all present values: a categorical column's last code
    n_cuts=np.int32,  # without the outer bounds
    least=np.float32,  # the ends of the summary, or 0 if it is empty
    greatest=np.float32,
)


class CutResults(Record):
    """Each feature's cuts as a sketch finds them, with space for as many as its length allows."""

    def __init__(
        self, lengths: np.ndarray, categorical: np.ndarray, max_bin: int, by_pruning: bool
    ) -> None:
        self.max_bin, self.by_pruning = max_bin, by_pruning  # see Dialect.cuts_by_pruning
        self.categorical = categorical  # these features are only counted
        self.columns = np.zeros(len(lengths), COLUMN)
        self.starts = np.append(0, np.cumsum(np.clip(lengths, 1, max_bin)))
        self.cuts = np.empty(self.starts[-1], np.float32)

    @compiled
    def stream_size(self, count: int) -> tuple[int, int]:
        """Return the size and the number of levels of a sketch for this many values.

        Reference: `releases.cuts.summary_size`.
        """
        resolution = 8 if self.by_pruning else 2
        return capacity(max(count, 1), 1 / (resolution * min(self.max_bin, max(count, 1))))

    @compiled
    def finish(self, feature: int, summary: np.ndarray) -> None:
        """Take a feature's cuts from its fully pruned summary. Writes `cuts` and `columns`.

        Reference: `releases.cuts.edges_by_rank`, `releases.cuts.edges_by_pruning`.
        """
        column, cuts = self.columns[feature], self.cuts[self.starts[feature] :]
        if len(summary) == 0:
            return
        column.least, column.greatest = summary[0].value, summary[len(summary) - 1].value
        if self.by_pruning or len(summary) <= self.max_bin:
            column.n_cuts = min(len(summary), self.max_bin) - 1
            for i in range(column.n_cuts):
                cuts[i] = summary[i + 1].value
        else:
            column.n_cuts = query_cuts(summary, self.max_bin, cuts)


@kernel
def close_gaps(
    _task: int, _thread: int, results: CutResults, starts: np.ndarray, values: np.ndarray
) -> None:
    """Lay the cuts end to end, leaving one place after each feature's for its last cut.

    Writes `values`.
    """
    for feature in range(len(results.columns)):
        out = values[starts[feature] : starts[feature + 1]]
        if results.categorical[feature]:
            for code in range(len(out)):
                out[code] = code + 1
        else:
            copy(results.cuts[results.starts[feature] :][: len(out) - 1], out)
