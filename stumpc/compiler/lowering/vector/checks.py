"""Turn a rule into checks in whole numbers that every accepted window is sure to pass.

A term's penalty is how far its leaf falls short of its best leaf. Penalties round down, so a
window whose penalty passes a check's limit has surely failed the sum that the check stands for.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, compress, repeat
from typing import NamedTuple

from stumpc.model import All, Any, Graph, NoisyOr, Prefilter, Rule, Sum, SuperTree
from stumpc.model.reference import CERTAIN

MOST_PENALTY = 65534
_MOST_CHAINS = 16
_FEWEST_NODES = 4  # between two floors that are checked


class Check(NamedTuple):
    """The terms' leaves are penalties. With `resumes`, they add to those of the step before."""

    terms: list[Graph[int]]
    limit: int
    resumes: bool = False


# A window must pass every step, and passes a step by passing any one of its checks.
Step = list[Check]


def chains(rule: Rule) -> list[list[Step]]:
    """A window must pass every step of some chain. Each chain keeps its own early exits."""
    found: list[list[Step]] = []
    if isinstance(rule, All):
        after = [step for part in rule.rules[1:] for step in steps(part)]
        found = [chain + after for chain in chains(rule.rules[0])]
    elif isinstance(rule, Any | NoisyOr):
        choices = rule.rules if isinstance(rule, Any) else _needed_views(rule)
        found = [chain for choice in choices for chain in chains(choice)]
    return found if 0 < len(found) <= _MOST_CHAINS and all(found) else [steps(rule)]


def steps(rule: Rule) -> list[Step]:
    match rule:
        case Sum():
            return [[check] for check in _checks(rule)]
        case All():
            return [step for part in rule.rules for step in steps(part)]
        case Any():
            return _either([_standalone_steps(part) for part in rule.rules])
        case NoisyOr():
            return _either([_standalone_steps(view) for view in _needed_views(rule)])
        case SuperTree():
            return steps(rule.original)
        case Prefilter():
            return _prefilter(rule)
        case _:
            raise AssertionError(f"{rule} takes table rows, and never scans")


def _prefilter(rule: Prefilter) -> list[Step]:
    early = rule.sum
    open_from = next((i for i, top in enumerate(rule.ceilings) if top < math.inf), None)
    if open_from is None:
        return steps(early) + steps(rule.original)
    # From the first ceiling on, a window may be accepted whatever follows.
    count = open_from + 1
    lowest = early.floors[open_from] if early.floors else -math.inf
    if count == len(early.terms):
        lowest = max(lowest, min(early.threshold, rule.ceilings[-1]))
    floors = (*(early.floors[:open_from] or [-math.inf] * open_from), lowest)
    return steps(replace(early, terms=early.terms[:count], floors=floors, threshold=-math.inf))


def _needed_views(rule: NoisyOr) -> list[Sum]:
    """The views reach the threshold together only if one of them has its share of the odds.

    There are none where that cannot be said.
    """
    if rule.threshold < 1 - CERTAIN + math.log(len(rule.views)):
        return []
    odds = math.exp(min(rule.threshold, CERTAIN))
    share = math.log(math.expm1(math.log1p(odds) / len(rule.views))) - 1e-9
    if any(view.floors for view in rule.views) and share < 0:
        return []  # a view that left at a floor may still have that share
    return [replace(view, threshold=view.threshold + share) for view in rule.views]


def _standalone_steps(rule: Rule) -> list[Step]:
    """Steps that need no penalty from the step before, so that other checks can stand between."""
    if isinstance(rule, Sum):
        return steps(replace(rule, floors=()))
    return [step for step in steps(rule) if not any(check.resumes for check in step)]


def _either(choices: list[list[Step]]) -> list[Step]:
    """(a and b) or c implies (a or c) and (b or c)."""
    if not (choices and all(choices)):
        return []
    return [
        [check for choice in choices for check in choice[min(index, len(choice) - 1)]]
        for index in range(min(max(map(len, choices)), 4 * min(map(len, choices))))
    ]


def _checks(rule: Sum) -> list[Check]:
    best = list(accumulate((max(term.leaves) for term in rule.terms), initial=rule.bias))
    rounding = replace(rule, threshold=0.0).rounding
    budgets = {
        end: best[end] - bar + rounding + 1e-12 * min(abs(bar), 1e40)
        for end, bar in _checked_bars(rule).items()
    }
    # No leaf needs a penalty beyond what fails every check; an outlier would coarsen the others.
    most = 2 * max([*budgets.values(), 1e-200])
    shortfalls = [
        [min(top - leaf, most) for leaf in term.leaves]
        for term in rule.terms
        for top in [max(term.leaves)]
    ]
    scale = _penalty_scale(shortfalls)
    terms = [
        Graph(term.nodes, tuple(int(shortfall * scale) for shortfall in row))
        for term, row in zip(rule.terms, shortfalls, strict=True)
    ]
    checks, start = [], 0
    for end, budget in budgets.items():
        limit = int(min(budget * scale, MOST_PENALTY)) if budget >= 0 else -1
        checks.append(Check(terms[start:end], limit, resumes=start > 0))
        start = end
    return checks


def _penalty_scale(shortfalls: list[list[float]]) -> float:
    """The finest that fits 16 bits or, if it rounds nothing, the power of two below it.

    Rounding adds up over a long sum, and lets through windows that the exact check must reject.
    """
    finest = MOST_PENALTY / max(math.fsum(map(max, shortfalls)), 1e-200) * (1 - 1e-12)
    power = 2.0 ** math.floor(math.log2(finest))
    exact = all((power * shortfall).is_integer() for row in shortfalls for shortfall in row)
    return power if exact else finest


def _is_checked(terms: Sequence[Graph[float]], floors: Sequence[float] = ()) -> list[bool]:
    """Whether the filter checks the floor after each term. Checks thin out as terms go by."""
    answers, nodes, checked = [], 0, 0
    for term, floor in zip(terms, floors or repeat(0.0), strict=False):
        nodes += len(term.nodes)
        answers.append(floor > -math.inf and nodes - checked >= max(_FEWEST_NODES, nodes // 6))
        checked = nodes if answers[-1] else checked
    return answers


def _checked_bars(rule: Sum) -> dict[int, float]:
    """After how many terms to check, and the total needed there."""
    bars = dict(compress(enumerate(rule.floors, 1), _is_checked(rule.terms, rule.floors)))
    last = max((rule.threshold, *rule.floors[-1:]))
    if last > -math.inf:
        bars[len(rule.terms)] = last
    return bars
