"""The memory that holds a tile's cells: rows of channels, each `stride` bytes long."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.target import Target
from stumpc.model import CellWindow, Feature
from stumpc.model.channels import MARGIN
from stumpc.model.features.cells import Cell, CellPair
from stumpc.model.limits import MAX_WINDOW_CELLS

FIRST_SMALL_OCTAVE = 2  # with little memory, grey is worked out from the frame before this octave
_PACKED_UNIT = 8  # so that x86 scales a packed tap to any vector for free
_LANES = 32  # of the widest vector
# A scan whose tables come at run time has room for any window.
_LARGEST = CellWindow(4 * MAX_WINDOW_CELLS, 4 * MAX_WINDOW_CELLS)


def kept_octaves(window: CellWindow) -> list[int]:
    """With little memory: the pixels across each value of the first octave of each plane."""
    return [1 << FIRST_SMALL_OCTAVE, *[window.cell] * (2 * window.colour)]


@dataclass(frozen=True)
class Tile:
    """`columns` and `rows` count windows. After `spare_rows` rows, the cells slide up."""

    window: CellWindow
    columns_read: int  # of the model's own window, which may be narrower
    largest_cell: int
    columns: int = 192
    rows: int = 128
    spare_rows: int = 64
    lanes: int = _LANES

    @classmethod
    def of(cls, window: CellWindow, crops: Sequence[CellWindow], target: Target) -> Self:
        """The rows of a second stage's `crops` are made in it too."""
        cell = max(each.cell for each in (window, *crops))
        if target.small:
            columns = 20 if window.colour else 40  # narrower, to leave room for colour's octaves
            columns = max([columns, *(crop.columns - window.columns + 1 for crop in crops)])
            return cls(window, window.columns, cell, columns, rows=512, spare_rows=2, lanes=1)
        if target.interpreted:
            return cls(_LARGEST, window.columns, _LARGEST.cell)
        return cls(window, window.columns, cell)

    @cached_property
    def stride(self) -> int:
        """With room for a whole vector of cells after the last."""
        return (self.columns + self.window.columns + 2 * self.lanes - 2) // self.lanes * self.lanes

    @cached_property
    def zero(self) -> int:
        """The tap that always reads 0. It follows the first row's last channel."""
        return self.window.shape[0] * self.stride

    @cached_property
    def row_bytes(self) -> int:
        return self.zero + self.stride

    @property
    def tap_type(self) -> str:
        packed_row = _PACKED_UNIT * self.window.columns * (self.window.shape[0] + 1)
        row = max(self.row_bytes, packed_row * (self.lanes > 1))
        return "uint16" if self.window.rows * row <= 1 << 16 else "uint32"

    def taps(self, feature: Feature) -> tuple[int, int]:
        """The places of the byte to take and the byte to take from it."""
        assert isinstance(feature, Cell | CellPair)
        first = feature.y * self.row_bytes + feature.channel * self.stride + feature.x
        if isinstance(feature, Cell):
            return first, self.zero
        row = feature.other_y * self.row_bytes
        return first, row + feature.other_channel * self.stride + feature.other_x

    def packed(self, taps: NDArray[Any]) -> NDArray[Any]:
        """The same taps in `templates/cells/batch.h`."""
        rows, x = np.divmod(taps, self.stride)
        return np.asarray(_PACKED_UNIT * (rows * self.columns_read + x), taps.dtype)

    def scan_bytes(self, views: int) -> int:
        """At least the size of a `scan_memory` and a `picture` without vectors, on any CPU."""
        cell, line = self.largest_cell, self.stride + 2 * MARGIN
        maker = (2 * cell + 15) * (cell * line + 8) + 121 * line
        return (self.window.rows + self.spare_rows) * self.row_bytes + maker + 64 * views + 2048

    def constants(self) -> dict[str, int]:
        return {
            "CHANNELS": self.window.shape[0],
            "WINDOW_ROWS": self.window.rows,
            "WINDOW_COLUMNS": self.window.columns,
            "LARGEST_CELL": self.largest_cell,
            "TILE_COLUMNS": self.columns,
            "TILE_ROWS": self.rows,
            "TILE_STRIDE": self.stride,
            "SPARE_ROWS": self.spare_rows,
        }
