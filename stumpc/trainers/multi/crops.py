"""Cuts training windows out of a frame at any place and size, by averaging over areas.

A tracker cuts hundreds in every frame. From an integral image they cost the same at any size.
"""

import numpy as np

from stumpc.trainers.jit import kernel
from stumpc.trainers.weak.kernels import Array


@kernel
def integral_of(pixels: Array) -> Array:
    totals = np.zeros((pixels.shape[0] + 1, pixels.shape[1] + 1), np.int64)
    for y in range(pixels.shape[0]):
        row, above, here, running = pixels[y], totals[y], totals[y + 1], 0
        for x in range(len(row)):
            running += row[x]
            here[x + 1] = above[x + 1] + running
    return totals


@kernel
def _lines(centre: float, step: float, cells: int, limit: int) -> tuple[Array, Array]:
    """The pixel that each line of a grid crosses, and how far in. Outside, the edge goes on."""
    places = centre + step * (np.arange(cells + 1) - cells / 2)
    pixels = np.minimum(np.maximum(np.floor(places), 0), limit - 1)
    return pixels.astype(np.int64), places - pixels


@kernel
def cut(
    totals: Array, x: float, y: float, width: float, height: float, side: int, shifts: Array
) -> Array:
    """Square windows for the box that has this centre and size, shifted by their own pixels."""
    radius = np.abs(shifts).max()
    cells, across, down = side + 2 * radius, width / side, height / side
    columns, rights = _lines(x, across, cells, totals.shape[1] - 1)
    rows, lowers = _lines(y, down, cells, totals.shape[0] - 1)
    corners = np.empty((cells + 1, cells + 1))
    for j in range(cells + 1):
        top, bottom = totals[rows[j]], totals[rows[j] + 1]
        for i, column in enumerate(columns):
            upper = top[column] + rights[i] * (top[column + 1] - top[column])
            lower = bottom[column] + rights[i] * (bottom[column + 1] - bottom[column])
            corners[j, i] = upper + lowers[j] * (lower - upper)
    region = np.empty((cells, cells), np.uint8)
    for j, i in np.ndindex(region.shape):
        total = corners[j + 1, i + 1] - corners[j + 1, i] - corners[j, i + 1] + corners[j, i]
        region[j, i] = np.int32(total / (across * down) + 0.5)
    windows = np.empty((len(shifts), side, side), np.uint8)
    for n in range(len(shifts)):
        left, first = np.uint64(radius + shifts[n, 0]), radius + shifts[n, 1]
        for j in range(side):
            for i in range(side):
                windows[n, j, i] = region[first + j, left + np.uint64(i)]
    return windows
