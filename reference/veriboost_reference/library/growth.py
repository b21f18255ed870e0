"""The order in which xgboost takes nodes off its queue, and which children it goes on to search."""

from ..method.growing import Proposal, worth_making
from ..method.splits import Candidate
from ..parameters import Parameters

LARGEST_BATCH = 256


def take_batch(queue: list[Proposal], params: Parameters) -> list[Proposal]:
    """Take a wide level in several steps. Its children then queue up behind the rest of it."""
    level = [proposal for proposal in queue if proposal[0].depth == queue[0][0].depth]
    batch = []
    for leaf, best in level:
        queue.pop(0)
        if worth_making(best, params):
            batch.append((leaf, best))
        if len(batch) == LARGEST_BATCH:
            break
    return batch


def take_batch_or_give_up(queue: list[Proposal], params: Parameters) -> list[Proposal]:
    """End the tree if all the rest of a level fails `gamma`, though children wait (to 3.4)."""
    batch = take_batch(queue, params)
    if not batch:
        queue.clear()
    return batch


def both_children_curved(best: Candidate) -> bool:
    """Drop a winner with a child of no hessian, and take no runner-up. Only in 3.2 can one win."""
    return best.left.hessian != 0 and best.right.hessian != 0


def either_child_divisible(best: Candidate, params: Parameters) -> bool:
    """Skip two children that are both too light to split, and so their column samples (3.5)."""
    heavier = max(best.left.hessian, best.right.hessian)
    return params.tree_method == "exact" or heavier >= 2 * params.min_child_weight
