"""Where a target is, and the cells that it is seen in."""

import math
from typing import NamedTuple, Self

import numpy as np

from stumpc.trainers.multi.mixture import Array

Box = tuple[float, float, float, float]
Lattice = tuple[float, ...]  # a centre in the frame, and the steps to the next column and row

SIDE = 12.0  # cells, of a square with the target's area
_LONGEST = 5.0  # times its shorter side; a thinner target gets oblong cells
_RIM = 0.25  # sides, by which the filter is wider than the target
_REACH = 2.7  # sides, by which the region is


class Pose(NamedTuple):
    """A box by its centre, turned clockwise by so many radians."""

    x: float
    y: float
    width: float
    height: float
    angle: float = 0.0

    @classmethod
    def of(cls, box: Box) -> Self:
        left, top, width, height = box
        return cls(left + width / 2, top + height / 2, width, height)

    @property
    def box(self) -> Box:
        """The upright bounds of the ellipse that fills it."""
        cos, sin = math.cos(self.angle), math.sin(self.angle)
        width = math.hypot(self.width * cos, self.height * sin)
        height = math.hypot(self.width * sin, self.height * cos)
        return self.x - width / 2, self.y - height / 2, width, height

    def at(self, x: float, y: float) -> "Pose":
        return Pose(x, y, *self[2:])

    def changed(self, growth: float = 0.0, stretch: float = 0.0, turn: float = 0.0) -> "Pose":
        """Growth and stretch are logarithms. A stretch widens the box and keeps its area."""
        wider, higher = math.exp(growth + stretch), math.exp(growth - stretch)
        return Pose(self.x, self.y, self.width * wider, self.height * higher, self.angle + turn)

    def sides_from(self, other: "Pose") -> float:
        """The distance between centres, counted in the other's width and height."""
        return math.hypot((self.x - other.x) / other.width, (self.y - other.y) / other.height)

    def share_inside(self, size: tuple[int, int]) -> float:
        left, top, width, height = self.box
        across = min(left + width, size[0]) - max(left, 0)
        down = min(top + height, size[1]) - max(top, 0)
        return max(across, 0) / width * max(down, 0) / height


class Layout:
    """Sizes in cells, as (rows, columns): the target's, the filter's, and the searched region's.

    They follow the first box and then stay, so cells grow, stretch and turn with the target.
    """

    def __init__(self, first: Pose) -> None:
        stretch = math.sqrt(min(max(first.width / first.height, 1 / _LONGEST), _LONGEST))
        self.target = rows, columns = SIDE / stretch, SIDE * stretch
        self.filter = round(rows + _RIM * SIDE), round(columns + _RIM * SIDE)
        # The half spectrum of a region fills whole blocks of 16 frequencies.
        self.region = (
            4 * round((rows + _REACH * SIDE) / 4),
            8 * round((columns + _REACH * SIDE) / 8),
        )

    def lattice(self, pose: Pose, points_a_cell: int = 1) -> Lattice:
        cos, sin = math.cos(pose.angle) / points_a_cell, math.sin(pose.angle) / points_a_cell
        height, width = pose.height / self.target[0], pose.width / self.target[1]
        return pose.x, pose.y, cos * width, sin * width, -sin * height, cos * height

    def moved(self, pose: Pose, down: float, right: float) -> Pose:
        x, y, u, v, down_u, down_v = self.lattice(pose)
        return pose.at(x + right * u + down * down_u, y + right * v + down * down_v)

    def squared_radii(self, shape: tuple[int, int], points_a_cell: int = 1) -> Array:
        """For a centred grid: 0 at the target's centre, and 1 on the ellipse that fills its box."""
        down, across = (
            centred(count) / (points_a_cell * side / 2)
            for count, side in zip(shape, self.target, strict=True)
        )
        return np.asarray(down[:, None] ** 2 + across**2)


def centred(count: int) -> Array:
    """The places of so many cells, counted from their middle."""
    return np.arange(count) - (count - 1) / 2


def summit(before: float, middle: float, after: float) -> float:
    """Where the parabola through three values a step apart is highest, from -1 to 1."""
    bend = before - 2 * middle + after
    if bend >= 0:
        return float(after > before) - float(before > after)
    return min(max((before - after) / (2 * bend), -1.0), 1.0)
