"""The sizes of the pieces that an image is scanned in."""

from dataclasses import dataclass
from typing import Self

from stumpc.model import Window

WIDEST_VECTOR = 32  # lanes


@dataclass(frozen=True)
class Layout:
    """Blocks hold exact integral images and tiles hold 16-bit ones; sizes count window origins."""

    window: Window
    block_columns: int = 128
    block_rows: int = 64
    block_margin: int = 6
    sieve_windows: int = 768
    open_ahead: int = 1  # normalise a row's windows before knowing which will be skipped
    tile_columns: int = 256
    tile_rows: int = 256

    @classmethod
    def small(cls, window: Window) -> Self:
        """Blocks for a microcontroller. Smaller ones would spend their time resizing overlaps."""
        return cls(window, block_columns=48, block_rows=32, sieve_windows=96, open_ahead=0)

    @classmethod
    def portable(cls, window: Window) -> Self:
        """Where blocks do the whole scan, larger ones resize fewer pixels twice."""
        return cls(window, block_columns=192, block_rows=128, sieve_windows=3072)

    def scan_bytes(self, tilted: bool) -> int:
        """At least the size of the `scan_memory` of `templates/scan/tiles.h`, on any CPU."""
        planes = 1 + tilted + (self.window.min_deviation is not None)
        diagonals = 2 * tilted * (self.block_stride + self.block_rows + self.window.height)
        lines = 17 * self.block_stride + 25 * self.sieve_windows + 17 * self.block_columns
        return 4 * (planes * self.block_plane + diagonals) + lines + 256

    @property
    def block_stride(self) -> int:
        return self.block_margin + self.block_columns + self.window.width

    @property
    def block_plane(self) -> int:
        return self.block_stride * (self.block_rows + self.window.height)

    @property
    def tile_stride(self) -> int:
        unit = 2 * WIDEST_VECTOR
        return -(-(self.tile_columns + self.window.width) // unit) * unit

    def tile_offset(self, x: int, y: int, tilted: bool) -> int:
        return (tilted * (self.tile_rows + self.window.height) + y) * self.tile_stride + x

    def block_offset(self, x: int, y: int, tilted: bool) -> int:
        return tilted * self.block_plane + y * self.block_stride + x

    def constants(self) -> dict[str, int]:
        names = """block_columns block_rows block_stride sieve_windows open_ahead
            tile_columns tile_rows tile_stride"""
        return {name.upper(): getattr(self, name) for name in names.split()}
