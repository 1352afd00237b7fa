"""Mirrors and quarter turns of a window of cells. Each only permutes the cells and the bins."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stumpc.model.channels import BINS, Channel
from stumpc.model.features.cells import Tap
from stumpc.model.inputs import CellWindow

Edges = tuple[float, float, float, float]  # left, top, right, bottom


@dataclass(frozen=True)
class Transform:
    """Left and right swapped if `mirrored`, and then `turns` quarter turns anticlockwise."""

    mirrored: bool = False
    turns: int = 0

    def cells(self, cells: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """The cells (..., channels, rows, columns) of the transformed pictures."""
        sources = np.argsort([self.channel(channel) for channel in range(cells.shape[-3])])
        moved = cells[..., sources, :, :: -1 if self.mirrored else 1]
        return np.ascontiguousarray(np.rot90(moved, self.turns, (-2, -1)))

    def tap(self, tap: Tap, window: CellWindow) -> Tap:
        cell = tap.x, tap.y, tap.x + 1, tap.y + 1
        x, y, _, _ = self.edges(cell, window.columns, window.rows)
        return Tap(self.channel(tap.channel), int(x), int(y))

    def edges(self, edges: Edges, width: float = 0, height: float = 0) -> Edges:
        """Of a box in a window of this size. With no size, of a change to a box."""
        left, top, right, bottom = edges
        if self.mirrored:
            left, right = width - right, width - left
        for _ in range(self.turns):
            left, top, right, bottom = top, width - right, bottom, width - left
            width, height = height, width
        return left, top, right, bottom

    def angle(self, degrees: float) -> float:
        return 180 - (180 + (degrees if self.mirrored else -degrees) - 90 * self.turns) % 360

    def channel(self, channel: int) -> int:
        direction = channel - Channel.BIN_0
        if not 0 <= direction < BINS:
            return channel
        turned = (-direction if self.mirrored else direction) + self.turns * BINS // 2
        return Channel.BIN_0 + turned % BINS
