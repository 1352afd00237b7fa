"""How the cells of a window are taken from an image, at any place and size.

The image is halved again and again, and a window's pixels are blended from the octave nearest
their size. Past the image's edges, its outermost pixels repeat.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model.channels import MARGIN, Whole, colour_channel, grey_channels
from stumpc.model.inputs import CellWindow

ONE = 1 << 16  # places and pitches are fixed-point numbers of image pixels
GREY_WEIGHTS = (9798, 19235, 3735)  # OpenCV's, in units of 2^-15
_OCTAVES = 21


def grids(window: CellWindow, places: NDArray[Any]) -> NDArray[np.int64]:
    """Each (x, y, width, height) of a window as its corner and its pitches, in units of `ONE`."""
    return fixed(places / np.array([1, 1, window.width, window.height]))


def fixed(values: NDArray[Any]) -> NDArray[np.int64]:
    return np.asarray(np.rint(values * ONE), np.int64)


class Octaves:
    """Of RGB pixels (..., height, width, 3). Colour is kept at one value for each cell."""

    def __init__(self, pixels: NDArray[np.uint8], window: CellWindow) -> None:
        self._window = window
        red, green, blue = np.moveaxis(pixels.astype(np.int32), -1, 0)
        grey = np.tensordot(GREY_WEIGHTS, [red, green, blue], 1).astype(np.int32) + 16384 >> 15
        planes = [grey, blue - grey, red - grey]
        grey, *excesses = _stretched(*planes) if window.stretches_tones else planes
        colours = [_padded(each, window.cell) for each in excesses if window.colour]
        self._planes = [[grey], *([colour_channel(each, window.cell)] for each in colours)]

    def cells_at(self, places: NDArray[Any]) -> NDArray[np.uint8]:
        """The cells of windows (N, 4) of x, y, width and height, as (N, ..., *window.shape)."""
        window = self._window
        return np.array([self._cells(window, *grid) for grid in grids(window, places).tolist()])

    def crop(self, window: CellWindow, pose: Sequence[int], stretched: bool) -> NDArray[np.uint8]:
        """The cells of a second stage's window. Its pose is in units of `ONE`."""
        x, y, u, v = pose
        if stretched:
            return self._cells(window, x - u * window.width // 2, y - v * window.height // 2, u, v)
        border = MARGIN * window.cell + 1
        size = window.width + 2 * border, window.height + 2 * border
        channels = grey_channels(_turned(self._planes[0], (x, y, u, v), size), window.cell)
        cells, size = self._in_cells(window, x, y, u, v), (window.columns, window.rows)
        channels += [_turned(each, cells, size) for each in self._planes[1:]]
        return np.stack(channels, -3).astype(np.uint8)

    def _cells(self, window: CellWindow, x: int, y: int, u: int, v: int) -> NDArray[np.uint8]:
        border = MARGIN * window.cell + 1
        corner = x - border * u, y - border * v
        size = window.width + 2 * border, window.height + 2 * border
        channels = grey_channels(_resampled(self._planes[0], corner, (u, v), size), window.cell)
        cells, size = self._in_cells(window, x, y, u, v), (window.columns, window.rows)
        channels += [_resampled(each, cells[:2], cells[2:], size) for each in self._planes[1:]]
        return np.stack(channels, -3).astype(np.uint8)

    def _in_cells(
        self, window: CellWindow, x: int, y: int, u: int, v: int
    ) -> tuple[int, int, int, int]:
        """A place and the pitches of a window's cells, in the cells that colour is kept in."""
        kept = self._window.cell
        return x // kept, y // kept, u * window.cell // kept, v * window.cell // kept


def _stretched(grey: Whole, *excesses: Whole) -> list[Whole]:
    """The range of greys in every eighth row grows to 192, but at most sixfold.

    What is left of the range stays shared between black and white as it was, so nothing is clipped.
    """
    rows = grey[..., ::8, :]
    low, high = rows.min((-2, -1), keepdims=True), rows.max((-2, -1), keepdims=True)
    span = (high - low).clip(1)
    sixteenths = (16 * 192 // span).clip(16, 96)
    black = low * (255 - (span * sixteenths >> 4)) // (255 - span).clip(1)
    colours = ((each * sixteenths >> 4).clip(-255, 255) for each in excesses)
    return [(((grey - low) * sixteenths >> 4) + black).clip(0, 255), *colours]


def _resampled(
    octaves: list[Whole], corner: tuple[int, int], pitches: tuple[int, int], size: tuple[int, int]
) -> Whole:
    octave = min((2 * max(pitches) // (3 * ONE)).bit_length(), _OCTAVES - 1)
    plane = _octave(octaves, octave)
    for start, pitch, count in zip(corner, pitches, size, strict=True):
        centres = start + pitch * np.arange(count) + pitch // 2 >> octave
        sixteenths = (centres - ONE // 2 + ONE // 32 >> 12).clip(0, 16 * (plane.shape[-1] - 1))
        lower, share = np.divmod(sixteenths.astype(np.int32), 16)
        plane = plane[..., lower] * (16 - share) + plane[..., lower + (share > 0)] * share
        plane = plane.swapaxes(-1, -2)
    return plane + 128 >> 8


def _turned(octaves: list[Whole], pose: tuple[int, int, int, int], size: tuple[int, int]) -> Whole:
    x, y, u, v = pose
    octave = 0
    while 4 * (u * u + v * v) >= 9 * ONE * ONE and octave < _OCTAVES - 1:
        x, y, u, v, octave = x >> 1, y >> 1, u >> 1, v >> 1, octave + 1
    plane = _octave(octaves, octave)
    across, down = np.meshgrid(*(np.arange(1 - count, count, 2) for count in size))
    centres = y + (v * across + u * down >> 1), x + (u * across - v * down >> 1)
    (top, lower), (left, further) = (
        np.divmod((each - ONE // 2 + ONE // 32 >> 12).clip(0, 16 * (length - 1)), 16)
        for each, length in zip(centres, plane.shape[-2:], strict=True)
    )
    above, below = (
        plane[..., row, left] * (16 - further) + plane[..., row, left + (further > 0)] * further
        for row in (top, top + (lower > 0))
    )
    return np.asarray(above * (16 - lower) + below * lower + 128 >> 8, np.int32)


def _octave(octaves: list[Whole], octave: int) -> Whole:
    while len(octaves) <= octave:
        octaves.append(_halved(octaves[-1]))
    return octaves[octave]


def _halved(plane: Whole) -> Whole:
    even = _padded(plane, 2)
    rows = even[..., ::2, :] + even[..., 1::2, :]
    return np.asarray(rows[..., ::2] + rows[..., 1::2] + 2 >> 2)


def _padded(plane: Whole, unit: int) -> Whole:
    *others, height, width = plane.shape
    return np.pad(plane, [(0, 0)] * len(others) + [(0, -height % unit), (0, -width % unit)], "edge")
