"""Where a crop lies on its object, for the two kinds of crop.

A pose is a row of the centre and two more numbers. For stretched crops, they are the box's width
and height. For turned ones they are a complex number: its size is the root of the box's area, and
its angle the object's.
"""

from dataclasses import dataclass

import numpy as np

from stumpc.data.overlap import overlaps
from stumpc.trainers.augment.scenes import Objects
from stumpc.trainers.boosting.weak.kernels import Array

_TURN_ERROR = 1.8  # in radians, for each share of its size that a centre is off
_WRONG_ANGLE = 1.3  # radians, at which a crop is no longer its object's at all


@dataclass(frozen=True)
class Stretched:
    def of(self, objects: Objects) -> Array:
        return np.hstack([objects.centres, objects.boxes[:, 2:]])

    def boxes(self, poses: Array) -> Array:
        return np.hstack([poses[:, :2] - poses[:, 2:] / 2, poses[:, 2:]])

    def overlaps(self, poses: Array, targets: Array) -> Array:
        return overlaps(self.boxes(poses), self.boxes(targets))

    def jittered(self, poses: Array, errors: Array) -> Array:
        """`errors` (N, 4) are in shares of the size."""
        sides = poses[:, 2:]
        return np.hstack([poses[:, :2] + sides * errors[:, :2], sides * np.exp(2 * errors[:, 2:])])

    def seen_from(self, poses: Array, points: Array) -> Array:
        """Points (N, K, 2) from each pose's centre, along its axes and in its size."""
        return np.asarray((points - poses[:, None, :2]) / poses[:, None, 2:])

    def growth(self, poses: Array, targets: Array) -> Array:
        """The last two numbers of a box regression."""
        return np.asarray(targets[:, 2:] / poses[:, 2:] - 1)

    def sides(self, poses: Array, objects: Objects) -> Array:
        return np.asarray(objects.boxes[:, 2:] / poses[:, 2:])


@dataclass(frozen=True)
class Turned(Stretched):
    def of(self, objects: Objects) -> Array:
        steps = np.sqrt(objects.sides.prod(1)) * np.exp(1j * objects.angles)
        return np.hstack([objects.centres, _pairs(steps)])

    def boxes(self, poses: Array) -> Array:
        sizes = abs(_steps(poses))[:, None]
        return np.hstack([poses[:, :2] - sizes / 2, sizes, sizes])

    def overlaps(self, poses: Array, targets: Array) -> Array:
        angles = np.angle(_steps(poses)[:, None] / _steps(targets))
        return np.asarray(
            super().overlaps(poses, targets) * (1 - abs(angles) / _WRONG_ANGLE).clip(0)
        )

    def jittered(self, poses: Array, errors: Array) -> Array:
        steps = _steps(poses)
        moved = steps * np.exp(1.4 * errors[:, 2] + 1j * _TURN_ERROR * errors[:, 3])
        return np.hstack([poses[:, :2] + abs(steps)[:, None] * errors[:, :2], _pairs(moved)])

    def seen_from(self, poses: Array, points: Array) -> Array:
        return _pairs((points - poses[:, None, :2]) @ (1, 1j) / _steps(poses)[:, None])

    def growth(self, poses: Array, targets: Array) -> Array:
        return _pairs(_steps(targets) / _steps(poses) - 1)

    def sides(self, poses: Array, objects: Objects) -> Array:
        return np.asarray(objects.sides / abs(_steps(poses))[:, None])

    def overturned(self, poses: Array, rng: np.random.Generator) -> Array:
        """On their sides, or upside down."""
        turns = np.exp(1j * np.radians(rng.uniform(80, 280, len(poses))))
        return np.hstack([poses[:, :2], _pairs(_steps(poses) * turns)])


def _steps(poses: Array) -> Array:
    return np.asarray(poses[:, 2] + 1j * poses[:, 3])


def _pairs(numbers: Array) -> Array:
    return np.stack([numbers.real, numbers.imag], -1)
