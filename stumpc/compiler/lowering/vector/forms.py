"""Lower a test to one of the forms that `templates/vector/kernel.h` evaluates in 16 bits."""

import math
from enum import IntEnum
from itertools import pairwise
from typing import NamedTuple

from stumpc.compiler.lowering.taps import area, is_whole, magnitude, merged_corners, reach
from stumpc.model import Haar, InSet, Lbp, Less, Rect, Test, Window
from stumpc.model.features.lbp import LBP_RING

_PIECE_PIXELS = 257  # so many pixels still sum to 16 bits
_MOST_PIECES = 2000
_ROOM = 32767


class Corner(NamedTuple):
    x: int
    y: int
    tilted: bool = False


class Kind(IntEnum):
    EDGE = 0
    LINE = 1
    CHECKER = 2
    PIECES = 3
    LBP = 4
    LARGE_LBP = 5


class Form(NamedTuple):
    """A value above `high` is surely above the threshold, one not above `low` surely below it."""

    kind: Kind
    corners: list[Corner]
    numbers: list[int]
    cost: float  # in cycles a vector, roughly
    yes_is_above: bool
    low: tuple[int, ...] = ()
    high: tuple[int, ...] = ()
    multiplier: int = 0


def twice(value: int) -> int:
    """A 16-bit constant in both halves of a word."""
    return (value & 0xFFFF) * 0x10001


def deviation_error(window: Window) -> float:
    """How far, relatively, the filter's deviation of a usable window can be from the true one."""
    least = window.min_deviation or 1.0
    variance_error = 255**2 * 2**-21 + 1 / window.inner_area
    return 1 - math.sqrt(max(1 - variance_error / least**2, 0.1)) + 0.51 / (256 * least) + 1e-6


def form_of(test: Test, window: Window) -> Form | None:
    """None means that the feature is too large to be worth filtering by."""
    if isinstance(test, InSet):
        assert isinstance(test.feature, Lbp)
        return _lbp(test.feature, test.members)
    feature = test.feature
    assert isinstance(feature, Haar) and isinstance(test, Less) and window.min_deviation
    # The bar that the weighted pixel sum is held against, for each unit of deviation.
    size = reach(feature)
    beyond = 1.01 * (size + 1e-6 * magnitude(feature)) / window.min_deviation + 1e-9
    bar = max(-beyond, min(test.threshold * window.inner_area, beyond))
    error = deviation_error(window)
    margin = abs(bar) * error / (1 - error)
    if size <= _ROOM and 256 * (abs(bar) + margin) < _ROOM - 1 and is_whole(feature):
        return _merged(feature, bar, margin) or _pieces(feature, size, bar, margin)
    return _pieces(feature, size, bar, margin)


def _factors(bar: float, margin: float) -> tuple[int, int]:
    """What to multiply 256 deviations by, in 65536ths, to fall below and not below the bar."""
    return twice(math.ceil(256 * (bar - margin)) - 1), twice(math.ceil(256 * (bar + margin)))


def _merged(feature: Haar, bar: float, margin: float) -> Form | None:
    by_weight: dict[int, list[Corner]] = {}
    for (x, y), weight in merged_corners(feature).items():
        by_weight.setdefault(weight, []).append(Corner(x, y, feature.tilted))
    counts = {weight: len(corners) for weight, corners in by_weight.items()}
    heavy = max(counts, default=0)

    def pairs(weight: int) -> list[Corner]:
        return [c for pair in zip(by_weight[weight], by_weight[-weight], strict=True) for c in pair]

    for sign in (1, -1):
        if counts == {sign: 4, -2 * sign: 4, 4 * sign: 1}:
            low, high = _factors(sign * bar, margin)
            corners = by_weight[sign] + by_weight[-2 * sign] + by_weight[4 * sign]
            return Form(Kind.CHECKER, corners, [], 6, sign < 0, (low,), (high,))
    low, high = _factors(bar, margin)
    if counts == {1: 2, -1: 2, 2: 1, -2: 1}:
        return Form(Kind.EDGE, pairs(1) + pairs(2), [], 4.5, False, (low,), (high,))
    if counts == {1: 4, -1: 4}:
        return Form(Kind.LINE, pairs(1), [], 5.5, False, (low,), (high,), 1)
    if heavy > 1 and counts == {1: 2, -1: 2, heavy: 2, -heavy: 2}:
        return Form(Kind.LINE, pairs(1) + pairs(heavy), [], 5.5, False, (low,), (high,), heavy)
    return None


