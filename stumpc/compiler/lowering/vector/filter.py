"""Lay out the vector filter: where windows change from bands to batches, and the tables of both."""

from functools import cache, partial
from itertools import accumulate, count
from typing import NamedTuple

import numpy as np

from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.table import Table
from stumpc.compiler.lowering.vector.checks import proofs, steps
from stumpc.compiler.lowering.vector.code import StepCode, write_step
from stumpc.compiler.lowering.vector.forms import Corner, shape
from stumpc.model import Rule

MOST_STATIONS = 32
MOST_CHUNKS = 2048
_WIDTHS = (8, 4, 2)  # of the chunks of corners that are transposed together
_CHUNK_COST, _SEATING_COST = 12, 250  # in the cycles that shapes count in
_MOST_LEAVING = 120  # of 256 lanes, where transposing costs nothing beside the work ahead
_BANDS_END = 88  # of 256 lanes: no window stays in a band past a station that takes so many


class _Chunk(NamedTuple):
    width: int
    first: Corner


class Filter:
    def __init__(self, rule: Rule, layout: Layout) -> None:
        self.layout = layout
        shaper = cache(partial(shape, window=layout.window))  # the proofs repeat the tests
        self.steps = [write_step(step, shaper) for step in steps(rule)]
        self.proofs = [write_step(step, shaper) for step in proofs(rule)]
        self.chunks, self.cells = _cover(self.steps[1:] + self.proofs)
        transposing = _SEATING_COST + _CHUNK_COST * len(self.chunks)
        self.leave = _leaving_shares([step.cost for step in self.steps], transposing)
        if len(self.chunks) > MOST_CHUNKS:
            self.leave, self.proofs = [0] * len(self.steps), []
        if not (any(self.leave) or self.proofs):
            self.chunks = []

    def needs(self) -> dict[str, int]:
        """The constants that size the filter's memory and choose its loops."""
        written = self.steps + self.proofs
        return {
            "BAND_WORDS": 1 << max(self._band_words().bit_length(), 16),
            "BATCH_CHUNKS": max(len(self.chunks), 1),
            "STATIONS": sum(map(bool, self.leave)) + 1,
            "SLOTS": max((step.slots for step in written), default=1),
            "KINDS_OF_RUN": sum({1 << kind for step in written for kind in step.kinds}),
        }

    def tables(self) -> list[Table]:
        lines = [line for step in self.steps + self.proofs for line in step.lines]
        words = [word for line in lines for word in line]
        code = [word if isinstance(word, int) else 4 * self.cells.get(word, 0) for word in words]
        banded = words[: self._band_words()]
        corners = [(at, *word) for at, word in enumerate(banded) if isinstance(word, Corner)]
        return [
            Table("steps", "step_row", np.array(self._step_rows(), "i4,i4,i4")),
            Table("code", "uint32_t", np.array(code, "u4")),
            Table("band_size", "int32_t", np.array([len(banded), len(corners)], "i4")),
            Table(
                "corners", "corner_row", np.array(corners, np.dtype("u4,u2,u2,u2", align=True)),
            ),
            Table("chunks", "int32_t", np.array(self._chunk_lists(), "i4")),
        ]  # fmt: skip

    def _band_words(self) -> int:
        end = next((i for i, share in enumerate(self.leave) if share >= _BANDS_END), None)
        return sum(len(line) for step in self.steps[:end] for line in step.lines)

    def _step_rows(self) -> list[tuple[int, int, int]]:
        sizes = (sum(map(len, step.lines)) for step in self.steps + self.proofs)
        starts, stations = accumulate(sizes, initial=0), count()
        rows = [(next(starts), next(stations) if share else -1, share) for share in self.leave]
        rows.append((-1, next(stations) if self.proofs else -1, 0))
        return [*rows, *((next(starts), -1, 0) for _ in self.proofs), (-1, -1, 0)]

    def _chunk_lists(self) -> list[int]:
        offsets = []
        for wanted in _WIDTHS:
            firsts = (first for width, first in self.chunks if width == wanted)
            offsets += [*(2 * self.layout.tile_offset(*first) for first in firsts), -1]
        return offsets


def _cover(written: list[StepCode]) -> tuple[list[_Chunk], dict[Corner, int]]:
    """The fewest chunks that hold every corner, widest first, and each corner's place in them."""
    used = {w for step in written for line in step.lines for w in line if isinstance(w, Corner)}
    runs: list[list[Corner]] = []
    for corner in sorted(used, key=lambda corner: corner[::-1]):
        if not runs or runs[-1][0][1:] != corner[1:] or corner.x >= runs[-1][0].x + _WIDTHS[0]:
            runs.append([])
        runs[-1].append(corner)
    chunks = [
        _Chunk(min(width for width in _WIDTHS if width > run[-1].x - run[0].x), run[0])
        for run in runs
    ]
    chunks.sort(key=lambda chunk: -chunk.width)
    cells = (first._replace(x=first.x + i) for width, first in chunks for i in range(width))
    return chunks, {corner: place for place, corner in enumerate(cells)}


def _leaving_shares(costs: list[float], transposing: float) -> list[int]:
    """Before each step, the 256ths of live lanes at which transposing them anew starts to pay.

    The work ahead of a window is estimated from how cascades thin out: the share of windows alive
    falls as the cost so far to the power 1.5.
    """
    spent = np.array(list(accumulate(costs, initial=100.0)))[:-1]
    ahead = np.cumsum((costs * spent**-1.5)[::-1])[::-1] * spent**1.5
    shares, last = [0] * len(costs), 100.0
    for index in range(1, len(costs)):
        share = int(_MOST_LEAVING * ahead[index] / (ahead[index] + transposing))
        far_enough = spent[index] - last >= max(transposing / 24, last / 6)
        if share >= 16 and far_enough and np.count_nonzero(shares) < MOST_STATIONS - 1:
            shares[index], last = share, spent[index]
    return shares
