"""The likelihood of a gated noisy-OR, and its gradient. Arrays are indexed [view, sample].

A view fires with probability Q * sigmoid(H), where H is its score and Q its gate. With every gate
at 1 these are MCBoost's equations 3 and 6; otherwise they are MCBQ's 7 and 8. All is worked out
in odds, which lose no precision when a probability is close to 0 or to 1.
"""

import numpy as np

from stumpc.model.reference import CERTAIN
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.jit import kernel


@kernel
def view_odds(scores: Array, gates: Array) -> Array:
    odds = np.exp(np.minimum(np.maximum(scores, -CERTAIN), CERTAIN))
    gated: Array = gates * odds / (1 + (1 - gates) * odds)
    return gated


@kernel
def any_odds(odds: Array) -> Array:
    """The odds that at least one view fires."""
    total = np.zeros(odds.shape[1])
    for own in odds:
        total = np.minimum(total + own + total * own, np.exp(CERTAIN))
    return total


def log_likelihoods(odds: Array, positive: Array) -> Array:
    return np.asarray(-np.log1p(np.where(positive, 1 / odds, odds)))


@kernel
def gradient(scores: Array, gates: Array, positive: Array) -> Array:
    """The derivative of each sample's log-likelihood by each view's score."""
    odds = view_odds(scores, gates)
    surprise = np.where(positive, 1 / any_odds(odds), -1.0)  # (y - P) / P
    slopes: Array = surprise * odds / (1 + np.exp(np.minimum(scores, CERTAIN)))
    return slopes
