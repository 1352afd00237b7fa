"""Planes: what is computed once for an image, so that each feature needs only a few reads."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model.inputs import Window

Chosen = NDArray[np.intp] | slice
EVERY = slice(None)


class Plane(StrEnum):
    UPRIGHT = "upright"
    TILTED = "tilted"


class Planes(dict[Plane, NDArray[Any]]):
    """The planes of a batch of windows, each indexed [y, x, sample] and made when first read.

    `norm` is one over a window's inner area times its deviation, in OpenCV's arithmetic.
    `usable` is false for the windows that are too flat to test.
    """

    def __init__(self, window: Window, patches: NDArray[np.uint8]) -> None:
        self.pixels = np.ascontiguousarray(np.moveaxis(patches, 0, -1))
        self.usable = np.ones(len(patches), bool)
        self.norm = np.ones(len(patches), np.float32)
        if window.min_deviation is not None:
            inner = self.pixels[1:-1, 1:-1]
            total = inner.sum((0, 1), np.float64)
            squares = np.square(inner, dtype=np.uint16).sum((0, 1), np.uint32)
            spread = window.inner_area * squares.astype(np.float64) - total * total
            self.norm = (1 / np.sqrt(np.where(spread > 0, spread, 1))).astype(np.float32)
            flatness = window.inner_area * self.norm.astype(np.float64)
            self.usable = (spread > 0) & (flatness < 1 / window.min_deviation)

    def __missing__(self, plane: Plane) -> NDArray[Any]:
        return self.setdefault(plane, _MEANINGS[plane](self.pixels))


def upright_sums(pixels: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The total of the pixels above and to the left of each point."""
    height, width, count = pixels.shape
    plane = np.zeros((height + 1, width + 1, count), np.int32)
    for y, row in enumerate(pixels):
        plane[y + 1, 1:] = plane[y, 1:] + row.cumsum(0, np.int32)
    return plane


def tilted_sums(pixels: NDArray[np.uint8]) -> NDArray[np.int32]:
    """The total of the cone that opens upward from the pixel above and left of each point."""
    height, width, count = pixels.shape
    plane = np.zeros((height + 1, width + 1, count), np.int32)
    left, right = np.zeros((2, width + 3, count), np.int32)  # totals along the two diagonals
    for y, row in enumerate(pixels):
        shifted = np.pad(row, ((1, 0), (0, 0)))
        plane[y + 1] = plane[y] + left[:-2] + right[2:] + shifted
        left[1:-1], right[1:-1] = left[:-2] + shifted, right[2:] + shifted
    return plane


_MEANINGS: dict[Plane, Callable[[NDArray[np.uint8]], NDArray[Any]]] = {
    Plane.UPRIGHT: upright_sums,
    Plane.TILTED: tilted_sums,
}
