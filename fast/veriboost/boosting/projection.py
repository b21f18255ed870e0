"""`multi_projection_ratio`: vector leaves are grown on fewer targets than there are outputs."""

import numpy as np

from veriboost.boosting.randomness import Randomness
from veriboost.kernels.projection import Projection, draw_basis, project_rows
from veriboost.kernels.random import GENERATOR_SIZE, distributions_of
from veriboost.kernels.tasks import count_row_tasks
from veriboost.native.thread_pool import ThreadPool
from veriboost.settings.dialects import Dialect


def project_gradients(
    gradients: np.ndarray,
    n_targets: int,
    dialect: Dialect,
    randomness: Randomness,
    pool: ThreadPool,
) -> None:
    """Fill the first `n_targets` of `gradients` with random combinations of the others."""
    basis = np.empty((n_targets, len(gradients) - n_targets))
    generators = randomness.master, np.empty(GENERATOR_SIZE, np.uint32)
    draw_basis(Projection(basis, *generators, distributions_of(dialect))).run()
    pool.run(project_rows(basis, gradients), count_row_tasks(gradients.shape[1]))
