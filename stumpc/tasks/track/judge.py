"""Online MCBQ on the tracker's planes, which tells the target from the filter's other peaks."""

from collections.abc import Sequence

import numpy as np

from stumpc.tasks.track.geometry import SIDE, Layout
from stumpc.tasks.track.planes import PLANES
from stumpc.trainers.multi.mixture import Array, Mixture
from stumpc.trainers.multi.online import Batch, OnlineMCBQ

MOST_ANCHORS = 32
_FEATURES, _PAIRS = 4000, 0.5
_RECENT, _PAST = 4, 12
_FIRST_BATCHES = 12
_APART = 0.22 * SIDE  # cells; a window that is this far off is a negative
# How many windows a batch takes. Some positives are of the latest frame, and some of the anchors.
_POSITIVES, _NOW, _ANCHORED = 16, 4, 4
_RIVALS, _BESIDE, _ANYWHERE = 12, 8, 12
_GATE_POINTS, _DIMENSIONS, _BLUR = 256, 6, 1.0
_GATE_EVERY, _GATE_RATE = 8, 0.1


class Judge:
    """It keeps a fixed number of regions, each centred on the target. The anchors come from the
    labelled frames and are never replaced, which limits drift; the others are the latest and a
    random draw of earlier ones. A place is a corner of a region's cells, as (row, column).
    """

    def __init__(
        self, layout: Layout, anchors: Sequence[Array], views: int, gated: bool,
        rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self._rng, self._anchors, self._lessons = rng, len(anchors), 0
        self._columns = columns = layout.region[1]
        self._middle = np.array(layout.region) // 2
        reach = self._middle - np.ceil(np.divide(layout.target, 2)).astype(int) - 2
        self._bounds = self._middle - reach, self._middle + reach
        moves = np.indices(2 * reach + 1).reshape(2, -1).T - reach
        places, apart = self._flat(self._middle + moves), np.hypot(*moves.T)
        self._anywhere = places[apart > _APART]
        self._beside = places[(apart > _APART) & (apart < 0.6 * SIDE)]
        self._on = self._flat(self._middle) + np.array([0, 0, 0, 0, 1, -1, columns, -columns])
        slots = np.arange(len(anchors) + _RECENT + _PAST) % len(anchors)
        self._regions = np.array([self._pooled(each) for each in anchors])[slots]
        features = _features(layout, rng)
        self._learner = OnlineMCBQ(features, views, rng)
        self._seen = self._on[0] + features[:_GATE_POINTS, 0]
        points = self._regions[:, self._seen].astype(float)
        self._gates = _clusters(points[: len(anchors)], views)[:, slots]
        self._mixture: Mixture | None = None
        self._waiting: list[Array] = []
        if gated and views > 1:
            self._mixture = Mixture(points, self._gates, _DIMENSIONS, _BLUR)
        for batch in range(_FIRST_BATCHES):
            slot, tried = batch % len(anchors), self._anywhere[batch % 3 :: 3]
            hardest = np.argsort(-self._learner.margins(self._regions[slot], tried).max(0))
            self._teach(slot, tried[hardest[:_RIVALS]], gated=True)

    def margins(self, region: Array, places: Array) -> Array:
        """As [view, place]. A place too near the region's edge is judged further in."""
        return self._learner.margins(self._pooled(region), self._flat(self._within(places)))

    def learn(self, region: Array, rivals: Array) -> None:
        """From a region with the target in its middle, and the places of look-alikes in it."""
        self._lessons += 1
        slots = [self._anchors + self._lessons % _RECENT]
        if self._lessons % 2:
            slots.append(self._anchors + _RECENT + int(self._rng.integers(_PAST)))
        self._regions[slots] = self._pooled(region)
        if self._mixture:
            self._gates[:, slots] = self._gate(self._mixture, self._regions[slots[0], self._seen])
        rivals = self._within(rivals)
        rivals = self._flat(rivals[np.hypot(*(rivals - self._middle).T) > _APART])
        self._teach(slots[0], rivals if len(rivals) else self._beside, self._mixture is not None)

    def _teach(self, slot: int, rivals: Array, gated: bool) -> None:
        count, size = self._regions.shape
        draws = iter(self._rng.integers(1 << 30, size=(6, _POSITIVES)))

        def some(choices: Array, number: int) -> Array:
            return np.asarray(choices[next(draws)[:number] % len(choices)])

        slots = some(np.arange(count), _POSITIVES)
        slots[:_NOW] = slot
        slots[-_ANCHORED:] %= self._anchors
        negatives = np.concatenate([
            slot * size + some(rivals, _RIVALS),
            slot * size + some(self._beside, _BESIDE),
            some(np.arange(count), _ANYWHERE) * size + some(self._anywhere, _ANYWHERE),
        ])  # fmt: skip
        positives = slots * size + some(self._on, len(slots))
        gates = self._gates[:, slots] if gated else None
        self._learner.update(Batch(self._regions, positives, negatives, gates))

    def _gate(self, mixture: Mixture, point: Array) -> Array:
        """An eigenspace is dear to update, so it takes several points at once."""
        self._waiting.append(point)
        if len(self._waiting) == _GATE_EVERY:
            points, self._waiting = np.array(self._waiting), []
            mixture.update(points, mixture.gates(mixture.project(points)), _GATE_RATE)
        return mixture.gates(mixture.project(point[None]))

    def _within(self, places: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(places, self._bounds[0]), self._bounds[1]))

    def _flat(self, places: Array) -> Array:
        """The offset of the block of cells around each place."""
        return np.asarray((places[..., 0] - 1) * self._columns + places[..., 1] - 1)

    def _pooled(self, region: Array) -> Array:
        """Flat sums of 2x2 cells, which forgive a small misplacement."""
        cells, columns = region.ravel(), self._columns
        pairs = cells[:-1] + cells[1:]
        return np.asarray(pairs[:-columns] + pairs[columns:])


def _features(layout: Layout, rng: np.random.Generator) -> Array:
    """Blocks within the target's ellipse: alone, or less another of the same plane."""
    (rows, columns), (height, width) = layout.region, layout.target
    radii, turns = rng.random((2, _FEATURES, 2))
    spots = 0.45 * np.sqrt(radii) * np.exp(2j * np.pi * turns)
    offsets = np.rint(spots.imag * height) * columns + np.rint(spots.real * width)
    offsets[:, 1] = np.where(rng.random(_FEATURES) < _PAIRS, offsets[:, 1], offsets[:, 0])
    return np.asarray(offsets + rng.integers(PLANES, size=(_FEATURES, 1)) * rows * columns, int)


def _clusters(points: Array, count: int) -> Array:
    """As [cluster, point]: 1 for the nearest of some points that lie far from each other."""
    distances = np.square(points[:, None] - points).sum(2)
    centres = [int(distances[0].argmax())]
    while len(centres) < count:
        centres.append(int(distances[centres].min(0).argmax()))
    return np.eye(count)[:, distances[centres].argmin(0)]
