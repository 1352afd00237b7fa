"""A batch of patches or rows, ready for features and tests."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model.features import Feature
from stumpc.model.features.dct import Spectra
from stumpc.model.graphs import Less, Test
from stumpc.model.inputs import CellWindow, Columns, Input, Window
from stumpc.model.planes import EVERY, Chosen, Planes

__all__ = ["EVERY", "Cells", "Chosen", "Patches", "PixelPatches", "Rows", "Samples", "prepare"]


class Samples:
    """Features read its `data`. `usable` is false for the samples rejected before any test."""

    data: Any
    usable: NDArray[np.bool_]
    exact_sets = False

    def __len__(self) -> int:
        return len(self.usable)

    def value(self, feature: Feature, chosen: Chosen = EVERY) -> NDArray[Any]:
        """The feature's value for each chosen sample."""
        return feature.value(self.data, chosen)

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        """What a gate reads, as (N, values). Only rows and windows have it."""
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
    data: NDArray[Any]

    def __init__(self, columns: Columns, rows: NDArray[Any]) -> None:
        with np.errstate(over="ignore"):
            self.data = np.asarray(rows, columns.precision, order="F")
        self.usable = np.ones(len(rows), bool)
        self.exact_sets = columns.exact_sets

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        return self.data[chosen].astype(np.float64)


class Patches(Samples):
    data: Planes

    def __init__(self, window: Window, patches: NDArray[np.uint8]) -> None:
        self.data = Planes(window, patches)
        self.usable = self.data.usable

    def flat(self, chosen: Chosen = EVERY) -> NDArray[np.float64]:
        height, width, count = self.data.pixels.shape
        pixels = self.data.pixels.reshape(height * width, count)[:, chosen]
        return pixels.T.astype(np.float64) * self.data.norm[chosen, None]


class Cells(Samples):
    """`data` is indexed [channel, y, x, sample]."""

    def __init__(self, cells: NDArray[np.uint8]) -> None:
        self.data = np.ascontiguousarray(np.moveaxis(cells, 0, -1), np.int8)
        self.usable = np.ones(len(cells), bool)


class PixelPatches(Samples):
    def __init__(self, patches: NDArray[np.uint8]) -> None:
        self.data = Spectra(patches)
        self.usable = np.ones(len(patches), bool)


def prepare(source: Input, samples: NDArray[Any]) -> Samples:
    """Wrap an array that is known to hold samples of the input's shape."""
    if isinstance(source, Columns):
        return Rows(source, samples)
    if isinstance(source, CellWindow):
        return Cells(samples)
    return Patches(source, samples) if isinstance(source, Window) else PixelPatches(samples)
