"""Finds the test that best parts weighted positives from weighted negatives.

Rating every feature on every sample is too slow, so the search is a funnel:

    many features, rated on a few samples that are drawn by weight
      -> the best eighth, on four times the samples -> and again
      -> the leaders climb to better neighbours
      -> the finalists, on all samples -> the winner's exact threshold or set

A problem that is small enough skips the funnel, and every feature is a finalist.
"""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from stumpc.model import Feature, InSet, Lbp, Less, Test
from stumpc.model.samples import Samples
from stumpc.runtime.threads import share
from stumpc.trainers.boosting.weak import kernels
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.boosting.weak.pools import Pool, Rater
from stumpc.trainers.boosting.weak.trees import Partition, grow

_FIRST_PASS = 1_000_000  # feature values computed in the funnel's first pass, at effort 1
_WIDEST_DRAW = 3840  # samples
_FINALISTS = 24
_CLIMBERS = 6
_CLIMBS = 5


@dataclass
class Search:
    """`effort` widens the funnel. `among` narrows the pool to the features of those numbers.

    The number of `threads` never changes the result.
    """

    pool: Pool
    positive: Array
    rng: np.random.Generator
    effort: float = 1.0
    among: Array | None = None
    threads: int = 1
    _runners_up: Array = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def samples(self) -> Samples:
        return self.pool.samples

    def grow(self, weights: Array, criterion: int, depth: int) -> Partition:
        best_test = partial(self.best_test, criterion=criterion)
        return grow(self, weights, depth, best_test)

    def best_test(self, weights: Array, criterion: int) -> Test | None:
        """None if no feature parts the samples that have weight."""
        weights = weights / weights.sum()
        numbers = self._entrants()
        if len(numbers) * len(weights) > 2 * _FIRST_PASS * self.effort:
            numbers = self._prune(numbers, weights, criterion)
        gains = self._rate(self.pool.rater(None, self.positive, weights, criterion), numbers)
        for number in _leaders(numbers, gains, _FINALISTS):
            if test := self._exact_test(self.pool.feature(int(number)), weights, criterion):
                return test
        return None

    def _entrants(self) -> Array:
        room = max(int(_FIRST_PASS * self.effort / self.pool.fewest_samples), 1)
        count = len(self.pool) if self.among is None else len(self.among)
        drawn = (
            np.arange(count) if count <= room else _distinct(self.rng.integers(count, size=room))
        )
        return drawn if self.among is None else self.among[drawn]

    def _prune(self, numbers: Array, weights: Array, criterion: int) -> Array:
        draws = self.pool.fewest_samples
        while draws < _WIDEST_DRAW:
            gains = self._rate(self._trimmed_rater(weights, draws, criterion), numbers)
            numbers = _leaders(numbers, gains, max(len(numbers) // 8, 2 * _FINALISTS))
            # What did well for the last weights often does well for these.
            numbers = _distinct(np.append(numbers, self._runners_up))
            draws *= 4
        rater = self._trimmed_rater(weights, int(draws * max(self.effort, 1)), criterion)
        gains = self._rate(rater, numbers)
        self._runners_up = _leaders(numbers, gains, 2 * _FINALISTS)
        return _leaders(*self._climb(rater, numbers, gains), _FINALISTS)

    def _climb(self, rater: Rater, numbers: Array, gains: Array) -> tuple[Array, Array]:
        for _ in range(_CLIMBS):
            near = self.pool.neighbours(_leaders(numbers, gains, _CLIMBERS))
            near = near[~np.isin(near, numbers, assume_unique=True, kind="sort")]
            if self.among is not None:
                near = near[np.isin(near, self.among)]
            if not len(near):
                break
            numbers, gains = np.append(numbers, near), np.append(gains, self._rate(rater, near))
        return numbers, gains

    def _trimmed_rater(self, weights: Array, draws: int, criterion: int) -> Rater:
        """Trim without bias: keep every heavy sample, and a share of the light, made heavier."""
        ticks = (np.cumsum(weights) * draws + self.rng.random()).astype(np.int64)
        chosen = np.flatnonzero(np.diff(ticks, prepend=0))
        if 3 * len(chosen) > 2 * len(weights):
            return self.pool.rater(None, self.positive, weights, criterion)
        raised = np.maximum(weights[chosen], 1 / draws)
        return self.pool.rater(chosen, self.positive[chosen], raised, criterion)

    def _rate(self, rater: Rater, numbers: Array) -> Array:
        if self.threads == 1 or len(numbers) < _FINALISTS:
            return rater(numbers)
        parts = np.array_split(numbers, self.threads)
        gains, turns = parts.copy(), iter(range(self.threads))

        def work() -> None:
            for turn in turns:
                gains[turn] = rater(parts[turn])

        share(work, self.threads)
        return np.concatenate(gains)

    def _exact_test(self, feature: Feature, weights: Array, criterion: int) -> Test | None:
        weighed = np.flatnonzero(weights)
        values = self.pool.samples.value(feature)[weighed]
        yes = weights[weighed] * self.positive[weighed]
        no = weights[weighed] - yes
        if isinstance(feature, Lbp):
            no, yes = np.bincount(values, no, 256), np.bincount(values, yes, 256)
            # A code that no sample has sorts with the negatives, which are the more varied.
            values = yes / np.maximum(yes + no, 1e-300)
        order = np.argsort(values)
        ranked, gains = values[order], np.empty(len(order) - 1)
        kernels.cut_gains(np.cumsum(no[order]), np.cumsum(yes[order]), criterion, gains)
        cuts = np.flatnonzero(ranked[1:] > ranked[:-1])
        if not len(cuts):
            return None
        cut = _leaders(cuts, gains[cuts], 1)[0]
        if isinstance(feature, Lbp):
            return InSet(feature, frozenset(order[: cut + 1].tolist()))
        low, high = ranked[cut : cut + 2]
        middle = low / 2 + high / 2
        return Less(feature, float(middle if middle > low else high))


def _distinct(numbers: Array) -> Array:
    ordered = np.sort(numbers)
    return ordered[np.diff(ordered, prepend=-1) > 0]


def _leaders(numbers: Array, gains: Array, count: int) -> Array:
    """The best, best first. Gains that differ only by rounding tie, and the earlier wins."""
    gains = gains.round(10)
    if count == 1:
        return numbers[[gains.argmax()]]
    bar = np.partition(gains, -count)[-count] if count < len(gains) else -np.inf
    best = np.flatnonzero(gains >= bar)
    return numbers[best[np.argsort(-gains[best], kind="stable")[:count]]]
