"""The first steps as calls for `templates/vector/head.c.j2`, with their geometry spelt out.

Nearly every upright feature is a grid: the same weights down each of a few columns. Code that
knows this combines rows first, from aligned loads, and only then shifts the columns into place.
"""

from typing import NamedTuple

from stumpc.compiler.lowering.vector.encoding import Encoded, Placed, Role
from stumpc.compiler.lowering.vector.forms import Corner, Form, Kind
from stumpc.compiler.lowering.vector.program import Step

_MOST_PIECES = 12  # that are worth writing out


class Call(NamedTuple):
    function: str
    arguments: tuple[int, ...]


class Statement(NamedTuple):
    """`calls` add up to the feature. With none, the tables' own code computes it."""

    kind: str
    role: str
    calls: list[Call]
    numbers: int  # where the feature's own begin
    tail: int  # and where its thresholds do
    corners: int
    multiplier: int
    slots: tuple[int, ...]  # that it reads and writes, as far as its role has them


def statements(step: Step, encoded: Encoded) -> list[Statement]:
    return [_statement(encoded.placed[node]) for node in step.nodes]


def _statement(placed: Placed) -> Statement:
    form = placed.node.form
    slots = (placed.slot, *placed.child_slots)[: {Role.STUMP: 0, Role.TWIG: 1}.get(placed.role, 3)]
    places = placed.numbers, placed.numbers + len(form.numbers), placed.corners
    return Statement(
        form.kind.name, placed.role.name, _calls(form), *places, form.multiplier, slots
    )


def _calls(form: Form) -> list[Call]:
    corners = form.corners
    if form.kind is Kind.LARGE_LBP or any(corner.tilted for corner in corners):
        return []
    if form.kind is Kind.LBP:
        first, second = corners[0], corners[5]
        return [Call("lbp_grid", (*first[:2], second.x - first.x, second.y - first.y))]
    if form.kind is Kind.PIECES:
        pieces = zip(corners[::4], corners[2::4], strict=True)
        calls = [Call("rectangle", (a.x, d.x, a.y, d.y)) for a, d in pieces]
        return calls if len(calls) <= _MOST_PIECES else []
    return _grid(form)


def _grid(form: Form) -> list[Call]:
    heavy = form.multiplier
    if form.kind is Kind.CHECKER:
        xs, ys = (sorted({corner[axis] for corner in form.corners}) for axis in (0, 1))
        is_grid = len(xs) == len(ys) == 3 and form.corners[8] == Corner(xs[1], ys[1])
        is_grid &= all(c.x in xs[::2] and c.y in ys[::2] for c in form.corners[:4])
        return [Call("checker", (*xs, *ys))] * is_grid
    if form.kind is Kind.EDGE:
        name, weights, pattern, factor = "edge", [1, -1, 1, -1, 2, -2], [1, -2, 1], []
    else:
        pattern = [1, -1, heavy, -heavy]
        name, weights, factor = "line", [1, -1, 1, -1, heavy, -heavy, heavy, -heavy], [heavy]
    for along, direction in enumerate(("across", "down")):
        taps = {(c[1 - along], c[along]): w for c, w in zip(form.corners, weights, strict=True)}
        sides = sorted({side for side, _ in taps})
        for near, far in (sides, sides[::-1]) if len(sides) == 2 else ():
            line = sorted((w, place) for (side, place), w in taps.items() if side == near)
            mirrored = all(taps.get((far, place)) == -w for w, place in line)
            if mirrored and [w for w, _ in line] == sorted(pattern):
                order = sorted(range(len(pattern)), key=pattern.__getitem__)
                places = [line[order.index(index)][1] for index in range(len(pattern))]
                return [Call(f"{name}_{direction}", (*places, near, far, *factor))]
    return []
