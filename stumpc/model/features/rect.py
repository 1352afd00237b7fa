"""The rectangles that Haar and LBP features are made of."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model.inputs import Input, Window
from stumpc.model.planes import Chosen, Plane, Planes

_LARGEST_FLOAT32 = float(np.finfo(np.float32).max)


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    weight: float

    def corners(self, tilted: bool) -> tuple[tuple[int, int], ...]:
        """The (x, y) points a, b, c, d of the integral image whose a - b - c + d is the sum."""
        x, y, w, h, _ = self
        if tilted:
            return (x, y), (x - h, y + h), (x + w, y + w), (x + w - h, y + w + h)
        return (x, y), (x + w, y), (x, y + h), (x + w, y + h)

    def total(self, planes: Planes, plane: Plane, chosen: Chosen) -> NDArray[np.int32]:
        """The sum of its pixels, without the weight."""
        a, b, c, d = (planes[plane][y, x, chosen] for x, y in self.corners(plane is Plane.TILTED))
        total: NDArray[np.int32] = a - b - c + d
        return total

    def check(self, window: Input, tilted: bool) -> None:
        if not isinstance(window, Window):
            raise Error(f"an image feature (Haar or LBP) needs a window, not {window}")
        if not abs(self.weight) <= _LARGEST_FLOAT32 / (1024 * window.width * window.height):
            raise Error("a rectangle's weight is NaN or too large")
        inside = min(self.width, self.height) >= 0 and all(
            0 <= x <= window.width and 0 <= y <= window.height for x, y in self.corners(tilted)
        )
        if not inside:
            raise Error(
                f"a feature lies outside the {window.width}x{window.height} window: "
                f"{'tilted ' * tilted}rectangle {self.x} {self.y} {self.width} {self.height}"
            )
