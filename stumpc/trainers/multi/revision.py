"""Ways to a smaller model: fewer views, fewer learners, and fewer tests for each decision."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from stumpc.model import All, Any, NoisyOr, Sum
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.multi.team import Team

_MOST_VIEWS = 9
_PARTS = 4  # one part of each class is held out
_PATIENCE = 2  # counts of views that are tried past the best
_WORST_LOSS = 4.0  # of one sample, so that an outlier cannot decide
_SLIGHT = 0.02  # a change in the mean loss that is not worth more learners
_HELD_ROUNDS = 3
_ROUNDING = 1e-9


def fewest_views(
    trained: Callable[[int, Array], Team], positive: Array, prior: Array, rng: np.random.Generator
) -> Team:
    """Add views for as long as they lower the held-out loss surely, and more than slightly."""
    held_out = np.zeros(len(prior), bool)
    for own in (positive, ~positive):
        held_out[own] = rng.permutation(own.sum()) % _PARTS == _PARTS - 1
    best, count = trained(1, prior * ~held_out), 1
    while count < min(len(best.views) + _PATIENCE, _MOST_VIEWS):
        count += 1
        team = trained(count, prior * ~held_out)
        before, after = (np.minimum(one.losses, _WORST_LOSS) for one in (best, team))
        gains = (prior * (before - after))[held_out]
        if gains.sum() > max(2 * np.sqrt(gains @ gains), _SLIGHT * prior[held_out].sum()):
            best = team
    return best


def restarted(first: Team, second: Team) -> Team:
    """Boost the second team until it is about as likely as the first. If it is no smaller by
    then, the first stays."""
    second.held, goal = _HELD_ROUNDS, first.prior @ (first.losses + _SLIGHT / 2)
    while len(second.terms) + len(second.views) < len(first.terms):
        second.step()
        if second.prior @ second.losses <= goal:
            return second
    return first


def behind_sums(rule: NoisyOr) -> All:
    """The same decision, with most inputs settled by plain sums that only have to decide.

    The views reach the threshold only if one has its share of the odds, and surely do if one
    reaches it alone and has no gate.
    """

    def reaching(bar: float) -> list[Sum]:
        return [replace(view, threshold=view.threshold + bar) for view in rule.views]

    share = np.log(np.expm1(np.logaddexp(0, rule.threshold) / len(rule.views)))
    possible = Any(tuple(reaching(float(share) - _ROUNDING)))
    return All(
        (possible, rule if rule.gate else Any((*reaching(rule.threshold + _ROUNDING), rule)))
    )
