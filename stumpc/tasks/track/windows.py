"""Cuts the classifier's windows out of a frame.

A box of any shape becomes the middle of a square window. The rim shows the target's outline, which
holds the place and the size when its surface turns.
"""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from stumpc.formats.images import Pixels, grey
from stumpc.model import Window
from stumpc.trainers.multi.crops import cut, integral_of
from stumpc.trainers.weak.kernels import Array

SIDE, RIM = 20, 2
BOX_SIDE = SIDE - 2 * RIM
WINDOW = Window(SIDE, SIDE, min_deviation=1.0)
STILL = np.zeros((1, 2), np.int64)  # no shift
_CORNERS = 4  # window pixels, which turning brings in

Box = tuple[float, float, float, float]


class Place(NamedTuple):
    """A box by its centre."""

    x: float
    y: float
    width: float
    height: float

    @classmethod
    def of(cls, box: Box) -> "Place":
        left, top, width, height = box
        return cls(left + width / 2, top + height / 2, width, height)

    @property
    def box(self) -> Box:
        return self.x - self.width / 2, self.y - self.height / 2, self.width, self.height

    def moved(self, right: float, down: float) -> "Place":
        """By a number of the window's pixels."""
        x, y = self.x + right * self.width / BOX_SIDE, self.y + down * self.height / BOX_SIDE
        return Place(float(x), float(y), self.width, self.height)

    def scaled(self, factor: float) -> "Place":
        return Place(self.x, self.y, float(self.width * factor), float(self.height * factor))

    def share_inside(self, frame: Pixels) -> float:
        left, top, width, height = self.box
        across = min(left + width, frame.shape[1]) - max(left, 0)
        down = min(top + height, frame.shape[0]) - max(top, 0)
        return float(max(across, 0) * max(down, 0) / (width * height))


class Neighbourhood:
    """The part of a frame within `reach` window pixels of a place, turned grey once.

    Beyond the frame, its edge goes on.
    """

    def __init__(self, frame: Pixels, place: Place, reach: float) -> None:
        pixels, self._left, self._top = crop(frame, place.scaled((SIDE + 2 * reach) / BOX_SIDE))
        self._totals = integral_of(pixels)

    def windows(self, place: Place, shifts: Array, side: int = SIDE) -> Pixels:
        """The windows that lie whole numbers of their pixels (right, down) from a place."""
        x, y, width, height = place.scaled(side / BOX_SIDE)
        return cut(self._totals, x - self._left, y - self._top, width, height, side, shifts)

    def turned(self, place: Place, degrees: float) -> Pixels:
        """One window, turned about its centre."""
        wider = self.windows(place, STILL, SIDE + 2 * _CORNERS)[0]
        image = Image.fromarray(wider).rotate(degrees, Image.Resampling.BICUBIC)
        return np.asarray(image)[_CORNERS:-_CORNERS, _CORNERS:-_CORNERS]


def crop(frame: Pixels, place: Place) -> tuple[Pixels, int, int]:
    """The grey pixels that the frame has of a box, and their left and top."""
    left, right = _span(place.x, place.width, frame.shape[1])
    top, bottom = _span(place.y, place.height, frame.shape[0])
    return np.array(grey(frame[top:bottom, left:right]), order="C"), left, top


def _span(centre: float, size: float, limit: int) -> tuple[int, int]:
    """Within the frame, and never empty."""
    start = min(max(math.floor(centre - size / 2), 0), limit - 1)
    return start, min(max(math.ceil(centre + size / 2), start + 1), limit)


def grid(radius: int, step: int = 1) -> Array:
    """Every shift within a square, nearest first, so that a tie keeps the target still."""
    line = np.arange(-radius, radius + 1, step)
    shifts = np.stack(np.meshgrid(line, line), -1).reshape(-1, 2)
    return np.asarray(shifts[np.argsort(np.hypot(*shifts.T), kind="stable")])
