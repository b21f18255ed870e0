"""Rounds that refresh or prune the trees of an earlier model, under `process_type="update"`."""

from collections.abc import Sequence

import numpy as np

from veriboost.boosting.trainer import Start, Trainer
from veriboost.kernels import updating
from veriboost.kernels.tasks import count_row_tasks
from veriboost.model.tree import NODE, AnyTree, Tree
from veriboost.native.thread_pool import get_pool
from veriboost.prediction.forest import Forest
from veriboost.settings.errors import XGBoostError

_UPDATERS = {"refresh": updating.refresh_nodes, "prune": updating.prune_nodes}


class UpdatingTrainer(Trainer):
    """A trainer that takes each round's trees from `earlier`, and so grows none."""

    def __init__(self, start: Start, earlier: Sequence[AnyTree]) -> None:
        super().__init__(start)
        self._earlier, self._n_taken = earlier, len(start.model.trees)

    def _make_trees(self, constant_hessian: bool) -> list[AnyTree]:
        rules = self._rules()
        return [self._updated(tree, rules) for tree in self._take_round()]

    def _take_round(self) -> list[Tree]:
        outputs = np.arange(len(self._margins)).repeat(self._n_parallel).tolist()
        trees = self._earlier[self._n_taken : self._n_taken + len(outputs)]
        if len(trees) < len(outputs):
            raise XGBoostError(
                "process_type='update' cannot run more rounds than the model has trees for, "
                f"which is {len(self._earlier) // len(outputs)}."
            )
        if [tree.output for tree in trees] != outputs:
            raise XGBoostError(
                "process_type='update' needs num_parallel_tree trees for each output in a round."
            )
        self._n_taken += len(trees)
        return [Tree(tree.nodes, tree.categories, tree.output) for tree in trees]

    def _updated(self, tree: Tree, rules: np.ndarray) -> Tree:
        data, pool, n_nodes = self._data, get_pool(self._n_threads), len(tree.nodes)
        n_tasks = min(count_row_tasks(data.n_rows), data.n_rows // n_nodes + 1)
        work = updating.UpdatedTree(
            rules=rules,
            nodes=tree.nodes.view(np.uint8).copy().view(NODE),
            leaves=Forest([tree], data.n_features).leaves(data.features, self._n_threads).ravel(),
            gradients=self._gradients[tree.output].ravel(),
            margins=self._margins[tree.output],
            sums=np.zeros((n_tasks, 2 * n_nodes)),
            depths=np.zeros(n_nodes, np.int32),
            refreshes_leaves=self._params.refresh_leaf,
        )
        pool.run(updating.sum_leaves(work), n_tasks)
        updating.sum_nodes(work).run()
        for name in self._params.updaters:
            _UPDATERS[name](work).run()
        pool.run(updating.add_updated_leaves(work), n_tasks)
        return tree._replace(nodes=work.nodes)
