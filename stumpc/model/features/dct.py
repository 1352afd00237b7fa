from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error, require
from stumpc.model.inputs import Input, PixelPatch
from stumpc.model.planes import Chosen

DCT_UNIT = 64  # a cosine of 1, as a whole number


def dct_basis(side: int) -> NDArray[np.float64]:
    """The whole-number cosines, as [frequency, place]."""
    frequency, place = np.ogrid[:side, :side]
    return np.asarray(np.rint(DCT_UNIT * np.cos(np.pi * frequency * (place + 0.5) / side)))


class Spectra:
    """A batch of RGB patches, which keeps each pass down them for the features that share it.

    Every total is a whole number that its float holds, so the order of adding is free.
    """

    def __init__(self, patches: NDArray[np.uint8]) -> None:
        self._patches = patches
        self.across, self._down = dct_basis(patches.shape[2]), dct_basis(patches.shape[1])
        self._channels: dict[int, NDArray[np.float32]] = {}
        self._lines: dict[tuple[int, int], NDArray[np.float64]] = {}

    def lines(self, channel: int, v: int) -> NDArray[np.float64]:
        if channel not in self._channels:
            self._channels[channel] = self._patches[..., channel].astype(np.float32)
        if (channel, v) not in self._lines:
            down = self._down[v].astype(np.float32)
            self._lines[channel, v] = (down @ self._channels[channel]).astype(np.float64)
        return self._lines[channel, v]


@dataclass(frozen=True, slots=True)
class Dct:
    """One DCT-II coefficient of a colour patch's red (0), green (1) or blue (2) channel.

    It is the sum of each pixel times a cosine of frequency `u` across and one of `v` down. The
    cosines are rounded to multiples of 1 / DCT_UNIT, so the sum is exact until it is made a
    float32.
    """

    channel: int
    u: int
    v: int

    family: ClassVar[str] = "DCT"
    takes_threshold: ClassVar[bool] = True
    largest_member: ClassVar[int | None] = None

    def check(self, source: Input) -> None:
        if not isinstance(source, PixelPatch):
            raise Error(f"DCT features need a colour patch, not {source}")
        require(
            0 <= self.channel < 3 and 0 <= self.u < source.width and 0 <= self.v < source.height,
            f"a DCT feature's channel or frequency is out of range: {self}",
        )

    def value(self, spectra: Spectra, chosen: Chosen) -> NDArray[np.float32]:
        total = spectra.lines(self.channel, self.v)[chosen] @ spectra.across[self.u]
        return np.asarray(total / DCT_UNIT**2, np.float32)
