"""What is known of one target's looks: where it matches in a region, its shape, and learning."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from stumpc.tasks.track.colours import Colours
from stumpc.tasks.track.filter import Filter
from stumpc.tasks.track.geometry import SIDE, Layout, Pose, centred, summit
from stumpc.tasks.track.judge import MOST_ANCHORS, Judge
from stumpc.tasks.track.planes import GAINS, Planes
from stumpc.tasks.track.shape import fitted
from stumpc.trainers.multi.mixture import Array

LEAST_INSIDE = 0.5  # of a box's area, in the frame
_COLOUR, _MARGIN = 0.3, 0.35  # the weights of colour and of the judge, beside the filter's response
_ROAMING = 1.0  # sides: the deviation of the prior on a move
_PEAKS = 5
_RATE, _COLOUR_RATE = 0.02, 0.02  # shares that one frame gets
_FIRST_WORTH = 15  # frames
_COPY_TURN = math.radians(8)
_FIRST_MATCH = 0.6  # of the first frame's response to itself, which no later frame reaches
_UNLIT = 0.4  # what a match keeps with none of its colours, since the light may have changed
_HABIT = 0.05  # the least share that one frame has in the usual scores


class Sighting(NamedTuple):
    """The best match in a region. `rivals` are the next best, in cells (down, right) from it."""

    pose: Pose
    scores: Array  # the filter's response, and the colours'
    confidence: float
    view: int
    rivals: Array


class Target:
    def __init__(
        self, frame: Planes, pose: Pose, examples: Iterable[tuple[Planes, Pose]], views: int,
        gated: bool, rng: np.random.Generator,
    ) -> None:  # fmt: skip
        self.layout = layout = Layout(pose)
        self._filter, self._colours, self._gains = Filter(layout), Colours(layout), GAINS
        # Each plane gets about the same say, whatever the scene.
        spread = self._region(frame, pose).std((1, 2))
        self._gains = GAINS * spread.mean() / (spread + 0.3 * spread.mean())
        down, across = (centred(count + 1) / (_ROAMING * SIDE) for count in layout.region)
        self._prior = np.exp(-(down[:, None] ** 2 + across**2) / 2).astype(np.float32)
        self._middle = np.array(layout.region) // 2
        self._frames = 0
        anchors = self._study([(frame, pose)], rng) + self._study(examples, rng)
        # With too few labelled frames, turned copies give each view something of its own.
        turns = np.linspace(-_COPY_TURN, _COPY_TURN, max(views, 2) * (len(anchors) < max(views, 2)))
        anchors += [self._region(frame, pose.changed(turn=turn)) for turn in turns]
        self._filter.settle()
        self._judge = Judge(layout, anchors, views, gated, rng)
        self._frames, self._noted, self._usual = _FIRST_WORTH, 3, np.ones(2)
        first = self.look(frame, pose)
        self._usual = np.maximum(first.scores * (_FIRST_MATCH, 1), 1e-3)

    def look(self, frame: Planes, around: Pose, anywhere: bool = False) -> Sighting:
        """The filter and the colours propose peaks, and the judge has a say among them."""
        region = self._region(frame, around)
        response, colour = self._filter.respond(region), self._colours.respond(frame, around)
        both = response + _COLOUR / (1 - _COLOUR) * colour
        prior = np.ones_like(both) if anywhere else self._prior
        places = _peaks(both * prior)
        margins, at = self._judge.margins(region, places), tuple(places.T)
        best = int(((both[at] + _MARGIN * np.maximum(margins.max(0), 0)) * prior[at]).argmax())
        row, column = places[best].tolist()
        down = row + summit(*both[row - 1 : row + 2, column].tolist())
        right = column + summit(*both[row, column - 1 : column + 2].tolist())
        pose = self.layout.moved(around, *(np.array([down, right]) - self._middle).tolist())
        view = int(margins[:, best].argmax())
        scores = np.array([response[row, column], colour[row, column]], float)
        confidence = self._confidence(scores, float(margins[view, best]))
        confidence *= pose.share_inside(frame.size) >= LEAST_INSIDE
        return Sighting(pose, scores, confidence, view, places - places[best])

    def reshaped(self, frame: Planes, pose: Pose, trust: float, stretches: bool) -> Pose:
        def score(poses: list[Pose]) -> list[float]:
            lattices, weights = list(map(self.layout.lattice, poses)), self._filter.weights.ravel()
            windows = frame.cut(lattices, self.layout.filter, self._gains)
            return list(map(float, windows.reshape(len(poses), -1) @ weights))

        return fitted(score, pose, trust, stretches)

    def note(self, seen: Sighting) -> None:
        """Count a sighting among the usual ones."""
        self._noted += 1
        self._usual += max(_HABIT, 1 / self._noted) * (seen.scores - self._usual)

    def learn(self, frame: Planes, pose: Pose, rivals: Array, frames: int) -> None:
        """The target as it is now stands for so many frames. At first, all count alike."""
        self._frames += frames
        region, share = self._region(frame, pose), frames * max(_RATE, 1 / self._frames)
        self._filter.learn(region, share)
        self._colours.learn(frame, pose, frames * _COLOUR_RATE)
        self._judge.learn(region, rivals + self._middle)

    def _confidence(self, scores: Array, margin: float) -> float:
        """The scores count as shares of what is usual for this target."""
        response, colour = np.minimum(scores / self._usual, 1).tolist()
        likeness = response * (_UNLIT + (1 - _UNLIT) * colour)
        return float(min(max(0.8 * likeness + 0.2 * margin, 0), 1))

    def _study(
        self, labelled: Iterable[tuple[Planes, Pose]], rng: np.random.Generator
    ) -> list[Array]:
        """Gives a fair draw of the regions, however many there are."""
        kept: list[Array] = []
        for count, (frame, pose) in enumerate(labelled):
            self._frames += 1
            self._filter.study(region := self._region(frame, pose))
            self._colours.learn(frame, pose, 1 / self._frames)
            if count < MOST_ANCHORS:
                kept.append(region)
            elif (slot := rng.integers(count + 1)) < MOST_ANCHORS:
                kept[slot] = region
        return kept

    def _region(self, frame: Planes, pose: Pose) -> Array:
        return np.asarray(
            frame.cut([self.layout.lattice(pose)], self.layout.region, self._gains)[0]
        )


def _peaks(scores: Array) -> Array:
    """The highest local maxima off the edge, as (row, column), best first."""
    across = np.maximum(np.maximum(scores[:, :-2], scores[:, 2:]), scores[:, 1:-1])
    around, inner = (
        np.maximum(np.maximum(across[:-2], across[2:]), across[1:-1]),
        scores[1:-1, 1:-1],
    )
    found = np.flatnonzero(inner >= np.minimum(around, inner.max()))
    best = found[np.argsort(-inner.ravel()[found], kind="stable")[:_PEAKS]]
    return np.asarray(np.transpose(np.divmod(best, inner.shape[1])) + 1)
