"""Lower a rule to the tables, constants and generated head of `templates/vector/filter.h`."""

import math
from functools import cache, partial
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.table import Table
from stumpc.compiler.lowering.vector import head, schedule
from stumpc.compiler.lowering.vector.checks import chains
from stumpc.compiler.lowering.vector.encoding import MOST_SLOTS, Role, encode
from stumpc.compiler.lowering.vector.forms import Corner, Kind, deviation_error, form_of
from stumpc.compiler.lowering.vector.program import Step
from stumpc.compiler.lowering.vector.survival import windows_of_scenes
from stumpc.model import Rule, Window
from stumpc.model.rules import tests

_MOST_QUEUES = 48
_MOST_BATCH_CORNERS = 16384
_CHUNK = 8  # corners that are transposed together
_CHUNK_COST, _QUEUEING_COST = 29, 250  # in the cycles that forms count in
_HEAD_COST, _NARROW_HEAD_COST = 1100, 250
_WALK_THINNING = 0.3  # a thin vector meets fewer of the nodes of a deep tree, by this power
_CORNERS_A_TEST = 8  # that can be copied in the time of one exact test


class HeadStep(NamedTuple):
    place: int
    statements: list[head.Statement]
    is_wide_only: bool  # 16-byte vectors gain too little from it to wait for the C compiler


class Filter:
    """With `interpreted`, nothing is measured or generated, and the constants suit any model."""

    def __init__(
        self, rule: Rule, window: Window, planes: int, interpreted: bool, free: int | None = None
    ) -> None:
        self._window, self._planes, self._interpreted = window, planes, interpreted
        self._corners = planes * (window.width + 1) * (window.height + 1)
        self._can_batch = self._corners <= _MOST_BATCH_CORNERS and window.width < 32 * _CHUNK
        self._is_long = _CORNERS_A_TEST * sum(1 for _ in tests(rule)) > self._corners
        former = cache(partial(form_of, window=window))
        windows = None if interpreted else windows_of_scenes(window)
        self.chains = [schedule.ordered(chain, former, windows, free) for chain in chains(rule)]
        self._chunks = self._used_chunks()
        transposing = _QUEUEING_COST + _CHUNK_COST * self._chunk_count()
        for chain in self.chains:
            if self._can_batch:
                schedule.place_queues(chain, transposing, _MOST_QUEUES // len(self.chains))
            if not interpreted:
                schedule.choose_head(chain, _HEAD_COST * min(1.5 / len(self.chains), 1))
        self._steps = [step for chain in self.chains for step in (*chain, Step([]))]
        self._encoded = [encode(step) for step in self._steps]

    def constants(self) -> dict[str, int]:
        """Those that size the filter's memory and choose its loops."""
        window = self._window
        least = 256 * (window.min_deviation or 0) * (1 - deviation_error(window))
        placed = [each for encoded in self._encoded for each in encoded.placed.values()]
        walked = [
            node for step in self._steps if step.checks and step.is_walked for node in step.nodes
        ]
        runs = {each.node.form.kind * len(Role) + each.role for each in placed}
        corners = sum(len(encoded.corners) for encoded in self._encoded)
        own = {
            "FLAT_DEVIATION": min(math.ceil(least) - 1, 32767),
            "BATCH_CORNERS": self._corners if self._can_batch else 0,
            "FILTER_CORNERS": max(corners, 1),
            "FILTER_STEPS": len(self._steps),
            "QUEUES": max(sum(step.has_queue for step in self._steps), 1),
            "SLOTS": max((max(1, *each.child_slots) for each in placed), default=1) + 1,
            "KINDS_OF_RUN": sum(1 << run for run in runs),
            "KINDS_WALKED": sum({1 << node.form.kind for node in walked}),
            "HAS_HEAD": int(any(step.in_head for step in self._steps)),
        }
        if not self._interpreted:
            return own
        kinds = [kind for kind in Kind if kind >= Kind.LBP or window.min_deviation]
        return own | {
            "FILTER_CORNERS": 1 << max(corners.bit_length(), 16),
            "FILTER_STEPS": 1 << max(len(self._steps).bit_length(), 8),
            "QUEUES": _MOST_QUEUES,
            "SLOTS": MOST_SLOTS,
            "KINDS_OF_RUN": sum(1 << kind * len(Role) + role for kind in kinds for role in Role),
            "KINDS_WALKED": sum(1 << kind for kind in kinds),
        }

    def tables(self) -> list[Table]:
        numbers = [number for encoded in self._encoded for number in encoded.numbers]
        corners = [self._place(corner) for encoded in self._encoded for corner in encoded.corners]
        facts = [(len(self._steps), self._chunk_count(), self._is_long)]
        return [
            Table("outline", "outline_row", np.array(facts, "i4"), "The filter at a glance"),
            Table("steps", "step_row", np.array(self._step_rows(), "i4"), "Its steps, in order"),
            Table("numbers", "uint32_t", np.array(numbers, "u4"), "Their thresholds and penalties"),
            Table(
                "corners",
                "uint32_t",
                8 * np.array([*corners, 0], "u4"),
                "The corners that they read",
            ),
            Table(
                "chunks", "uint32_t", self._chunks, "For each row, the corners that batches need"
            ),
        ]

    def head(self) -> list[HeadStep]:
        found, spent = [], 0.0
        for index, (step, encoded) in enumerate(zip(self._steps, self._encoded, strict=True)):
            spent = spent + step.cost if step.in_head else 0
            if step.in_head:
                is_wide_only = spent > _NARROW_HEAD_COST
                found.append(HeadStep(index, head.statements(step, encoded), is_wide_only))
        return found

    def _place(self, corner: Corner) -> int:
        return self._row(corner) * (self._window.width + 1) + corner.x

    def _row(self, corner: Corner) -> int:
        return corner.tilted * (self._window.height + 1) + corner.y

    def _used_chunks(self) -> NDArray[np.uint32]:
        rows = [0] * (self._planes * (self._window.height + 1) * self._can_batch)
        nodes = (node for chain in self.chains for step in chain[1:] for node in step.nodes)
        for corner in {c for node in nodes for c in node.form.corners} if rows else ():
            rows[self._row(corner)] |= 1 << corner.x // _CHUNK
        return np.array(rows, "u4")

    def _chunk_count(self) -> int:
        return sum(row.bit_count() for row in self._chunks.tolist())

    def _step_rows(self) -> list[tuple[int, ...]]:
        rows, queues, numbers, corners = list[tuple[int, ...]](), count(), 0, 0
        for index, (step, encoded) in enumerate(zip(self._steps, self._encoded, strict=True)):
            way = 2 if not step.checks else int(step.is_walked)
            queue = next(queues) if step.has_queue else -1
            rows.append((way, numbers, corners, queue, *self._stretch(index)))
            numbers, corners = numbers + len(encoded.numbers), corners + len(encoded.corners)
        return rows

    def _stretch(self, index: int) -> tuple[int, int, int]:
        """The costs in a band and in a batch, and the 256ths rejected, up to the next queue."""
        if not self._steps[index].has_queue:
            return 0, 0, 0
        later = takewhile(lambda step: step.checks and not step.has_queue, self._steps[index + 1 :])
        steps = [self._steps[index], *later]
        in_band = sum(
            s.cost * (len(s.nodes) ** -_WALK_THINNING if s.is_walked else 1) for s in steps
        )
        rejected = 256 * (1 - math.prod(step.passing for step in steps))
        return round(in_band), round(sum(step.cost for step in steps)), round(rejected)
