"""One target from frame to frame: look, judge whether it is there, and learn."""

import numpy as np

from stumpc.tasks.track.geometry import Pose
from stumpc.tasks.track.planes import Planes
from stumpc.tasks.track.search import Search
from stumpc.tasks.track.target import Sighting, Target

SMALLEST_SIDE = 4  # pixels
# A target fades over some frames when it turns, and at once when it leaves. So the confidence that
# it takes to keep it is a share of the latest.
_KEEP, _LEAST_KEEP = 0.4, 0.12
_RESUME = 0.15  # more, to take it up again nearby
_TRAIL = 0.1  # to go on looking where a doubtful match leads
_MOMENTUM = 0.5  # the share of its recent speed that the target is expected to keep
_EARLY, _LEARN_EVERY = 10, 4  # frames


class Pursuit:
    """`pose` is where the target was last seen. Nothing is learned while it is lost."""

    def __init__(self, target: Target, frame: Planes, pose: Pose) -> None:
        self.pose, self.view, self.confidence = pose, target.look(frame, pose).view, 1.0
        self._target, self._last_frame, self._trail, self._speed = target, frame, pose, np.zeros(2)
        self._frames = self._unlearned = 0
        self._bar = _LEAST_KEEP
        self._search: Search | None = None

    @property
    def lost(self) -> bool:
        return self._search is not None

    def advance(self, frame: Planes) -> None:
        expected = self._trail.at(*(self._trail[:2] + _MOMENTUM * self._speed).tolist())
        seen = self._target.look(frame, expected)
        self.confidence = seen.confidence
        if not self._search and seen.confidence >= self._bar:
            self._speed += (np.subtract(seen.pose[:2], self.pose[:2]) - self._speed) / 2
            self._accept(frame, seen)
            return
        self._speed[:] = 0
        self._search = search = self._search or Search(self._target, self._last_frame, self.pose)
        enough = self._bar + _RESUME
        if seen.confidence >= enough and search.is_look_alike(seen):
            self._trail, self.confidence = self.pose, 0.0
        elif seen.confidence >= _TRAIL:
            self._trail = seen.pose
        if found := seen if self.confidence >= enough else search.advance(frame):
            self._accept(frame, found)

    def _accept(self, frame: Planes, seen: Sighting) -> None:
        self._frames, self._unlearned = self._frames + 1, self._unlearned + 1
        # A doubtful match, as of a half-hidden target, says little about its size.
        trust = seen.confidence**2
        pose = self._target.reshaped(frame, seen.pose, trust, stretches=self._frames % 2 == 0)
        self.pose = self._trail = _sensible(pose, frame.size)
        self.view, self.confidence = seen.view, seen.confidence
        self._last_frame, self._search = frame, None
        self._bar = max(_KEEP * seen.confidence, _LEAST_KEEP)
        self._target.note(seen)
        if self._frames < _EARLY or self._unlearned == _LEARN_EVERY:
            self._target.learn(frame, self.pose, seen.rivals, self._unlearned)
            self._unlearned = 0


def _sensible(pose: Pose, size: tuple[int, int]) -> Pose:
    width, height = (min(max(side, SMALLEST_SIDE), 2 * max(size)) for side in pose[2:4])
    return pose._replace(width=width, height=height)
