"""The gate of a noisy-OR: a Gaussian mixture that shares each input out among the views."""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.inputs import CellWindow, Input, PixelPatch
from stumpc.model.limits import MAX_MAGNITUDE

Vector = tuple[float, ...]

MAX_DIMENSIONS = 64
MAX_MODES = 64
_FARTHEST = 1e300  # an input with NaN or infinity is this far from every mode
_FAINTEST = -36.0  # the log of the least density, beside the greatest


class Mode(NamedTuple):
    """Its log density at z is log_weight - |whitener (z - centre)|^2 / 2."""

    log_weight: float
    centre: Vector
    whitener: tuple[Vector, ...]


@dataclass(frozen=True)
class Gate:
    """Projects an input on the axes, and gives each view its own mode's share of the density.

    The input is a row's values, or a window's pixels, row by row, normalised as Haar features are.
    """

    axes: tuple[Vector, ...]
    modes: tuple[Mode, ...]

    def shares(self, inputs: NDArray[Any]) -> NDArray[np.float64]:
        """For inputs (N, values), as (modes, N)."""
        with np.errstate(all="ignore"):
            projected = inputs @ np.array(self.axes).T
            return mode_shares(projected, *map(np.array, zip(*self.modes, strict=True)))

    def numbers(self) -> list[float]:
        """The axes, then each mode's fields, all in order."""
        parts = [part for mode in self.modes for part in mode]
        return [float(number) for part in (self.axes, *parts) for number in np.ravel(part)]

    def check(self, source: Input, views: int) -> None:
        size, inputs = len(self.axes), math.prod(source.shape)
        require(not isinstance(source, PixelPatch), "a segmenter takes no gate")
        require(not isinstance(source, CellWindow), "a window of cells takes no gate")
        require(1 <= size <= MAX_DIMENSIONS, f"a gate needs 1 to {MAX_DIMENSIONS} axes")
        require(
            len(self.modes) == views <= MAX_MODES,
            f"a gate needs one mode for each view, and at most {MAX_MODES}",
        )
        sides = (side for _, centre, rows in self.modes for side in (centre, rows, *rows))
        require(
            all(len(axis) == inputs for axis in self.axes) and all(len(s) == size for s in sides),
            f"a gate needs {inputs:,} numbers in each axis, and {size} dimensions in each mode",
        )
        require(
            all(abs(number) <= MAX_MAGNITUDE for number in self.numbers()),
            f"a number of a gate is NaN or beyond {MAX_MAGNITUDE:g}",
        )


def mode_shares(
    projected: NDArray[Any],
    log_weights: NDArray[Any],
    centres: NDArray[Any],
    whiteners: NDArray[Any],
) -> NDArray[np.float64]:
    offsets = (projected - centres[:, None]) @ whiteners.mT
    logs = log_weights[:, None] - np.fmin(np.square(offsets).sum(2), _FARTHEST) / 2
    densities = np.exp(np.maximum(logs - logs.max(0), _FAINTEST))
    return np.asarray(densities / densities.sum(0))
