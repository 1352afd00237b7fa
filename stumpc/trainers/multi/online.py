"""Online MCBQ: a classifier of patches that goes on learning from small batches."""

from functools import cache

import numpy as np

from stumpc.model import Less, Model, NoisyOr, Sum, Window, stump
from stumpc.trainers.multi import selectors
from stumpc.trainers.multi.clusters import k_means_start, shares_of
from stumpc.trainers.multi.likelihood import view_odds
from stumpc.trainers.multi.mixture import SHUT, Mixture
from stumpc.trainers.weak.catalogue import Catalogue
from stumpc.trainers.weak.kernels import Array

_ROUNDS = 50
_KEPT = 12  # learners in each selector
_TRIED = 60  # learners that each selector tries on the first batch
_DIMENSIONS = 8
_BLUR = 1.0
_FORGETTING = 0.05
_LEARNING_RATE = 0.6
_GATE_EVERY = 8  # batches
_GATE_RATE = 0.1
_SMALLEST = 12  # pixels in a feature; a smaller one mostly reads noise


class OnlineMCBQ:
    """Starts from one labelled batch of uint8 patches. Not `gated`, it is online MCBoost; with
    one view, online AdaBoost. Its size never changes.
    """

    def __init__(
        self, window: Window, patches: Array, positive: Array, views: int, gated: bool,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.window, self._rng, self._waiting = window, rng, list[Array]()
        self._catalogue, self._shapes, self._pool, self._pool_places = _features(window)
        self._members = rng.integers(len(self._pool), size=(_ROUNDS, views, _TRIED))
        self._facts = np.zeros((*self._members.shape, selectors.FACTS))
        planes, norm = self._integrate(patches)
        own = _points(patches[positive], norm[positive])
        start = np.ones((views, len(patches)))
        start[:, positive] = np.maximum(shares_of(k_means_start(own, views, rng), views), SHUT)
        self.mixture = None
        if gated and views > 1:
            self.mixture = Mixture(own, start[:, positive], _DIMENSIONS, _BLUR)
            start = self._gates(patches, norm, positive)
        errors = self._select(planes, norm, positive, start, self._gates(patches, norm, positive))
        best = np.argsort(errors)[..., :_KEPT]
        self._members = np.take_along_axis(self._members, best, 2)
        self._facts = np.take_along_axis(self._facts, best[..., None], 2)

    def margins(self, patches: Array) -> Array:
        """As [view, patch]: the share of votes for, less the share against. Flat patches get -1."""
        planes, norm = self._integrate(patches)
        margins = self._totals(planes, norm) / (abs(self._votes).sum(0)[:, None] + 1e-12)
        return np.where(norm, margins, -1.0)

    def update(self, patches: Array, positive: Array) -> None:
        """Learn from a batch that holds both classes, and replace each selector's worst learner."""
        planes, norm = self._integrate(patches)
        gates = self._gates(patches, norm, positive)
        odds = view_odds(self._totals(planes, norm), gates)
        chances = odds / (1 + odds)
        start = np.where(positive, chances / chances.sum(0), 1.0)
        worst = self._select(planes, norm, positive, start, gates).argmax(2)
        t, k = np.indices(worst.shape)
        self._members[t, k, worst] = self._rng.integers(len(self._pool), size=worst.shape)
        self._facts[t, k, worst] = 0
        if self.mixture:
            self._feed(self.mixture, _points(patches[positive], norm[positive]), start[:, positive])

    def model(self, margin: float = 0.0) -> Model:
        """A copy to compile, in which each view's score is counted from this margin."""
        views = []
        for members, thresholds, votes in zip(
            self._chosen.T, self._thresholds.T.tolist(), self._votes.T.tolist(), strict=True
        ):
            features = map(self._catalogue.feature, self._pool[members])
            tests = zip(map(Less, features, thresholds), votes, strict=True)
            terms = tuple(stump(test, -vote, vote) for test, vote in tests)
            views.append(Sum(terms, margin * sum(map(abs, votes))))
        return Model(self.window, NoisyOr(tuple(views)), name="online")

    def _select(
        self, planes: Array, norm: Array, positive: Array, start: Array, gates: Array
    ) -> Array:
        errors, self._thresholds, self._votes = selectors.select(
            planes, norm, self._shapes, positive, start, gates,
            self._pool_places[self._members], self._facts, _FORGETTING, _LEARNING_RATE,
        )  # fmt: skip
        self._chosen = np.take_along_axis(self._members, errors.argmin(2)[..., None], 2)[..., 0]
        self._places = self._pool_places[self._chosen]
        return errors

    def _totals(self, planes: Array, norm: Array) -> Array:
        return selectors.add_votes(
            planes, norm, self._shapes, self._places, self._thresholds, self._votes
        )

    def _integrate(self, patches: Array) -> tuple[Array, Array]:
        return selectors.integrate(np.ascontiguousarray(patches), self.window.min_deviation or 0.0)

    def _gates(self, patches: Array, norm: Array, positive: Array) -> Array:
        """Only positives are gated: every view must reject every negative."""
        gates = np.ones((self._members.shape[1], len(patches)))
        if self.mixture:
            points = _points(patches[positive], norm[positive])
            gates[:, positive] = self.mixture.gates(self.mixture.project(points))
        return gates

    def _feed(self, mixture: Mixture, points: Array, shares: Array) -> None:
        """An eigenspace is dear to update, so it takes a few points of several batches at once."""
        drawn = [0, int(self._rng.integers(len(points)))]
        self._waiting.append(np.hstack([points[drawn], shares.T[drawn]]))
        if len(self._waiting) == _GATE_EVERY:
            points, shares = np.hsplit(np.vstack(self._waiting), [points.shape[1]])
            mixture.update(points, shares.T, _GATE_RATE)
            self._waiting.clear()


@cache
def _features(window: Window) -> tuple[Catalogue, Array, Array, Array]:
    """The catalogue and its shapes' rectangles; the numbers and places of the features to use."""
    catalogue = Catalogue(window, "haar")
    shapes = np.array([[*shape.rects, (0,) * 5][:3] for shape in catalogue.shapes])
    places = catalogue.places(np.arange(len(catalogue)))
    shape, _, across, down = places.T
    areas = shapes[shape, 0, 2] * across * shapes[shape, 0, 3] * (down // (window.width + 1))
    numbers = np.flatnonzero(areas >= _SMALLEST)
    return catalogue, shapes, numbers, places[numbers]


def _points(patches: Array, norm: Array) -> Array:
    pixels = patches.reshape(len(patches), -1)
    return np.asarray((pixels - pixels.mean(1, keepdims=True)) * norm[:, None])
