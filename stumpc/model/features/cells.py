from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model.inputs import CellWindow, Input
from stumpc.model.planes import Chosen


class Tap(NamedTuple):
    channel: int
    x: int
    y: int


class _OfCells:
    """The first of its taps, less the second if it has one."""

    __slots__ = ()

    family: ClassVar[str] = "channel"
    takes_threshold: ClassVar[bool] = True
    largest_member: ClassVar[int | None] = None

    @property
    def taps(self) -> tuple[Tap, ...]:
        raise NotImplementedError

    def check(self, source: Input) -> None:
        if not isinstance(source, CellWindow):
            raise Error(f"a channel feature needs a window of cells, not {source}")
        channels, rows, columns = source.shape
        if not all(
            0 <= c < channels and 0 <= x < columns and 0 <= y < rows for c, x, y in self.taps
        ):
            raise Error(f"a feature lies outside {source}: {self}")

    def value(self, cells: NDArray[np.int8], chosen: Chosen) -> NDArray[np.int8]:
        first, *second = (cells[channel, y, x, chosen] for channel, x, y in self.taps)
        return first - second[0] if second else first


@dataclass(frozen=True, slots=True)
class Cell(_OfCells):
    """One cell of one channel, from 0 to 127. `x` and `y` count cells."""

    channel: int
    x: int
    y: int

    @property
    def taps(self) -> tuple[Tap, ...]:
        return (Tap(self.channel, self.x, self.y),)


@dataclass(frozen=True, slots=True)
class CellPair(_OfCells):
    """One cell less another, from -127 to 127."""

    channel: int
    x: int
    y: int
    other_channel: int
    other_x: int
    other_y: int

    @property
    def taps(self) -> tuple[Tap, ...]:
        other = Tap(self.other_channel, self.other_x, self.other_y)
        return Tap(self.channel, self.x, self.y), other


def of_taps(taps: list[Tap]) -> Cell | CellPair:
    return CellPair(*taps[0], *taps[1]) if len(taps) > 1 else Cell(*taps[0])
