"""Decide the order of a chain's steps, which are generated code, and where windows queue."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.vector import checks
from stumpc.compiler.lowering.vector.crowns import DeepTree
from stumpc.compiler.lowering.vector.program import Former, Step, lower_step
from stumpc.compiler.lowering.vector.survival import survivors
from stumpc.model.rules import All, tests
from stumpc.model.samples import Patches

MOST_STEPS = 64  # of a chain
# The few windows that get further are cheaper to leave to the exact check.
_MOST_NODES = 1800
_REORDERED_STAGES = 10
_THINNING = 0.45  # vectors thin out slower than windows, as this power of their share
_QUEUES_A_TRANSPOSITION, _QUEUES_A_DOUBLING = 48, 4  # at most, along the cost spent
_LONE_VECTOR_COST = 32 * 25  # cycles for a vector's windows to meet an LBP node one by one
_FULL_ENOUGH = 0.14  # the share of windows alive
_CROWN_SHARE = 0.6  # of its cost that counts against the head, as it has no batch to go to
_PRIOR_WINDOWS = 12  # that are taken to pass as a step assumes, which steadies a small count


@dataclass
class _Stage:
    """A step, with those that resume it. `alive` says which measured windows pass each."""

    steps: list[Step]
    alive: NDArray[np.bool_]

    def merit(self, going: NDArray[np.bool_]) -> float:
        """The share of the work ahead that it saves on these windows, for each cycle."""
        work = [1.0, *(_share(alive & going, going) ** _THINNING for alive in self.alive)]
        return (1 - work[-1]) / float(np.dot(work[:-1], [step.cost for step in self.steps]))


def ordered(
    chain: list[checks.Step], former: Former, windows: Patches | None, free: int | None = None
) -> list[Step]:
    """A window must pass every stage, so those that reject most for their cost may go first.

    Only the first `free` may change places, where a coarse pass counts the stages after them.
    """
    steps: list[Step] = []
    while chain[len(steps) : MOST_STEPS] and sum(len(step.nodes) for step in steps) < _MOST_NODES:
        steps.append(lower_step(chain[len(steps)], former))
    if windows is None:
        return steps
    starts = [index for index, step in enumerate(steps) if not step.checks[0].resumes]
    spans = list(map(slice, starts, [*starts[1:], len(steps)]))[:_REORDERED_STAGES][:free]
    stages = [_Stage(steps[span], survivors(chain[span], windows)) for span in spans]
    deep = [chain[span][0][0] for span in spans if _is_one_deep_tree(chain[span], steps[span])]
    trees = [DeepTree(check, windows) for check in deep if free is None]
    first, going = _crowns(trees, former, windows)
    while stages:
        best = stages.pop(int(np.argmax([stage.merit(going) for stage in stages])))
        for step, alive in zip(best.steps, best.alive, strict=True):
            step.passing, going = _share(alive & going, going), alive & going
        first += best.steps
    return first + steps[spans[-1].stop if spans else 0 :]


def _is_one_deep_tree(written: list[checks.Step], steps: list[Step]) -> bool:
    return len(steps) == 1 and steps[0].is_walked and len(written[0][0].terms) == 1


def _crowns(
    trees: list[DeepTree], former: Former, windows: Patches
) -> tuple[list[Step], NDArray[np.bool_]]:
    """The best crowns, while vectors are still full enough for them, and who passes them all."""
    steps, going = [], windows.usable
    while trees and going.mean() > _FULL_ENOUGH:
        gains, found = zip(*(tree.crown(going) for tree in trees), strict=True)
        if not gains[best := int(np.argmax(gains))]:
            break
        (alive,) = survivors([[found[best]]], windows)
        steps.append(lower_step([found[best]], former))
        steps[-1].is_crown, steps[-1].passing = True, _share(alive & going, going)
        going = alive & going
        del trees[best]
    return steps, going


def stages_filtered(cascade: All) -> int:
    """How many stages of a cascade of plain sums have a step."""
    sizes = [sum(1 for _ in tests(stage)) for stage in cascade.rules[:MOST_STEPS]]
    return sum(before < _MOST_NODES for before in accumulate(sizes[:-1], initial=0))


def choose_head(steps: list[Step], budget: float) -> None:
    """The first steps, which nearly every vector takes, up to a cost."""
    costs = (step.cost * (_CROWN_SHARE if step.is_crown else 1) for step in steps)
    for step, spent in zip(steps, accumulate(costs), strict=True):
        if spent > budget or step.is_walked or len(step.checks) > 1:
            break
        step.in_head = True


def place_queues(steps: list[Step], transposing: float, most: int) -> None:
    """Each queue ends a scan with a batch that is part empty, so they thin out as costs add up."""
    if 2 * sum(step.cost for step in steps if _is_cheaper_alone(step, transposing)) > sum(
        step.cost for step in steps
    ):
        return
    spent = last = 0.0
    for index, step in enumerate(steps):
        gap = max(transposing / _QUEUES_A_TRANSPOSITION, last / _QUEUES_A_DOUBLING)
        can_repay = sum(later.cost for later in steps[index:]) > transposing / 16
        if spent - last >= gap and can_repay and most:
            step.has_queue, last, most = True, spent, most - 1
        spent += step.cost


def _is_cheaper_alone(step: Step, transposing: float) -> bool:
    depths = sum(tree.size.bit_length() for tree in step.checks[0].trees)
    return step.walks_alone and _LONE_VECTOR_COST * depths < transposing + step.cost


def _share(passed: NDArray[np.bool_], going: NDArray[np.bool_]) -> float:
    return float((passed.sum() + _PRIOR_WINDOWS * Step.passing) / (going.sum() + _PRIOR_WINDOWS))
