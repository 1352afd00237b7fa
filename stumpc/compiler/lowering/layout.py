"""The sizes of the pieces that an image is scanned in. They count window origins."""

from dataclasses import dataclass
from typing import NamedTuple

from stumpc.model import Window

WIDEST_VECTOR = 32  # lanes
TILE_COLUMNS, TILE_ROWS = 320, 256
_BLOCK_MARGIN = 6  # to look back along a row for OpenCV's skips
_VOTE_BYTES = 32 * 32  # of a field of a coarse pass


class Blocks(NamedTuple):
    columns: int = 128
    rows: int = 64
    queued_windows: int = 768
    open_ahead: bool = True  # normalise a row's windows before knowing which will be skipped


@dataclass(frozen=True)
class Layout:
    """Blocks hold exact integral images, and tiles hold 16-bit ones."""

    window: Window
    blocks: Blocks

    def scan_bytes(self, tilted: bool, coarse: bool) -> int:
        """At least the size of the `scan_memory` of `templates/scan/tiles.h`, on any CPU."""
        planes = 1 + tilted + (self.window.min_deviation is not None)
        diagonals = 2 * tilted * (self.block_stride + self.blocks.rows + self.window.height)
        lines = 17 * self.block_stride + 25 * self.blocks.queued_windows + 17 * self.blocks.columns
        return 4 * (planes * self.block_plane + diagonals) + lines + coarse * _VOTE_BYTES + 256

    @property
    def block_stride(self) -> int:
        return _BLOCK_MARGIN + self.blocks.columns + self.window.width

    @property
    def block_plane(self) -> int:
        return self.block_stride * (self.blocks.rows + self.window.height)

    @property
    def tile_stride(self) -> int:
        """An odd number of cache lines, so that a column of them spreads over the whole cache."""
        return (-(-(TILE_COLUMNS + self.window.width) // WIDEST_VECTOR) | 1) * WIDEST_VECTOR

    def block_offset(self, x: int, y: int, tilted: bool) -> int:
        return tilted * self.block_plane + y * self.block_stride + x

    def constants(self) -> dict[str, int]:
        return {
            "BLOCK_COLUMNS": self.blocks.columns,
            "BLOCK_ROWS": self.blocks.rows,
            "BLOCK_STRIDE": self.block_stride,
            "QUEUED_WINDOWS": self.blocks.queued_windows,
            "OPEN_AHEAD": int(self.blocks.open_ahead),
            "TILE_COLUMNS": TILE_COLUMNS,
            "TILE_ROWS": TILE_ROWS,
            "TILE_STRIDE": self.tile_stride,
        }
