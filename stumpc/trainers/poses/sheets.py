"""Sheets of objects: each tilted, resized, relit, and now and then partly hidden or cut off."""

import math
from typing import NamedTuple

import numpy as np
from PIL import Image

from stumpc.formats.images import Pixels
from stumpc.trainers.augment.camera import compressed, expose
from stumpc.trainers.jit import kernel
from stumpc.trainers.poses.subjects import Subjects
from stumpc.trainers.settings import Settings
from stumpc.trainers.weak.kernels import Array

ACROSS = 10  # tiles each way
_TILE = 1.6  # times the object's longer side
_GREY = 0.42  # the share of objects that are shown without colour
_CUT_OFF = 0.08  # the share of objects that the edge of the frame crosses


class Sheet(NamedTuple):
    """Each object's pose, its tilt in degrees, and its box's sides and landmarks in that pose."""

    pixels: Pixels
    centres: Array
    steps: Array
    tilts: Array
    sides: Array
    landmarks: Array


def sheet_of(
    subjects: Subjects, background: Pixels, size: float, tilts: Array, settings: Settings,
    rng: np.random.Generator,
) -> Sheet:  # fmt: skip
    """Random objects of about this size in pixels, one for each of `ACROSS` squared tilts."""
    count, own = len(tilts), subjects.drawn(len(tilts), rng)
    side = math.ceil(_TILE * size * subjects.longer_side)
    backdrop = Image.fromarray(background).resize((ACROSS * side,) * 2, Image.Resampling.BILINEAR)
    tiles = np.asarray(backdrop).reshape(ACROSS, side, ACROSS, side, 3).swapaxes(1, 2)
    tiles = tiles.reshape(count, side, side, 3).copy()

    steps = size * np.exp(rng.uniform(-0.05, 0.05, count) - 1j * np.radians(tilts))
    centres = side * (0.5 + 0.5j) + rng.uniform(-1, 1, (count, 2)) @ (1, 1j)
    mirrored = settings.mirror & (rng.random(count) < 0.5)
    wide = np.exp(settings.stretch * rng.uniform(-1, 1, count)) * np.where(mirrored, -1, 1)

    def stretched(points: Array, by: Array) -> Array:
        return np.asarray(points.real * by + 1j * points.imag / abs(by))

    right, down = (own.sizes * stretched(move / steps, 1 / wide) for move in (1, 1j))
    corners = own.centres + right * (0.5 - centres.real) + down * (0.5 - centres.imag) - 0.5 - 0.5j
    fades = own.sizes * np.exp(rng.uniform(-2.2, 0.5, count))
    reflects = rng.random(count) < 0.5
    for tile, *each in zip(tiles, own.cuts, corners, right, down, fades, reflects, strict=True):
        behind = tile.copy() if rng.random() < settings.occlusion else None
        _paste(tile, own.pixels, *each)
        if behind is not None:
            _hide(tile, behind, size, rng)
    expose(tiles, size, settings.lighting, _GREY, rng)
    for index in np.flatnonzero(rng.random(count) < _CUT_OFF):
        turned = np.rot90(tiles[index], int(rng.integers(4)))
        edge = round(side / 2 - size * rng.uniform(0.2, 0.5))
        turned[:edge] = turned[edge]

    pixels = (
        tiles.reshape(ACROSS, ACROSS, side, side, 3).swapaxes(1, 2).reshape(ACROSS * side, -1, 3)
    )
    rows, columns = np.divmod(np.arange(count), ACROSS)
    marks = np.where(mirrored[:, None], own.landmarks[:, subjects.twins], own.landmarks)
    return Sheet(
        compressed(pixels, rng), centres + side * (columns + 1j * rows), steps, tilts,
        stretched(own.sides, abs(wide)), stretched(marks, wide[:, None]),
    )  # fmt: skip


def _hide(tile: Array, behind: Array, size: float, rng: np.random.Generator) -> None:
    """An oval of the background, or of the object itself upside down, which is more like a hand."""
    line = (np.arange(len(tile), dtype=np.float32) - len(tile) / 2) / size
    centre = rng.uniform(0.25, 0.6) * np.exp(2j * np.pi * rng.random())
    points = (line + 1j * line[:, None] - centre) * np.exp(2j * np.pi * rng.random())
    inside = np.hypot(points.real / rng.uniform(0.25, 0.7), points.imag / rng.uniform(0.1, 0.3)) < 1
    tile[inside] = (behind if rng.random() < 0.65 else tile[::-1].swapaxes(0, 1))[inside]


@kernel
def _paste(
    tile: Array, pixels: Array, cut: Array, corner: complex, right: complex, down: complex,
    fade: float, reflects: bool,
) -> None:  # fmt: skip
    """Past the cut's edges it is mirrored or repeated, and fades into the tile over `fade` pixels.

    With any one such border, a detector would learn the border.
    """
    start, width, height = cut
    last_x, last_y, one = np.float32(width - 1.001), np.float32(height - 1.001), np.float32(1)
    zero, slope = np.float32(0), np.float32(1 / fade)
    for row in range(tile.shape[0]):
        for column in range(tile.shape[1]):
            place = corner + right * column + down * row
            x, y = np.float32(place.real), np.float32(place.imag)
            near_x, near_y = max(min(x, last_x), zero), max(min(y, last_y), zero)
            share = one - max(abs(x - near_x), abs(y - near_y)) * slope
            if share <= 0:
                continue
            if reflects:
                near_x = max(min(near_x + near_x - x, last_x), zero)
                near_y = max(min(near_y + near_y - y, last_y), zero)
            left, top = np.int32(near_x), np.int32(near_y)
            across, along = near_x - np.float32(left), near_y - np.float32(top)
            first = start + 3 * (top * width + left)
            beside, below = 3 * (width > 1), 3 * width * (height > 1)
            for c in range(3):
                i = first + c
                upper = pixels[i] * (one - across) + pixels[i + beside] * across
                lower = pixels[i + below] * (one - across) + pixels[i + below + beside] * across
                value = (upper + (lower - upper) * along) * share
                tile[row, column, c] = (
                    value + tile[row, column, c] * (one - share) + np.float32(0.5)
                )
