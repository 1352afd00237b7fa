"""The target's size, shape and angle, from the filter's scores a step either way in each."""

import math
from collections.abc import Callable

from stumpc.tasks.track.geometry import Pose, summit

_GROWTH, _STRETCH, _TURN = 0.04, 0.06, math.radians(10)  # the steps
_GROWTH_BELIEF, _STRETCH_BELIEF = 0.75, 0.25  # the shares of a measured change that are taken
_LEAST_TURN_GAIN = 0.012


def fitted(
    score: Callable[[list[Pose]], list[float]], pose: Pose, trust: float, stretches: bool
) -> Pose:
    """Fits the size, and the shape or else the angle. `trust`, up to 1, limits the first two."""
    stretch, turn = (_STRETCH, 0.0) if stretches else (0.0, _TURN)
    others = [pose.changed(0, sign * stretch, sign * turn) for sign in (-1, 1)]
    tried = [pose, pose.changed(-_GROWTH), pose.changed(_GROWTH), *others]
    same, smaller, larger, before, after = score(tried)
    growth = trust * _GROWTH_BELIEF * _GROWTH * summit(smaller, same, larger)
    steps = summit(before, same, after)
    # Most targets stay upright, and a swinging limb should not turn them.
    is_turned = max(before, after) > same * (1 + _LEAST_TURN_GAIN)
    return pose.changed(growth, trust * _STRETCH_BELIEF * stretch * steps, turn * steps * is_turned)
