"""Numbers every feature of a family that fits a window, without listing them one by one."""

from typing import NamedTuple

import numpy as np

from stumpc.errors import Error
from stumpc.model import Feature, Haar, Lbp, Rect, Window
from stumpc.trainers.boosting.weak.kernels import Array
from stumpc.trainers.settings import Family

# The vector scan adds up this much pixel weight in one 16-bit step.
_ONE_STEP = 128


class Shape(NamedTuple):
    """A grid of equal cells. A Haar feature takes the whole from its `parts`, weighted to match."""

    columns: int
    rows: int
    parts: tuple[tuple[int, int, int, int], ...] = ()
    tilted: bool = False

    @property
    def part_cells(self) -> int:
        return sum(columns * rows for _, _, columns, rows in self.parts)

    @property
    def rects(self) -> list[tuple[int, int, int, int, int]]:
        """Column, row, width and height in cells, and weight."""
        weight = self.columns * self.rows // self.part_cells
        return [(0, 0, self.columns, self.rows, -1), *((*part, weight) for part in self.parts)]

    @property
    def load(self) -> int:
        """The pixel weight that the scan must add up, for cells of one pixel."""
        return (self.columns * self.rows - self.part_cells) << self.tilted if self.parts else 1


_EDGES_AND_LINES = (
    Shape(2, 1, ((1, 0, 1, 1),)),
    Shape(1, 2, ((0, 1, 1, 1),)),
    Shape(3, 1, ((1, 0, 1, 1),)),
    Shape(1, 3, ((0, 1, 1, 1),)),
)
_BARS = Shape(4, 1, ((1, 0, 2, 1),)), Shape(1, 4, ((0, 1, 1, 2),))
_BASIC = (*_EDGES_AND_LINES, Shape(2, 2, ((0, 0, 1, 1), (1, 1, 1, 1))))
_EXTENDED = (*_BASIC, *_BARS, Shape(3, 3, ((1, 1, 1, 1),)))
_TILTED = tuple(shape._replace(tilted=True) for shape in (*_EDGES_AND_LINES, *_BARS))
SHAPES: dict[Family, tuple[Shape, ...]] = {
    "haar": _BASIC,
    "haar-extended": _EXTENDED,
    "haar-tilted": (*_EXTENDED, *_TILTED),
    "lbp": (Shape(3, 3),),
}

# Changes to (x, y, cell width, cell height): shift, or move one side or both.
_SIDE_MOVES = [(1, 0), (-1, 0), (0, 1), (0, -1), (-1, 1), (1, -1), (-2, 1), (2, -1)]
_MOVES = np.array([(a, 0, b, 0) for a, b in _SIDE_MOVES] + [(0, a, 0, b) for a, b in _SIDE_MOVES])


class Catalogue:
    """Features are numbered by shape, cell size, row and column. `compact` leaves out the ones
    that the vector scan would have to split."""

    def __init__(self, window: Window, family: Family, compact: bool = False) -> None:
        self.shapes = SHAPES[family]
        self._stride = window.width + 1
        self._plane_size = self._stride * (window.height + 1)
        self._grid = len(self.shapes), window.width + 2, window.height + 2
        shape, width, height = np.indices(self._grid).reshape(3, -1)
        facts = np.array([(s.columns, s.rows, s.tilted, s.load) for s in self.shapes])
        columns, rows, self._tilted, load = facts[shape].T
        across, down = columns * width, rows * height
        self._left = self._tilted * down
        self._columns = np.maximum(window.width + 1 - across - self._left, 0)
        self._rows = np.maximum(window.height + 1 - down - self._tilted * across, 0)
        self._rows[(width * height == 0) | (compact & (load * width * height > _ONE_STEP))] = 0
        self._starts = np.append(0, np.cumsum(self._columns * self._rows))
        self._sizes = np.stack([shape, width, height])
        if not len(self):
            raise Error(f"no {family} feature fits a {window.width}x{window.height} window")

    def __len__(self) -> int:
        return int(self._starts[-1])

    def feature(self, number: int) -> Feature:
        _, index, x, y, width, height = map(int, self._decode(np.array(number)))
        shape = self.shapes[index]
        if not shape.parts:
            return Lbp(x, y, width, height)
        rects = []
        for column, row, columns, rows, weight in shape.rects:
            right, down = column * width, row * height
            if shape.tilted:
                right, down = right - down, right + down
            rects.append(Rect(x + right, y + down, columns * width, rows * height, float(weight)))
        return Haar(tuple(rects), shape.tilted)

    def places(self, numbers: Array) -> Array:
        """For the kernels: shape, first point, and the steps to the next cell across and down.

        Points count through the upright integral image, and on through the tilted one.
        """
        size, shape, x, y, width, height = self._decode(numbers)
        tilted = self._tilted[size]
        origin = tilted * self._plane_size + y * self._stride + x
        across, down = width * (1 + tilted * self._stride), height * (self._stride - tilted)
        return np.stack([shape, origin, across, down], axis=1)

    def neighbours(self, numbers: Array) -> Array:
        """The features that are one small move from any of these."""
        _, shape, *box = self._decode(numbers)
        x, y, width, height = (np.stack(box, axis=1)[:, None] + _MOVES).T
        size = np.ravel_multi_index((shape, width, height), self._grid)
        column = x - self._left[size]
        fits = (column >= 0) & (column < self._columns[size]) & (y >= 0) & (y < self._rows[size])
        return np.unique((self._starts[size] + y * self._columns[size] + column)[fits])

    def _decode(self, numbers: Array) -> tuple[Array, ...]:
        size = np.searchsorted(self._starts, numbers, side="right") - 1
        y, column = np.divmod(numbers - self._starts[size], self._columns[size])
        shape, width, height = self._sizes[:, size]
        return size, shape, column + self._left[size], y, width, height


def window_for(family: Family, width: int, height: int) -> Window:
    """LBP codes need no normalising, so no window is too flat for them."""
    return Window(width, height, min_deviation=None) if family == "lbp" else Window(width, height)
