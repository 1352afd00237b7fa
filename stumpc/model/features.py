"""Features: the numbers that a model reads from a window or a row."""

from dataclasses import dataclass
from typing import NamedTuple


class Rect(NamedTuple):
    x: int
    y: int
    width: int
    height: int
    weight: float

    def corners(self, tilted: bool) -> tuple[tuple[int, int], ...]:
        """The (x, y) points a, b, c, d of the integral image whose a - b - c + d is the sum."""
        x, y, w, h, _ = self
        if tilted:
            return (x, y), (x - h, y + h), (x + w, y + w), (x + w - h, y + w + h)
        return (x, y), (x + w, y), (x, y + h), (x + w, y + h)


@dataclass(frozen=True, slots=True)
class Haar:
    """Up to three weighted rectangle sums, divided by the window's area and deviation.

    A tilted rectangle hangs from its top corner at 45 degrees: `width` runs down to the right
    and `height` down to the left.
    """

    rects: tuple[Rect, ...]
    tilted: bool = False


# The outer cells of an LBP grid as (column, row), from the code's highest bit to its lowest.
LBP_RING = ((0, 0), (1, 0), (2, 0), (2, 1), (2, 2), (1, 2), (0, 2), (0, 1))


@dataclass(frozen=True, slots=True)
class Lbp:
    """A code from 0 to 255: which outer cells of a 3x3 grid sum to at least the centre's sum.

    The fields give the top-left cell.
    """

    x: int
    y: int
    width: int
    height: int

    def cell(self, column: int, row: int) -> Rect:
        x, y = self.x + column * self.width, self.y + row * self.height
        return Rect(x, y, self.width, self.height, 1.0)


@dataclass(frozen=True, slots=True)
class Column:
    """One value of a table row."""

    index: int


DCT_UNIT = 64  # a cosine of 1, as a whole number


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


Feature = Haar | Lbp | Column | Dct
