"""Chooses the next test of an exact super tree: rate every test, then roll out the best few.

A state is one word for each term of the tail, with a bit for each leaf that can still be
reached. Leaves are ranked by value, so the lowest and highest bits bound the term.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import intrinsic

from stumpc.optimiser.traffic import Array
from stumpc.trainers.jit import kernel


class Problem(NamedTuple):
    values: Array  # [term, rank]: the leaves, in rising order
    first_effect: Array  # [test]: where its effects start; the next test's start is their end
    effect_term: Array  # [effect]: a term that the test says something about
    effect_mask: Array  # [effect, answer]: the leaves of it that the answer leaves possible
    answers: Array  # [sample, test]
    accepted: Array  # [sample]
    progress: Array  # [sample, term], as in Tail
    steps: Array
    sure_above: float  # the terms accept if they add up to this,
    sure_below: float  # and reject if to less than this


@intrinsic  # type: ignore[untyped-decorator]
def _end_zeros(context: Any, word: Any) -> Any:
    """How many zeros stand below the lowest set bit, and above the highest."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        never_zero = context.get_constant(types.boolean, True)
        counts = [count(arguments[0], never_zero) for count in (builder.cttz, builder.ctlz)]
        return context.make_tuple(builder, signature.return_type, counts)

    return types.UniTuple(types.int64, 2)(word), emit


@kernel
def _bounds(values: Array, term: int, alive: Any) -> tuple[float, float]:
    below, above = _end_zeros(alive)
    return values[term, below], values[term, 63 - above]


@kernel
def gaps(problem: Problem, state: Array) -> tuple[float, float]:
    """How far the upper bound has to fall to reject, and the lower bound to rise to accept."""
    low = high = 0.0
    for term in range(len(state)):
        least, most = _bounds(problem.values, term, state[term])
        low, high = low + least, high + most
    return high - problem.sure_below, problem.sure_above - low


@kernel
def after(problem: Problem, state: Array, test: int, answer: int) -> Array:
    state = state.copy()
    for effect in range(problem.first_effect[test], problem.first_effect[test + 1]):
        state[problem.effect_term[effect]] &= problem.effect_mask[effect, answer]
    return state


@kernel
def tail_cost(problem: Problem, state: Array, rows: Array, weight: Array) -> float:
    """The weighted number of tests that the samples take if the tree ends here."""
    to_reject, to_accept = gaps(problem, state)
    if to_reject < 0 or to_accept <= 0:
        return 0.0
    unsettled = np.zeros(len(state), np.float32)
    for term in range(len(state)):
        least, most = _bounds(problem.values, term, state[term])
        if least < most:  # the tail starts such a term afresh, and forgets its bounds
            unsettled[term] = 1
            to_reject += problem.values[term, -1] - most
            to_accept += least - problem.values[term, 0]
    cost = 0.0
    progress, steps = problem.progress, problem.steps
    for row in rows:
        gap = np.float32(to_accept if problem.accepted[row] else to_reject)
        path = np.float32(0)
        for term in range(len(state)):
            gap -= unsettled[term] * progress[row, term]
            path += unsettled[term] * steps[row, term]
            if gap < 0:
                break
        cost += weight[row] * path
    return cost


@kernel
def merits(problem: Problem, state: Array, rows: Array, weight: Array, purity: float) -> Array:
    """The mean share of its gap that each test closes, plus `purity` times its Gini gain.

    It is negative for a test whose answer is known or cannot matter.
    """
    answers, values, masks = problem.answers, problem.values, problem.effect_mask
    yes, total = np.zeros((2, answers.shape[1]), np.float32), np.zeros(2)
    for row in rows:
        counts, share = yes[problem.accepted[row]], np.float32(weight[row])
        total[problem.accepted[row]] += share
        for test in range(len(counts)):
            counts[test] += share * np.float32(answers[row, test])
    to_reject, to_accept = gaps(problem, state)
    rated = np.zeros(answers.shape[1])
    for test in range(len(rated)):
        for answer in range(2):
            rise = fall = 0.0
            tells = False
            for effect in range(problem.first_effect[test], problem.first_effect[test + 1]):
                term = problem.effect_term[effect]
                left = state[term] & masks[effect, answer]
                if not left:
                    tells = False
                    break
                if left != state[term]:
                    tells = True
                    low, high = _bounds(values, term, state[term])
                    least, most = _bounds(values, term, left)
                    rise, fall = rise + least - low, fall + high - most
            if not tells:
                rated[test] = -1
                break
            negative = max(yes[0, test] if answer else total[0] - yes[0, test], 0)
            positive = max(yes[1, test] if answer else total[1] - yes[1, test], 0)
            rated[test] += negative * min(fall / (to_reject + 1e-300), 1)
            rated[test] += positive * min(rise / to_accept, 1)
            rated[test] += purity * (negative**2 + positive**2) / (negative + positive + 1e-300)
    return rated


@kernel
def rollout(
    problem: Problem,
    state: Array,
    rows: Array,
    weight: Array,
    purity: float,
    test: int,
    least: float,
) -> float:
    """The cost of `test` and of greedy choices after it, down to branches of `least` weight."""
    cost = 0.0
    stack = [(state, rows, test)]
    while stack:
        state, rows, test = stack.pop()
        for answer in range(2):
            going = np.empty(len(rows), np.int64)
            count, total = 0, 0.0
            for row in rows:
                going[count] = row
                goes = problem.answers[row, test] == answer
                count, total = count + goes, total + goes * weight[row]
            cost += total
            below, going = after(problem, state, test, answer), going[:count]
            to_reject, to_accept = gaps(problem, below)
            if to_reject >= 0 and to_accept > 0 and total > least:
                rated = merits(problem, below, going, weight, purity)
                best = int(rated.argmax())
                if rated[best] >= 0:
                    stack.append((below, going, best))
                    continue
            cost += tail_cost(problem, below, going, weight)
    return cost
