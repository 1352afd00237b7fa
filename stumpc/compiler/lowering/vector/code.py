"""Write a step's checks as the code that `templates/vector/kernel.h` runs."""

from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

from stumpc.compiler.lowering.vector.checks import Check, Step
from stumpc.compiler.lowering.vector.forms import Shaped, Word, twice
from stumpc.model import Graph, Test

Shaper = Callable[[Test], Shaped | None]

STUMP, TWIG, FORK = range(3)
ROLES = 3
_ROLE_COSTS = (0, 1, 4)

_EVERY_LANE, _UNUSED, _FIRST_SLOT = range(3)
_MOST_NODES = 128  # of a term; deeper nodes count as their best leaf
MOST_SLOTS = 2 * _MOST_NODES + _FIRST_SLOT
_ZERO = -32767  # the penalty that stands for none, so that limits compare as signed numbers


@dataclass
class StepCode:
    lines: list[list[Word]] = field(default_factory=list)
    cost: float = 0
    slots: int = _FIRST_SLOT
    kinds: set[int] = field(default_factory=set)


class _Run(NamedTuple):
    """Nodes that one loop evaluates. Runs sort into an order with parents before children."""

    group: int
    depth: int
    kind: int
    multiplier: int


def write_step(step: Step, shape: Shaper) -> StepCode:
    code = StepCode()
    for index, check in enumerate(step):
        _CheckWriter(code, shape).write(check, more_follow=index + 1 < len(step))
    return code


class _CheckWriter:
    """A window pays, for each branch that it surely takes, the rise in the least penalty ahead."""

    def __init__(self, code: StepCode, shape: Shaper) -> None:
        self.code, self.shape = code, shape
        self.runs: dict[_Run, list[list[Word]]] = defaultdict(list)
        self.start = 0
        self.group, self.next_slot = 0, _FIRST_SLOT

    def write(self, check: Check, more_follow: bool) -> None:
        for term in check.terms:
            self._add_term(term)
        kept, start = (0xFFFF, self.start) if check.resumes else (0, self.start + _ZERO)
        header = (kept, start, check.limit + _ZERO)
        self.code.lines.append([len(self.runs), *map(twice, header), int(more_follow)])
        for run, nodes in sorted(self.runs.items()):
            self.code.lines += [run.kind, len(nodes), twice(run.multiplier)], *nodes
            self.code.kinds.add(run.kind)

    def _add_term(self, term: Graph[int]) -> None:
        if self.next_slot + _MOST_NODES > MOST_SLOTS:  # a new group of terms reuses the slots
            self.group, self.next_slot = self.group + 1, _FIRST_SLOT
        least, most = _extremes(term)
        root = 0 if term.nodes else ~0
        self.start += least[root]
        waiting = deque([(root, _EVERY_LANE, 0)] if least[root] < most[root] else [])
        room = _MOST_NODES - 1
        while waiting:
            at, slot, depth = waiting.popleft()
            test, yes, no = term.nodes[at]
            if (shaped := self.shape(test)) is None:
                continue
            rises, slots = [], []
            for child in (no, yes) if shaped.yes_is_above else (yes, no):
                rises.append(least[child] - least[at])
                slots.append(_UNUSED)
                if least[child] < most[child] and room:
                    slots[-1], self.next_slot, room = self.next_slot, self.next_slot + 1, room - 1
                    waiting.append((child, slots[-1], depth + 1))
            self._add_node(shaped, depth, slot, rises, slots)
        self.code.slots = max(self.code.slots, self.next_slot)

    def _add_node(
        self, shaped: Shaped, depth: int, slot: int, rises: list[int], slots: list[int]
    ) -> None:
        """`rises` and `slots` are for the branch below the threshold, then the one above."""
        below, above = rises
        threshold = shaped.high if above > below else shaped.low
        if slots != [_UNUSED, _UNUSED]:
            role = FORK
            tail = [*shaped.high, *shaped.low, slot, twice(below), slots[0], twice(above), slots[1]]
        elif slot != _EVERY_LANE:
            role, tail = TWIG, [*threshold, twice(above - below), twice(below), slot]
        else:
            role, tail = STUMP, [*threshold, twice(above - below)]
            self.start += below
        run = _Run(self.group, depth, shaped.shape * ROLES + role, shaped.multiplier)
        self.runs[run].append([*shaped.words, *tail])
        self.code.cost += shaped.cost + _ROLE_COSTS[role]


def _extremes(term: Graph[int]) -> tuple[list[int], list[int]]:
    """The least and the most penalty under each node and, at index ~i, of leaf i."""
    least = [0] * len(term.nodes) + list(reversed(term.leaves))
    most = least.copy()
    for index in reversed(range(len(term.nodes))):
        _, yes, no = term.nodes[index]
        least[index], most[index] = min(least[yes], least[no]), max(most[yes], most[no])
    return least, most
