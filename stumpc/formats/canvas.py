"""A picture in its own colour model and depth, so that a copy changes only where it is edited."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Samples = NDArray[Any]


@dataclass(frozen=True)
class Canvas:
    """Boxes and layers refer to a picture of `size`. A plane may be coarser than that.

    `primaries` has the planes' values for pure red, green and blue, in a row each.
    """

    size: tuple[int, int]
    planes: list[Samples]
    black: NDArray[np.float64]
    primaries: NDArray[np.float64]
    alpha: Samples | None = None
    opaque: int = 255

    def erase_hidden(self) -> None:
        """Transparent pixels still hold a picture, which no copy should."""
        if self.alpha is not None:
            hidden = self.alpha == 0
            for plane, black in zip(self.planes, self.black, strict=True):
                plane[hidden] = black

    def paint(self, layer: Image.Image) -> None:
        """Lay an RGBA image of the canvas's size over it."""
        if not layer.getbbox():
            return
        paint = np.asarray(layer).reshape(-1, 4)
        painted = np.flatnonzero(paint[:, 3] > 0)
        rows, columns = np.divmod(painted, layer.width)
        red, green, blue, weights = paint[painted].T / np.float32(255)

        def places(plane: Samples) -> tuple[Samples, Samples]:
            return rows * plane.shape[0] // layer.height, columns * plane.shape[1] // layer.width

        if self.alpha is not None:
            alpha = weights + (1 - weights) * self.alpha[places(self.alpha)] / self.opaque
            self.alpha[places(self.alpha)] = np.rint(alpha * self.opaque)
            weights = weights / alpha
        steps = (self.primaries - self.black).T
        for plane, black, step in zip(self.planes, self.black, steps, strict=True):
            at, wanted = places(plane), black + red * step[0] + green * step[1] + blue * step[2]
            plane[at] = np.rint(weights * wanted + (1 - weights) * plane[at])


Edit = Callable[[Canvas], None]
