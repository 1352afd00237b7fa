"""Looks for a lost target: a few regions a frame, further out as time passes."""

import numpy as np

from stumpc.tasks.track.geometry import SIDE, Pose
from stumpc.tasks.track.planes import Planes
from stumpc.tasks.track.target import Sighting, Target

_STRIDE = 1.7  # sides between regions, whose middles then cover the frame
_REGIONS = 5  # a frame
_SPEED, _FURTHEST = 0.75, 40  # sides a frame that a lost target may cover, and sides in all
_GROWTHS = (0.0, 0.2, -0.2)  # one for each sweep, in turn; and every other sweep is upright
_LEAD, _FIND = 0.28, 0.55  # the confidence that earns a closer look, and that ends the search
_SAME = 0.7  # sides within which two sightings are of one thing
_ALIKE = 0.65  # of a match's confidence, which an earlier one needs to be the same thing
_MOST_LOOK_ALIKES = 32


class Search:
    """Starts from the last frame that showed the target, and its pose there."""

    def __init__(self, target: Target, frame: Planes, pose: Pose) -> None:
        self._target, self._last_frame, self._last = target, frame, pose
        self._frames = self._next = self._sweeps = 0
        self._look_alikes: list[Sighting] = []
        line = np.arange(-(most := round(_FURTHEST / _STRIDE)), most + 1)
        steps = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
        stride = _STRIDE * SIDE * np.divide(pose[2:4], target.layout.target[::-1])
        centres, half = pose[:2] + steps * stride, np.divide(frame.size, 2)
        inside = (abs(centres - half) < half + stride / 4).all(1)
        sides = _STRIDE * np.hypot(*steps[inside].T)
        order = np.argsort(sides, kind="stable")
        self._centres, self._sides = centres[inside][order], sides[order]

    def advance(self, frame: Planes) -> Sighting | None:
        leads = [self._target.look(frame, pose, anywhere=True) for pose in self._next_regions()]
        for lead in sorted(leads, key=_confidence, reverse=True):
            if lead.confidence >= _LEAD and not self.is_look_alike(lead):
                pose = lead.pose
                for _ in range(3):
                    pose = self._target.reshaped(frame, pose, trust=1, stretches=False)
                seen = self._target.look(frame, pose)
                return seen if seen.confidence >= _FIND and not self.is_look_alike(seen) else None
        return None

    def is_look_alike(self, seen: Sighting) -> bool:
        """Was it there already, while the target was elsewhere? If so, keep an eye on it."""
        known = self._look_alikes
        if seen.pose.sides_from(self._last) < _SAME:
            return False
        for index, other in enumerate(known):
            if seen.pose.sides_from(other.pose) < _SAME and _could_be(other, seen):
                known[index] = other._replace(pose=seen.pose)
                return True
        then = self._target.look(self._last_frame, seen.pose)
        if _could_be(then, seen) and then.pose.sides_from(self._last) >= _SAME:
            self._look_alikes = [
                max(seen, then._replace(pose=seen.pose), key=_confidence),
                *known[: _MOST_LOOK_ALIKES - 1],
            ]
            return True
        return False

    def _next_regions(self) -> list[Pose]:
        self._frames += 1
        reachable = int(np.searchsorted(self._sides, 1 + _SPEED * self._frames, "right"))
        first, self._next = self._next, min(self._next + _REGIONS, reachable)
        turn = -self._last.angle * (self._sweeps % 2 == 0)
        sized = self._last.changed(_GROWTHS[self._sweeps % len(_GROWTHS)], 0, turn)
        regions = [sized.at(*centre) for centre in self._centres[first : self._next].tolist()]
        if self._next == reachable:
            self._next, self._sweeps = 0, self._sweeps + 1
        return regions


def _could_be(earlier: Sighting, now: Sighting) -> bool:
    return earlier.confidence >= _ALIKE * now.confidence


def _confidence(seen: Sighting) -> float:
    return seen.confidence
