"""What the tracker remembers of its target, and the batches that it learns from."""

from collections.abc import Iterable

import numpy as np

from stumpc.formats.images import Pixels
from stumpc.tasks.track.windows import RIM, Neighbourhood, Place
from stumpc.trainers.weak.kernels import Array

NEAR = 3.0  # window pixels; a window that is this far off is a negative
REACH = 18  # window pixels, which hold every window that is cut around a place
_FAR = 12.0
_WRONG_SIZES = (1.25, 0.8)
_TURN = 14.0  # degrees each way, of the copies of a labelled box
_FEWEST_ANCHORS, _MOST_ANCHORS = 24, 240
_RECENT, _PAST, _PAST_NEGATIVES = 8, 60, 200
_PAST_EVERY = 3  # frames
# How many windows a batch takes from each source.
_NOW, _ANCHORS_DRAWN, _RECENT_DRAWN, _PAST_DRAWN = 4, 6, 4, 8
_NEGATIVES_CUT, _NEGATIVES_DRAWN = 24, 12


class Memory:
    """A fixed number of windows. The anchors come from the labelled frames and are never replaced,
    which limits drift; the others are the latest frames' and a random draw of earlier ones."""

    def __init__(self, labelled: Iterable[tuple[Pixels, Place]], rng: np.random.Generator) -> None:
        self._rng, self._lessons = rng, 0
        copies, negatives = zip(*(self._study(*one) for one in labelled), strict=True)
        each = max(_FEWEST_ANCHORS // len(copies), 4)
        anchors = rng.permutation(np.concatenate([own[:each] for own in copies]))[:_MOST_ANCHORS]
        others = rng.permutation(np.concatenate(negatives))[: 8 * len(anchors)]
        self.first_batch = _batch(anchors, others)
        self._anchors = len(anchors)
        self._positives = np.concatenate([anchors, self._draw(anchors, _RECENT + _PAST)])
        self._edges = _edges(self._positives)
        self._negatives = self._draw(others, _PAST_NEGATIVES)

    def likeness(self, window: Pixels) -> float:
        """The best correlation of this window's edges with those of a remembered one."""
        return float((self._edges @ _edges(window[None])[0]).max())

    def lesson(self, around: Neighbourhood, place: Place, rivals: Pixels) -> tuple[Pixels, Array]:
        """Remember the target at this place. Gives a batch of windows, and their labels."""
        rng, recent, past = self._rng, self._anchors, self._anchors + _RECENT
        target, negatives = self._cut(around, place, _NEGATIVES_CUT)
        negatives = np.concatenate([negatives, rivals])
        self._lessons += 1
        slots = [recent + self._lessons % _RECENT]
        if self._lessons % _PAST_EVERY == 0:
            slots.append(past + int(rng.integers(_PAST)))
        self._positives[slots], self._edges[slots] = target, _edges(target[None])
        self._negatives[rng.integers(_PAST_NEGATIVES, size=2)] = self._draw(negatives, 2)
        drawn = np.concatenate([
            slots[:1] * _NOW,
            rng.integers(0, recent, _ANCHORS_DRAWN),
            rng.integers(recent, past, _RECENT_DRAWN),
            rng.integers(past, past + _PAST, _PAST_DRAWN),
        ])  # fmt: skip
        earlier = self._draw(self._negatives, _NEGATIVES_DRAWN)
        return _batch(self._positives[drawn], np.concatenate([negatives, earlier]))

    def _study(self, frame: Pixels, place: Place) -> tuple[Pixels, Pixels]:
        """Varied copies of a labelled box, and negatives from around it."""
        around, uniform = Neighbourhood(frame, place, REACH), self._rng.uniform
        copies = [
            around.turned(place.moved(right, down).scaled(1 + zoom), turn)
            for right, down, zoom, turn in uniform(-1, 1, (_FEWEST_ANCHORS, 4))
            * (0.7, 0.7, 0.03, _TURN)
        ]
        cuts = [self._cut(around, place, 40) for _ in range(4)]
        copies[0] = cuts[0][0]
        return np.array(copies), np.concatenate([negatives for _, negatives in cuts])

    def _cut(self, around: Neighbourhood, place: Place, count: int) -> tuple[Pixels, Pixels]:
        """The window at a place, and windows that are beside it or of the wrong size."""
        angles, steps = self._rng.random((2, count))
        spots = np.append(0, NEAR * (_FAR / NEAR) ** steps * np.exp(2j * np.pi * angles))
        beside = around.windows(place, np.rint(spots.view(float).reshape(-1, 2)).astype(int))
        resized = (
            around.windows(place.scaled(factor), self._rng.integers(-1, 2, (3, 2)))
            for factor in _WRONG_SIZES
        )
        return beside[0], np.concatenate([beside[1:], *resized])

    def _draw(self, windows: Pixels, count: int) -> Pixels:
        return windows[self._rng.integers(len(windows), size=count)]


def _batch(positives: Pixels, negatives: Pixels) -> tuple[Pixels, Array]:
    windows = np.concatenate([positives, negatives])
    return windows, np.arange(len(windows)) < len(positives)


def _edges(windows: Pixels) -> Array:
    """Unit vectors of the gradients in the box. A square root keeps one edge from ruling."""
    pixels = windows[:, RIM:-RIM, RIM:-RIM].astype(np.float32)
    down, across = pixels[:, 2:] - pixels[:, :-2], pixels[:, :, 2:] - pixels[:, :, :-2]
    slopes = np.hstack([down.reshape(len(pixels), -1), across.reshape(len(pixels), -1)])
    edges = np.copysign(np.sqrt(abs(slopes)), slopes)
    edges -= edges.mean(1, keepdims=True)
    return np.asarray(edges / np.sqrt(np.square(edges).sum(1, keepdims=True) + 1e-6))