def _pieces(feature: Haar, size: float, bar: float, margin: float) -> Form | None:
    """Each piece's sum fits 16 bits, and is scaled down until their total does too."""
    layouts = [feature.rects] if feature.tilted else [feature.rects, _disjoint(feature.rects)]
    pieces = min(
        ([piece for rect in rects for piece in _cut(rect, feature.tilted)] for rects in layouts),
        key=len,
    )
    if len(pieces) > _MOST_PIECES:
        return None
    heaviest = max((abs(piece.weight) for piece in pieces), default=0)
    needs = (
        size * 1.001 * _ROOM / (_ROOM - 2 * len(pieces) - 2),
        65536 * heaviest,
        256 * (abs(bar) + margin),
    )
    unit = 2.0 ** math.ceil(math.log2(max(*needs, 1e-30) / (_ROOM - 2)))
    weights = [round(piece.weight * 65536 / unit) for piece in pieces]
    corners = [corner for piece in pieces for corner in _corners(piece, feature.tilted)]
    numbers = [len(pieces), twice(round(sum(weights) / 2)), *map(twice, weights)]
    blur = 0.5 + 2**-21 * magnitude(feature) / unit
    for piece, weight in zip(pieces, weights, strict=True):
        blur += abs(weight - piece.weight * 65536 / unit)
    low, high = _factors(bar / unit, margin / unit)
    below, above = (low, twice(-math.ceil(blur + len(pieces)))), (high, twice(math.ceil(blur)))
    return Form(Kind.PIECES, corners, numbers, 2 + 2.5 * len(pieces), False, below, above)


def _disjoint(rects: tuple[Rect, ...]) -> tuple[Rect, ...]:
    """The same pixel weights, by upright rectangles that do not overlap."""
    xs = sorted({x for rect in rects for x in (rect.x, rect.x + rect.width)})
    ys = sorted({y for rect in rects for y in (rect.y, rect.y + rect.height)})

    def weight(x: int, y: int) -> float:
        return sum(r.weight for r in rects if 0 <= x - r.x < r.width and 0 <= y - r.y < r.height)

    return tuple(
        Rect(left, top, right - left, bottom - top, weight(left, top))
        for left, right in pairwise(xs)
        for top, bottom in pairwise(ys)
    )


def _cut(rect: Rect, tilted: bool) -> list[Rect]:
    if not area(rect, tilted) or not rect.weight:
        return []
    most = _PIECE_PIXELS // (2 if tilted else 1)
    widths = {-(-rect.width // parts) for parts in range(1, rect.width + 1)}
    across, down = min(
        ((width, most // width) for width in sorted(widths) if width <= most),
        key=lambda size: -(-rect.width // size[0]) * -(-rect.height // size[1]),
    )
    return [
        Rect(
            rect.x + u - tilted * v, rect.y + v + tilted * u,
            min(across, rect.width - u), min(down, rect.height - v), rect.weight,
        )
        for u in range(0, rect.width, across)
        for v in range(0, rect.height, down)
    ]  # fmt: skip


def _corners(rect: Rect, tilted: bool) -> list[Corner]:
    """In the order of alternating signs."""
    a, b, c, d = (Corner(x, y, tilted) for x, y in rect.corners(tilted))
    return [a, b, d, c]


def _lbp(feature: Lbp, members: frozenset[int]) -> Form:
    complements = sum(1 << (255 - member) for member in members)
    bits = [complements >> shift & 0xFFFFFFFF for shift in range(0, 256, 32)]
    if feature.width * feature.height <= _PIECE_PIXELS:
        corners = [Corner(*feature.cell(x, y)[:2]) for y in range(4) for x in range(4)]
        return Form(Kind.LBP, corners, bits, 14, True)
    cells = [_cut(feature.cell(*place), False) for place in ((1, 1), *LBP_RING)]
    corners = [corner for cell in cells for piece in cell for corner in _corners(piece, False)]
    return Form(Kind.LARGE_LBP, corners, [len(cells[0]), *bits], len(corners), True)
