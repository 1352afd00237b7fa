"""What each feature and test means, in NumPy, on a batch of patches or rows."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model.features import DCT_UNIT, LBP_RING, Column, Dct, Feature, Haar, Lbp, Rect
from stumpc.model.graphs import Less, Test
from stumpc.model.model import Columns, Window

Chosen = NDArray[np.intp] | slice
EVERY = slice(None)


class Samples(ABC):
    """A batch of inputs. `usable` is false for those that are rejected before any test."""

    usable: NDArray[np.bool_]
    exact_sets = False

    def __len__(self) -> int:
        return len(self.usable)

    @abstractmethod
    def value(self, feature: Feature, chosen: Chosen = EVERY) -> NDArray[Any]:
        """The feature's value for each chosen sample."""

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        """What a gate reads, as (N, values). Only rows and grey patches have it."""
        raise NotImplementedError

    def answer(self, test: Test, chosen: Chosen = EVERY) -> NDArray[np.bool_]:
        """The test's answer for each chosen sample."""
        value = self.value(test.feature, chosen).astype(np.float64)
        if isinstance(test, Less):
            answer = value < test.threshold
        else:
            answer = np.isin(value if self.exact_sets else np.trunc(value), list(test.members))
        return np.where(np.isnan(value), test.missing, answer)


class Rows(Samples):
    def __init__(self, columns: Columns, rows: NDArray[Any]) -> None:
        with np.errstate(over="ignore"):
            self.rows = np.asarray(rows, columns.precision, order="F")
        self.usable = np.ones(len(rows), bool)
        self.exact_sets = columns.exact_sets

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> NDArray[Any]:
        assert isinstance(feature, Column)
        return self.rows[chosen, feature.index]

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        return self.rows[chosen].astype(np.float64)


class Patches(Samples):
    """Integral images are indexed [y, x, sample]. The arithmetic is OpenCV's, bit for bit."""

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

    @cached_property
    def upright(self) -> NDArray[np.int32]:
        """The total of the pixels above and to the left of each point."""
        height, width, count = self.pixels.shape
        plane = np.zeros((height + 1, width + 1, count), np.int32)
        for y, row in enumerate(self.pixels):
            plane[y + 1, 1:] = plane[y, 1:] + row.cumsum(0, np.int32)
        return plane

    @cached_property
    def tilted(self) -> NDArray[np.int32]:
        """The total of the cone that opens upward from the pixel above and left of each point."""
        height, width, count = self.pixels.shape
        plane = np.zeros((height + 1, width + 1, count), np.int32)
        left, right = np.zeros((2, width + 3, count), np.int32)  # totals along the two diagonals
        for y, row in enumerate(self.pixels):
            pixels = np.pad(row, ((1, 0), (0, 0)))
            plane[y + 1] = plane[y] + left[:-2] + right[2:] + pixels
            left[1:-1], right[1:-1] = left[:-2] + pixels, right[2:] + pixels
        return plane

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> NDArray[Any]:
        if isinstance(feature, Haar):
            total = np.zeros_like(self.norm[chosen])
            for rect in feature.rects:
                pixels = self._sum(rect, feature.tilted, chosen).astype(np.float32)
                total += np.float32(rect.weight) * pixels
            return total * self.norm[chosen]
        assert isinstance(feature, Lbp)
        centre = self._sum(feature.cell(1, 1), False, chosen)
        code = np.zeros_like(centre)
        for place in LBP_RING:
            code = 2 * code + (self._sum(feature.cell(*place), False, chosen) >= centre)
        return code

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        pixels = self.pixels.reshape(len(self.pixels) * self.pixels.shape[1], len(self))[:, chosen]
        return pixels.T.astype(np.float64) * self.norm[chosen, None]

    def _sum(self, rect: Rect, tilted: bool, chosen: Chosen) -> NDArray[np.int32]:
        plane = self.tilted if tilted else self.upright
        a, b, c, d = (plane[y, x, chosen] for x, y in rect.corners(tilted))
        return a - b - c + d


class ColourPatches(Samples):
    """Every total is a whole number that a float64 holds, so the order of adding is free."""

    def __init__(self, patches: NDArray[np.uint8]) -> None:
        self.patches = patches
        self.usable = np.ones(len(patches), bool)
        self._across, self._down = dct_basis(patches.shape[2]), dct_basis(patches.shape[1])
        self._channels: dict[int, NDArray[np.float32]] = {}
        self._lines: dict[tuple[int, int], NDArray[np.float64]] = {}

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> NDArray[Any]:
        assert isinstance(feature, Dct)
        channel, key = feature.channel, (feature.channel, feature.v)
        if channel not in self._channels:
            self._channels[channel] = self.patches[..., channel].astype(np.float32)
        if key not in self._lines:  # these smaller totals fit a float32
            down = self._down[feature.v].astype(np.float32)
            self._lines[key] = (down @ self._channels[channel]).astype(np.float64)
        total = self._lines[key][chosen] @ self._across[feature.u]
        return np.asarray(total / DCT_UNIT**2, np.float32)


def dct_basis(side: int) -> NDArray[np.float64]:
    """The whole-number cosines, as [frequency, place]."""
    frequency, place = np.ogrid[:side, :side]
    return np.asarray(np.rint(DCT_UNIT * np.cos(np.pi * frequency * (place + 0.5) / side)))


def prepare(source: Window | Columns, samples: NDArray[Any]) -> Samples:
    """Wrap uint8 patches (N, height, width[, 3]) or rows (N, columns) that are known to fit."""
    if isinstance(source, Columns):
        return Rows(source, samples)
    return ColourPatches(samples) if source.colour else Patches(source, samples)
