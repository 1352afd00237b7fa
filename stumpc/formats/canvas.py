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
        if not (bounds := layer.getbbox()):
            return
        paint = np.asarray(layer.crop(bounds))
        rows, columns = np.nonzero(paint[:, :, 3])
        colours = paint[rows, columns] / 255
        rows, columns, weights = rows + bounds[1], columns + bounds[0], colours[:, 3]

        def places(plane: Samples) -> tuple[Samples, Samples]:
            return rows * plane.shape[0] // layer.height, columns * plane.shape[1] // layer.width

        if self.alpha is not None:
            alpha = weights + (1 - weights) * self.alpha[places(self.alpha)] / self.opaque
            self.alpha[places(self.alpha)] = np.rint(alpha * self.opaque)
            weights = weights / alpha
        values = self.black + colours[:, :3] @ (self.primaries - self.black)
        for plane, wanted in zip(self.planes, values.T, strict=True):
            at = places(plane)
            plane[at] = np.rint(weights * wanted + (1 - weights) * plane[at])


Edit = Callable[[Canvas], None]
