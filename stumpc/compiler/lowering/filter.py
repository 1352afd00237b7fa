"""Lay out the vector filter: where windows change from bands to batches, and the tables of both."""

from collections.abc import Callable
from itertools import accumulate

import numpy as np

from stumpc.compiler.lowering.checks import steps
from stumpc.compiler.lowering.code import StepCode, write_step
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.shapes import Corner, Word
from stumpc.compiler.lowering.table import Table
from stumpc.model import Rule

MOST_STATIONS = 32
MOST_CHUNKS = 2048
_CHUNK = 8  # corners that are transposed together
_CHUNK_COST, _SEATING_COST = 12, 250  # in the cycles that shapes count in
_BANDS_END = 128  # of 256 lanes: no window stays in a band past a station that takes so many


class Filter:
    def __init__(self, rule: Rule, layout: Layout) -> None:
        self.layout = layout
        self.steps = [write_step(step, layout.window) for step in steps(rule)]
        self.chunks, self.cells = _cover(self.steps[1:])
        transposing = _SEATING_COST + _CHUNK_COST * len(self.chunks)
        self.leave = _leaving_shares([step.cost for step in self.steps], transposing)
        if len(self.chunks) > MOST_CHUNKS or not any(self.leave):
            self.chunks, self.leave = [], [0] * len(self.steps)

    def needs(self) -> dict[str, int]:
        """The constants that size the filter's memory and choose its loops."""
        return {
            "BATCH_CHUNKS": max(len(self.chunks), 1),
            "STATIONS": max(sum(map(bool, self.leave)), 1),
            "SLOTS": max((step.slots for step in self.steps), default=1),
            "KINDS_OF_RUN": sum({1 << kind for step in self.steps for kind in step.kinds}),
        }

    def tables(self) -> list[Table]:
        starts = accumulate((sum(map(len, step.lines)) for step in self.steps), initial=0)
        stations = np.where(self.leave, np.cumsum(np.array(self.leave) > 0) - 1, -1)
        rows = [*zip(starts, stations, self.leave, strict=False), (-1, -1, 0)]
        banded = next((i for i, share in enumerate(self.leave) if share >= _BANDS_END), None)
        batched = self.steps if self.chunks else []
        return [
            Table("steps", "step_row", np.array(rows, "i4,i4,i4")),
            _code("adjacent", self.steps[:banded], self._adjacent),
            _code("alternate", self.steps[:banded], self._alternate),
            _code("transposed", batched, lambda corner: self.cells.get(corner, 0)),
            Table("chunks", "int32_t", np.array([*map(self._adjacent, self.chunks), -1], "i4")),
        ]

    def _adjacent(self, corner: Corner) -> int:
        x, y, tilted = corner
        return 2 * (tilted * self.layout.tile_plane + y * self.layout.tile_stride + x)

    def _alternate(self, corner: Corner) -> int:
        x, y, tilted = corner
        return self._adjacent(Corner(x // 2 + x % 2 * self.layout.tile_stride // 2, y, tilted))


def _code(name: str, written: list[StepCode], address: Callable[[Corner], int]) -> Table:
    lines: list[list[Word]] = [line for step in written for line in step.lines]
    words = [word if isinstance(word, int) else address(word) for line in lines for word in line]
    starts = list(accumulate(map(len, lines), initial=0))
    return Table(name, "uint32_t", np.array(words, "u4"), starts)


def _cover(written: list[StepCode]) -> tuple[list[Corner], dict[Corner, int]]:
    """The fewest chunks that hold every corner, and each corner's place among them."""
    used = {w for step in written for line in step.lines for w in line if isinstance(w, Corner)}
    chunks: list[Corner] = []
    cells = {}
    for corner in sorted(used, key=lambda corner: corner[::-1]):
        if not chunks or chunks[-1][1:] != corner[1:] or corner.x >= chunks[-1].x + _CHUNK:
            chunks.append(corner)
        cells[corner] = _CHUNK * (len(chunks) - 1) + corner.x - chunks[-1].x
    return chunks, cells


def _leaving_shares(costs: list[float], transposing: float) -> list[int]:
    """Before each step, the 256ths of live lanes at which transposing them anew starts to pay.

    The work ahead of a window is estimated from how cascades thin out: the share of windows alive
    falls as the cost so far to the power 1.5.
    """
    spent = np.array(list(accumulate(costs, initial=100.0)))[:-1]
    ahead = np.cumsum((costs * spent**-1.5)[::-1])[::-1] * spent**1.5
    shares, last = [0] * len(costs), 100.0
    for index in range(1, len(costs)):
        share = int(LEAVE * ahead[index] / (ahead[index] + transposing))
        far_enough = spent[index] - last >= max(transposing / 16, last / 6)
        if share >= 16 and far_enough and np.count_nonzero(shares) < MOST_STATIONS:
            shares[index], last = share, spent[index]
    return shares


LEAVE = 200
