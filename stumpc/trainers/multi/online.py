"""Online MCBQ: views of boosted stumps that go on learning from small batches.

A sample is a place in a flat array of floats, and a feature is read at offsets from that place. The
inner loops are in `templates/track/selectors.h`.
"""

from typing import NamedTuple

import numpy as np

from stumpc.compiler.tracking import kernels
from stumpc.runtime.library import ffi
from stumpc.trainers.multi.mixture import SHUT, Array

MOST_VIEWS, MOST_BATCH = 16, 128  # as in `templates/track/interface.h`

_ROUNDS = 40
_LEARNERS = 8  # in each selector
_FORGETTING = 0.05
_CHOICE = np.dtype([("feature", "i4", 2), ("threshold", "f4"), ("factor", "f4"), ("worst", "i4")])


class Batch(NamedTuple):
    """Places in `values`. `gates` is Q for each [view, positive]; without it, views go by score."""

    values: Array
    positives: Array
    negatives: Array
    gates: Array | None = None


class OnlineMCBQ:
    """Without gates it is online MCBoost; with one view, online AdaBoost. Its size never changes.

    `features` are the pairs of offsets to draw from. A feature is the first value less the second,
    or the first alone where the offsets are the same.
    """

    def __init__(self, features: Array, views: int, rng: np.random.Generator) -> None:
        self._pool, self._rng = features.astype(np.int32), rng
        self._features = self._draw(_ROUNDS, views, _LEARNERS)
        self._records = np.zeros((_ROUNDS, views, _LEARNERS, 4), np.float32)
        self._choices = np.zeros((_ROUNDS, views), _CHOICE)
        self._votes = np.zeros((_ROUNDS, views), np.float32)

    def margins(self, values: Array, places: Array) -> Array:
        """As [view, place]: the share of votes for, less the share against."""
        totals = np.zeros((self._votes.shape[1], len(places)), np.float32)
        kernels().add_votes(
            ffi.from_buffer(values), ffi.from_buffer(places.astype(np.int32)), len(places),
            *self._votes.shape, *map(ffi.from_buffer, (self._choices, self._votes, totals)),
        )  # fmt: skip
        return totals

    def update(self, batch: Batch) -> None:
        """Learn from a batch that holds both classes, and replace each selector's worst learner."""
        places = np.concatenate([batch.positives, batch.negatives]).astype(np.int32)
        (rounds, views), positives = self._votes.shape, len(batch.positives)
        assert views <= MOST_VIEWS and 0 < positives < len(places) <= MOST_BATCH
        # Only positives are shared out: every view must reject every negative.
        gates, shares = np.ones((2, views, len(places)), np.float32)
        if batch.gates is None:
            chances = np.exp(8 * self.margins(batch.values, batch.positives))
            shares[:, :positives] = chances / chances.sum(0)
        else:
            shares[:, :positives] = gates[:, :positives] = np.maximum(batch.gates, SHUT)
        floats = [ffi.from_buffer("float[]", each) for each in (batch.values, gates, shares)]
        starts = ffi.from_buffer("int32_t[]", places)
        kernels().select_stumps(
            ffi.new("sample_batch *", (floats[0], starts, len(places), positives, *floats[1:])),
            rounds, views, _LEARNERS, ffi.from_buffer(self._features),
            ffi.from_buffer(self._records), _FORGETTING, ffi.from_buffer(self._choices),
        )  # fmt: skip
        votes = np.log(self._choices["factor"])
        self._votes = votes / (abs(votes).sum(0) + np.float32(1e-9))
        worst = *np.ogrid[:rounds, :views], self._choices["worst"]
        self._features[worst], self._records[worst] = self._draw(rounds, views), 0

    def _draw(self, *shape: int) -> Array:
        return np.asarray(self._pool[self._rng.integers(len(self._pool), size=shape)])
