"""Channels: planes of one byte for each cell of pixels, which describe outline and colour.

They follow Dollár, Appel, Belongie and Perona, *Fast Feature Pyramids for Object Detection*
(2014). Every step fits 16 bits, and every value 7, so that the difference of two fits a byte.
Arrays end in [row, column].
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

Whole = NDArray[np.int32]

MARGIN = 2  # cells that are read on each side of a cell, besides one pixel for the gradient
BINS = 6
LARGEST = 127
_CALM = 200  # added to the energy, so that noise on a flat surface is not taken for an outline


class Channel(IntEnum):
    GREY = 0
    CONTRAST = 1  # grey less its local mean, over the local gradient energy
    EDGES = 2  # the gradient's size
    RELATIVE_EDGES = 3  # the same, over the local energy
    BIN_0 = 4  # that of gradients near 0 degrees; each next bin is 30 further, clockwise
    BIN_1 = 5
    BIN_2 = 6
    BIN_3 = 7
    BIN_4 = 8
    BIN_5 = 9
    BLUE = 10  # blue less grey
    RED = 11


def grey_channels(pixels: Whole, cell: int) -> list[Whole]:
    """The channels before `BLUE`, for all but a border of `MARGIN` cells and one pixel."""
    grey = cell_totals(pixels[..., 1:-1, 1:-1], cell) >> 2
    bins = [cell_totals(sizes, cell) >> 2 for sizes in _binned_gradients(pixels)]
    edges: Any = sum(bins)
    energy = _down(_across(edges, 1, 1, 1, 1, 1) >> 3, 1, 1, 1, 1, 1)
    gain = (3 << 21) // (energy + _CALM)
    contrast = 25 * _middle(grey) - _down(_across(grey, 1, 1, 1, 1, 1), 1, 1, 1, 1, 1)
    smooth = [_down(_across(each, 0, 1, 2, 1, 0) >> 2, 0, 1, 2, 1, 0) >> 1 for each in bins]
    channels = [_middle(grey) >> 3, 64 + (contrast * gain >> 19), _middle(edges) >> 5]
    channels += [each * gain >> 16 for each in (_middle(edges), *smooth)]
    return [channel.clip(0, LARGEST) for channel in channels]


def colour_channel(excess: Whole, cell: int) -> Whole:
    """From each pixel's blue or red less its grey. Strong colours get coarser steps."""
    total = cell_totals(excess, cell)
    return np.asarray((64 + (total + 7 * total.clip(-640, 640) >> 7)).clip(0, LARGEST))


def cell_totals(values: Whole, cell: int) -> Whole:
    """Sixteen times each cell's mean."""
    *others, height, width = values.shape
    cells = values.reshape(*others, height // cell, cell, width // cell, cell)
    totals: Whole = cells.sum((-3, -1), np.int32) * (16 // cell**2)
    return totals


def _binned_gradients(pixels: Whole) -> list[Whole]:
    """A gradient's size is its largest projection on six directions, and goes to that bin."""
    dx = pixels[..., 1:-1, 2:] - pixels[..., 1:-1, :-2]
    dy = pixels[..., 2:, 1:-1] - pixels[..., :-2, 1:-1]
    x, y = np.abs(dx), np.abs(dy)
    # A tie goes to the first of these.
    projections = np.stack([8 * x, 8 * y, 7 * x + 4 * y, 4 * x + 7 * y])
    best, size = projections.argmax(0), projections.max(0)
    chosen = np.where((dx ^ dy) < 0, np.take([0, 3, 5, 4], best), np.take([0, 3, 1, 2], best))
    return [np.where(chosen == index, size, 0) for index in range(BINS)]


def _across(values: Whole, *weights: int) -> Any:
    count = values.shape[-1] - 2 * MARGIN
    return sum(weight * values[..., x : x + count] for x, weight in enumerate(weights))


def _down(values: Whole, *weights: int) -> Any:
    return _across(values.swapaxes(-1, -2), *weights).swapaxes(-1, -2)


def _middle(values: Whole) -> Whole:
    return values[..., MARGIN:-MARGIN, MARGIN:-MARGIN]
