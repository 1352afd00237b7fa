"""Write a step as the numbers and corners that `templates/vector/kernel.h` and `walk.h` read."""

from collections import defaultdict
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import NamedTuple

from stumpc.compiler.lowering.vector.forms import Corner, Form, Kind, twice
from stumpc.compiler.lowering.vector.program import MOST_NODES, Check, Node, Step

_UNUSED, _EVERY_LANE, _FIRST_SLOT = range(3)
MOST_SLOTS = 2 * MOST_NODES + _FIRST_SLOT
_ZERO = -32767  # the penalty that stands for none, so that limits compare as signed numbers


class Role(IntEnum):
    STUMP = 0
    TWIG = 1  # the last test on its way, below another
    FORK = 2


class Placed(NamedTuple):
    """A node, the slots that it reads and writes, and where its words lie within its step's."""

    node: Node
    role: Role
    slot: int
    child_slots: list[int]
    numbers: int = 0
    corners: int = 0


class _Run(NamedTuple):
    """Nodes that one loop evaluates. Runs sort into an order with parents before children."""

    round: int  # each round of trees reuses the slots
    depth: int
    kind: Kind
    role: Role
    multiplier: int


@dataclass
class Encoded:
    numbers: list[int] = field(default_factory=list)
    corners: list[Corner] = field(default_factory=list)
    placed: dict[Node, Placed] = field(default_factory=dict)  # of a step that is not walked


def encode(step: Step) -> Encoded:
    out = Encoded()
    for index, check in enumerate(step.checks):
        if step.is_walked:
            _write_walk(out, check, step.walks_alone)
        else:
            _write_runs(out, check, more_follow=index + 1 < len(step.checks))
    return out


def _header(check: Check, parts: int, start: int, flag: bool) -> list[int]:
    kept, start = (0xFFFF, start) if check.resumes else (0, start + _ZERO)
    return [parts, twice(kept), twice(start), twice(check.limit + _ZERO), int(flag)]


def _listed_corners(form: Form) -> list[Corner]:
    return form.corners[:4] + form.corners[::4] if form.kind is Kind.LBP else form.corners


def _write_runs(out: Encoded, check: Check, more_follow: bool) -> None:
    runs = _runs(check)
    start = check.start + sum(map(_paid_ahead, check.trees))
    out.numbers += _header(check, len(runs), start, more_follow)
    for run, members in sorted(runs.items()):
        out.numbers += run.kind * len(Role) + run.role, len(members), twice(run.multiplier)
        for placed in members:
            at = {"numbers": len(out.numbers), "corners": len(out.corners)}
            out.placed[placed.node] = placed._replace(**at)  # type: ignore[arg-type]
            out.numbers += *placed.node.form.numbers, *_tail(placed)
            out.corners += _listed_corners(placed.node.form)


def _runs(check: Check) -> dict[_Run, list[Placed]]:
    runs = defaultdict(list)
    rounds, used = 0, _FIRST_SLOT
    for tree in check.trees:
        if used + tree.size > MOST_SLOTS:
            rounds, used = rounds + 1, _FIRST_SLOT
        free, used = count(used), used + tree.size - 1
        reached = {tree: (_EVERY_LANE, 0)}
        for node in tree:
            slot, depth = reached[node]
            slots = [next(free) if child else _UNUSED for child in node.children]
            reached |= {c: (s, depth + 1) for c, s in zip(node.children, slots, strict=True) if c}
            role = Role.FORK if any(node.children) else Role.TWIG if depth else Role.STUMP
            run = _Run(rounds, depth, node.form.kind, role, node.form.multiplier)
            runs[run].append(Placed(node, role, slot, slots))
    return runs


def _paid_ahead(node: Node | None) -> int:
    """A last test charges its lower branch on arrival, so that one addition settles the rest."""
    return 0 if node is None or any(node.children) else node.rises[0]


def _tail(placed: Placed) -> list[int]:
    node, form = placed.node, placed.node.form
    if placed.role is Role.FORK:
        rises = (twice(node.rises[side] + _paid_ahead(node.children[side])) for side in (0, 1))
        return [*form.high, *form.low, *rises, placed.slot, *placed.child_slots]
    below, above = node.rises
    tail = [*(form.high if above > below else form.low), twice(above - below)]
    return tail + [placed.slot] * (placed.role is Role.TWIG)


def _write_walk(out: Encoded, check: Check, walks_alone: bool) -> None:
    out.numbers += _header(check, len(check.trees), check.start, walks_alone)
    roots = len(out.numbers)
    out.numbers += [0] * len(check.trees)
    for index, tree in enumerate(check.trees):
        out.numbers[roots + index] = _write_branch(out, tree)


def _write_branch(out: Encoded, node: Node) -> int:
    """Returns where it starts. The smaller subtree comes first, as the walk takes it first."""
    start, form = len(out.numbers), node.form
    out.numbers += form.kind, twice(form.multiplier), len(out.corners), *map(twice, node.rises)
    out.numbers += 0, 0, *form.numbers, *form.high, *form.low
    out.corners += _listed_corners(form)
    children = [(child, side) for side, child in enumerate(node.children) if child]
    for child, side in sorted(children, key=lambda pair: pair[0].size):
        out.numbers[start + 5 + side] = _write_branch(out, child)
    return start
