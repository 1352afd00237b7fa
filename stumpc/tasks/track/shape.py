"""The target's size, shape and angle, from the filter's scores a step either way in each."""

import math

import numpy as np

from stumpc.tasks.track.filter import ANCHOR
from stumpc.tasks.track.geometry import Layout, Pose, summit
from stumpc.tasks.track.planes import Planes
from stumpc.trainers.multi.mixture import Array

_GROWTH, _STRETCH, _TURN = 0.04, 0.06, math.radians(10)  # the steps
_GROWTH_BELIEF, _STRETCH_BELIEF = 0.75, 0.25  # the shares of a measured change that are taken
_LEAST_TURN_GAIN = 0.03
# Rows of the changes that are tried: none, and then pairs.
_STRETCHING, _TURNING, _ALL = [0, 1, 2, 3, 4], [0, 1, 2, 5, 6], list(range(7))


class Shape:
    """A filter need not score highest at the very size that it learned, so a box would creep.
    The same steps are taken on what it learns from, and their lean is taken off the scores.
    """

    def __init__(self, layout: Layout, gains: Array) -> None:
        self._layout, self._gains = layout, gains
        steps = np.diag([_GROWTH, _STRETCH, _TURN])
        self._changes = [[0, 0, 0], *((sign * step).tolist() for step in steps for sign in (-1, 1))]
        self._labelled = self._learned = np.zeros(1, np.float32)

    def study(self, frame: Planes, pose: Pose, share: float) -> None:
        self._labelled = self._learned = self._blend(self._labelled, frame, pose, share)

    def learn(self, frame: Planes, pose: Pose, share: float) -> None:
        self._learned = self._blend(self._learned, frame, pose, share)

    def fitted(self, frame: Planes, pose: Pose, weights: Array, stretches: bool) -> Pose:
        """Size is always fitted; shape and angle take turns."""
        rows, weights = _STRETCHING if stretches else _TURNING, weights.ravel()
        scores = self._windows(frame, pose, rows) @ weights
        known = (ANCHOR * (self._labelled @ weights) + (1 - ANCHOR) * (self._learned @ weights))[
            rows
        ]
        leans = (known[2::2] - known[1::2]) / 2 * scores[0] / max(known[0], 1e-6)
        scores[1::2] += leans
        scores[2::2] -= leans
        same, smaller, larger, before, after = scores.tolist()
        growth = _GROWTH_BELIEF * _GROWTH * summit(smaller, same, larger)
        steps = summit(before, same, after)
        if stretches:
            return pose.changed(growth, _STRETCH_BELIEF * _STRETCH * steps)
        # Most targets stay upright, and a swinging limb should not turn them.
        is_turned = max(before, after) > same * (1 + _LEAST_TURN_GAIN)
        return pose.changed(growth, 0, _TURN * steps * is_turned)

    def _blend(self, windows: Array, frame: Planes, pose: Pose, share: float) -> Array:
        return np.asarray(windows + share * (self._windows(frame, pose, _ALL) - windows))

    def _windows(self, frame: Planes, pose: Pose, rows: list[int]) -> Array:
        lattices = [self._layout.lattice(pose.changed(*self._changes[row])) for row in rows]
        return frame.cut(lattices, self._layout.filter, self._gains).reshape(len(rows), -1)
