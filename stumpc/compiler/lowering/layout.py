"""The sizes of the pieces that an image is scanned in."""

from dataclasses import dataclass

from stumpc.model import Window

WIDEST_VECTOR = 32  # lanes


@dataclass(frozen=True)
class Layout:
    """Blocks hold exact integral images and tiles hold 16-bit ones; sizes count window origins."""

    window: Window
    block_columns: int = 128
    block_rows: int = 64
    block_margin: int = 6
    tile_columns: int = 256
    tile_rows: int = 256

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
        names = "block_columns block_rows block_stride tile_columns tile_rows tile_stride"
        return {name.upper(): getattr(self, name) for name in names.split()}
