"""The further passes of the checks that one diagnosis makes, and the work that is left for them."""

from ..checks import CheckResults, Progress, check_any_build, check_model
from ..inputs import AuditInputs

# Work is counted in checks of one tree. Preparing a table takes about as long as so many.
TREES_TO_SORT, TREES_TO_SKETCH = 10, 3
# A search may take this many passes over the model or, where that is quick anyway, a fixed amount
# of work, which is counted in cells of the table.
PASSES, LEAST_CELLS, CELLS_OF_OVERHEAD = 2, 200_000_000, 200_000


class Trials:
    """Checks of changed inputs, which count their work and report it as progress."""

    def __init__(self, inputs: AuditInputs, progress: Progress | None) -> None:
        n_trees = len(inputs.model.trees)
        cells = inputs.data.n_rows_in_all * inputs.model.n_features + CELLS_OF_OVERHEAD
        allowed = max(PASSES * (n_trees + TREES_TO_SORT), LEAST_CELLS // cells)
        self._done, self._total, self._progress = n_trees, n_trees + allowed, progress
        self._last = inputs

    @property
    def is_spent(self) -> bool:
        return self._done >= self._total

    def check(self, inputs: AuditInputs, any_build: bool = False) -> CheckResults:
        """Check a model as far as its first tree that fails."""
        if inputs.data is not self._last.data:
            self._done += TREES_TO_SORT
        elif any(inputs.params[n] != self._last.params[n] for n in ("tree_method", "max_bin")):
            self._done += TREES_TO_SKETCH
        self._last, check = inputs, check_any_build if any_build else check_model
        return check(inputs, lambda done, total: self._advance(), to_first_failure=True)

    def fits(self, inputs: AuditInputs) -> bool:
        attempt = self.check(inputs)
        return not attempt.findings and not attempt.gaps

    def finish(self) -> None:
        self._done = self._total
        self._advance()

    def _advance(self) -> None:
        self._done += 1
        if self._progress:
            self._progress(min(self._done, self._total), self._total)
