"""The inner loops of online boosting. Selectors are indexed [round, view, learner]."""

import numpy as np

from stumpc.trainers.jit import kernel
from stumpc.trainers.multi.likelihood import gradient
from stumpc.trainers.weak.kernels import Array, haar_values

# What a selector knows of a learner: by class, its weights and weighted feature values; and the
# weight that it got wrong.
NO, YES, NO_TOTAL, YES_TOTAL, WRONG = range(5)
FACTS = 5
_DOUBT = 0.02  # weight counted half wrong, so that a new learner must prove itself


@kernel
def integrate(patches: Array, min_deviation: float) -> tuple[Array, Array]:
    """The upright plane and the norm of `Planes`, in one pass. A flat patch gets a norm of 0."""
    count, height, width = patches.shape
    planes = np.zeros((height + 1, width + 1, count), np.int32)
    pixels, row = np.empty(count, np.int32), np.empty(count, np.int32)
    totals, squares = np.zeros(count, np.int32), np.zeros(count, np.int32)
    for y in range(height):
        row[:] = 0
        for x in range(width):
            for i in range(count):
                pixels[i] = patches[i, y, x]
            above, here = planes[y, x + 1], planes[y + 1, x + 1]
            for i in range(count):
                row[i] += pixels[i]
                here[i] = above[i] + row[i]
            if 0 < y < height - 1 and 0 < x < width - 1:
                for i in range(count):
                    totals[i] += pixels[i]
                    squares[i] += pixels[i] * pixels[i]
    area, norm = (height - 2) * (width - 2), np.zeros(count, np.float32)
    for i in range(count):
        spread = float(area * squares[i] - totals[i] * totals[i])
        if spread > (area * min_deviation) ** 2:
            norm[i] = 1 / np.sqrt(spread)
    return planes.reshape(-1, count), norm


@kernel
def _add_vote(values: Array, threshold: float, vote: float, scores: Array) -> None:
    for i in range(len(values)):
        scores[i] += -vote if values[i] < threshold else vote


@kernel
def add_votes(
    planes: Array, norm: Array, shapes: Array, places: Array, thresholds: Array, votes: Array
) -> Array:
    """The score of each view on each patch, from the chosen learners."""
    scores, values = np.zeros((votes.shape[1], len(norm))), np.empty(len(norm), np.float32)
    for t, k in np.ndindex(votes.shape):
        haar_values(planes, norm, places[t, k], shapes[places[t, k, 0]], values)
        _add_vote(values, float(thresholds[t, k]), float(votes[t, k]), scores[k])
    return scores


@kernel
def _observe(values: Array, no: Array, yes: Array, kept: float, facts: Array) -> tuple[float, int]:
    """Equations 9 to 12 for one learner. Gives its threshold and its parity."""
    zero = np.float32(0)
    no_total = yes_total = no_weight = yes_weight = zero
    for i in range(len(values)):
        no_weight, no_total = no_weight + no[i], no_total + no[i] * values[i]
        yes_weight, yes_total = yes_weight + yes[i], yes_total + yes[i] * values[i]
    for fact, new in enumerate((no_weight, yes_weight, no_total, yes_total)):
        facts[fact] = kept * facts[fact] + new
    low, high = facts[NO_TOTAL] / facts[NO], facts[YES_TOTAL] / facts[YES]
    threshold, wrong = np.float32((low + high) / 2), zero
    for i in range(len(values)):
        below, above = yes[i], no[i]
        wrong += below if values[i] < threshold else above
    if high < low:
        wrong = no_weight + yes_weight - wrong
    facts[WRONG] = kept * facts[WRONG] + wrong
    return np.float64(threshold), -1 if high < low else 1


@kernel
def select(
    planes: Array, norm: Array, shapes: Array, positive: Array, start: Array, gates: Array,
    places: Array, facts: Array, forgetting: float, learning_rate: float,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Pass a batch through every selector: algorithm 3. `start` weighs the first round.

    Gives every learner's error, and the threshold and vote of each selector's best.
    """
    rounds, views, learners = facts.shape[:3]
    errors = np.empty((rounds, views, learners))
    thresholds, votes = np.empty((rounds, views)), np.empty((rounds, views))
    scores, values = np.zeros(gates.shape), np.empty((learners, len(norm)), np.float32)
    no, yes = np.empty(len(norm), np.float32), np.empty(len(norm), np.float32)
    # A view learns, and forgets, only as far as the batch's positives are its own.
    shares = (start * positive).sum(1) / positive.sum() + 1e-6
    for t in range(rounds):
        weights = np.abs(gradient(scores, gates, positive)) + 1e-20 if t else start
        for k in range(views):
            _balance(weights[k], positive, shares[k] / 2, no, yes)
            kept, best = 1 - forgetting * shares[k], 0
            for m in range(learners):
                place, known = places[t, k, m], facts[t, k, m]
                haar_values(planes, norm, place, shapes[place[0]], values[m])
                threshold, parity = _observe(values[m], no, yes, kept, known)
                error = (known[WRONG] + _DOUBT / 2) / (known[NO] + known[YES] + _DOUBT)
                errors[t, k, m] = error
                if m == 0 or error < errors[t, k, best]:
                    best, thresholds[t, k] = m, threshold
                    votes[t, k] = parity * learning_rate * max(np.log((1 - error) / error), 0) / 2
            _add_vote(values[best], thresholds[t, k], votes[t, k], scores[k])
    return errors, thresholds, votes


@kernel
def _balance(weights: Array, positive: Array, each: float, no: Array, yes: Array) -> None:
    """Share the weights out by class, with the total `each` for either."""
    no_total = yes_total = 1e-30
    for i in range(len(weights)):
        yes_total += weights[i] * positive[i]
        no_total += weights[i] * (not positive[i])
    for i in range(len(weights)):
        yes[i] = weights[i] * positive[i] * (each / yes_total)
        no[i] = weights[i] * (not positive[i]) * (each / no_total)
