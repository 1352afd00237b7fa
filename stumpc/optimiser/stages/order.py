"""Order trees so that the first few already stand for them all."""

import numpy as np

from stumpc.optimiser.stages.race import Race
from stumpc.optimiser.traffic import Array

_MOST_REORDERED = 3000


def telling_first(race: Race, leaves: Array, costs: Array) -> Array:
    """Each next tree is the one that, for its cost, best aligns the totals with the final ones.

    Close calls weigh more. A forest's trees are all alike, and keep their order.
    """
    trees, order = race.trees, np.arange(race.count)
    if trees.width > 1:
        return order
    (final,) = race.totals(leaves, order, [race.count])
    lead, count = race.standing(final)[1], min(race.count, _MOST_REORDERED)
    weight = np.exp(-0.5 * lead / max(lead.mean(), 1e-300))
    start = np.array(trees.biases)[:, None] - (race.threshold or 0)
    start, final = (_centred(own) * weight for own in (start, final - (race.threshold or 0)))
    votes, outputs = trees.leaves[:, 0].take(leaves[:count]), trees.outputs[:count]
    votes *= weight
    pairs = votes @ votes.T * _centred(np.eye(len(final)))[np.ix_(outputs, outputs)]
    with_final, with_sum = ((votes @ own.T)[order[:count], outputs] for own in (final, start))
    agreement, size = float(np.vdot(start, final)), float(np.vdot(start, start))
    for place in range(count):
        left = order[place:count]
        sizes = size + 2 * with_sum[left] + pairs[left, left]
        aligned = (agreement + with_final[left]) / np.sqrt(np.maximum(sizes, 1e-300))
        gains = aligned - agreement / np.sqrt(max(size, 1e-300))
        best = int(np.where(gains > 0, gains / costs[left], gains).argmax())
        tree = left[best]
        agreement, size = agreement + with_final[tree], sizes[best]
        with_sum += pairs[tree]
        order[place], order[place + best] = tree, order[place]
    return order


def _centred(totals: Array) -> Array:
    """What all classes share changes no lead."""
    return totals - totals.mean(0) if len(totals) > 1 else totals
