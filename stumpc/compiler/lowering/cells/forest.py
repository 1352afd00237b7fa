"""Lower rules to full trees with byte leaves, for `templates/cells/trees.h`.

Where that form holds a rule exactly, it is all that runs. Elsewhere it is rounded in the window's
favour, and only filters windows for the exact rules.
"""

import math
import typing
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, chain, takewhile

import numpy as np

from stumpc.compiler.lowering.cells.tile import Tile
from stumpc.compiler.lowering.table import Table, records
from stumpc.model import (
    All,
    Any,
    Graph,
    Less,
    NoisyOr,
    Prefilter,
    Rule,
    Sum,
    SuperTree,
)
from stumpc.model.ensemble import Ensemble
from stumpc.model.graphs import depth
from stumpc.model.reference import CERTAIN
from stumpc.model.refiners import DEEPEST
from stumpc.model.rules import Staged

SCORE_ONE = 256
_SUM, _ALL, _ANY = range(3)
_NO_BAR = -(1 << 30)  # beyond every total
_MOST_TREES_A_ROUND = 255
_HEAD, _SHORTEST_TAIL = 96, 64  # trees of a sum before a batch takes over, and after
_BLOCK = 16  # bytes that a vector loads at once, from any tree
_LEAF, _TOTAL = 127, 32767  # the largest of each, in vectors


@dataclass
class _Part:
    kind: int = _SUM
    first: int = 0
    count: int = 0
    narrow_rounds: int = 0
    first_tap: int = 0
    first_byte: int = 0
    threshold: int = _NO_BAR
    unit: int = 0
    bias: int = 0


class Forest:
    def __init__(self, tile: Tile) -> None:
        self._tile = tile
        self._parts: list[_Part] = []
        self._rounds: list[list[int]] = []
        self._taps: list[int] = []
        self._bytes: list[int] = []

    @property
    def depths(self) -> int:
        """A bit for each depth of tree."""
        return sum({1 << levels for _, levels, _ in self._rounds})

    def add_rule(self, rule: Rule) -> tuple[int, bool]:
        """The rule's part, and whether that gives its decisions and scores exactly."""
        self._parts.append(part := _Part())
        return len(self._parts) - 1, self._lower(rule, part)

    @property
    def tap_count(self) -> int:
        return len(self._taps)

    def add_regression(self, terms: Sequence[Graph[tuple[int, ...]]]) -> int:
        """Its part, or 0 if it has no trees."""
        if not terms:
            return 0
        self._parts.append(part := self._begun(_Part()))
        for term in terms:
            self._add_tree(part, term, term.leaves, _NO_BAR)
        part.narrow_rounds = part.count if len(terms) * _LEAF <= _TOTAL else 0
        return len(self._parts) - 1

    def suits_batches(self, index: int) -> bool:
        """Is it one sum, whose totals fit 16 bits?"""
        part = self._parts[index]
        return part.kind == _SUM and part.narrow_rounds == part.count

    def split_tail(self, index: int) -> int:
        """Cut an exact rule's last sum in two, if it is long, and give the second part or 0.

        The first then scores its plain total, from which the second goes on.
        """
        head = self._parts[index]
        if head.kind == _ALL:
            return self.split_tail(head.first + head.count - 1)
        if not self.suits_batches(index):
            return 0
        rounds = self._rounds[head.first : head.first + head.count]
        counts = list(accumulate(trees for _, _, trees in rounds))
        kept = bisect_left(counts, _HEAD) + 1
        if kept >= len(rounds) or counts[-1] - counts[kept - 1] < _SHORTEST_TAIL:
            return 0
        nodes = sum(trees * (2**levels - 1) for _, levels, trees in rounds[:kept])
        tail = replace(head, first=head.first + kept, count=head.count - kept)
        tail.first_tap += 2 * nodes
        tail.first_byte += 2 * nodes + counts[kept - 1]
        head.count = head.narrow_rounds = kept
        head.threshold, head.unit, head.bias = _NO_BAR, 1, 0
        self._parts.append(tail)
        return len(self._parts) - 1

    def tables(self, has_batches: bool) -> list[Table]:
        taps = np.array(self._taps, self._tile.tap_type)
        packed = self._tile.packed(taps) if has_batches else taps[:0]
        parts = [tuple(vars(part).values()) for part in self._parts]
        return [
            Table("parts", "part_row", records(parts, *["i4"] * len(parts[0]))),
            Table("rounds", "round_row", records(list(map(tuple, self._rounds)), "i4", "u1", "u1")),
            Table("taps", "tap_type", taps),
            Table("packed_taps", "tap_type", packed),
            Table("bytes", "int8_t", np.array(self._bytes + [0] * _BLOCK, "i1")),
        ]

    def _lower(self, rule: Rule, part: _Part) -> bool:
        match rule:
            case Sum():
                return self._lower_sum(rule, self._begun(part))
            case All() | Any():
                part.kind = _ALL if isinstance(rule, All) else _ANY
                part.first, part.count = len(self._parts), len(rule.rules)
                self._parts += (inner := [_Part() for _ in rule.rules])
                return all(list(map(self._lower, rule.rules, inner)))
            case SuperTree():
                return self._lower(rule.original, part)
            case Prefilter() if min(rule.ceilings, default=math.inf) == math.inf:
                return self._lower(All((rule.sum, rule.original)), part)
            case Prefilter():
                count = 1 + [ceiling < math.inf for ceiling in rule.ceilings].index(True)
                self._lower_sum(rule.sum, self._begun(part), count)
            case NoisyOr():
                self._lower(_any_with_a_share(rule), part)
            case Staged():
                return self._lower(rule.prefilter, part)
            case Ensemble():
                raise AssertionError("an ensemble reads only table rows")
            case _:
                typing.assert_never(rule)
        return False

    def _lower_sum(self, rule: Sum, part: _Part, count: int | None = None) -> bool:
        """With a `count`, only the floors of so many terms may reject."""
        terms = list(takewhile(lambda term: depth(term) <= DEEPEST, rule.terms[:count]))
        is_whole = count is None and len(terms) == len(rule.terms)
        unit, is_exact = _unit(rule, np.array([leaf for term in terms for leaf in term.leaves]))

        def bar(value: float) -> int:
            if math.isinf(value) or abs(value) > 1e60:
                return int(math.copysign(_NO_BAR, value))
            fine = math.ceil(SCORE_ONE * (value - (0 if is_exact else rule.rounding)))
            return max(_NO_BAR, min(-((math.ceil(SCORE_ONE * rule.bias) - fine) // unit), -_NO_BAR))

        low = high = 0
        floors = rule.floors or (-math.inf,) * len(terms)
        for term, floor in zip(terms, map(bar, floors), strict=False):
            leaves = [math.ceil(SCORE_ONE * leaf / unit) for leaf in term.leaves]
            self._add_tree(part, term, [(leaf,) for leaf in leaves], floor)
            low, high = low + min(leaves), high + max(leaves)
            if max(-low, high, floor) <= _TOTAL and part.narrow_rounds >= 0:
                part.narrow_rounds = part.count
            elif part.narrow_rounds >= 0:
                part.narrow_rounds = -part.count
            low = max(low, floor)
        if part.narrow_rounds < 0:
            part.narrow_rounds = ~part.narrow_rounds
        if is_whole:
            part.threshold = bar(rule.threshold)
        if is_whole and is_exact:
            part.unit, part.bias = unit, int(SCORE_ONE * (rule.bias - rule.threshold))
        return is_whole and is_exact

    def _begun(self, part: _Part) -> _Part:
        part.first, part.first_tap = len(self._rounds), len(self._taps)
        part.first_byte = len(self._bytes)
        return part

    def _add_tree(
        self, part: _Part, graph: Graph[object], leaves: Sequence[tuple[int, ...]], floor: int
    ) -> None:
        levels = max(depth(graph), 1)
        reached = [0 if graph.nodes else ~0]
        for _ in range(levels):
            reached = [child for place in reached for child in self._add_node(graph, place)]
        self._bytes += chain(*zip(*(leaves[~place] for place in reached), strict=True))
        last = self._rounds[-1] if part.count else None
        if last and last[:2] == [_NO_BAR, levels] and last[2] < _MOST_TREES_A_ROUND:
            last[:] = floor, levels, last[2] + 1
        else:
            self._rounds.append([floor, levels, 1])
            part.count += 1

    def _add_node(self, graph: Graph[object], place: int) -> tuple[int, int]:
        """A leaf above the lowest level becomes a test of nothing, with that leaf on both sides."""
        if place < 0:
            self._taps += self._tile.zero, self._tile.zero
            self._bytes.append(0)
            return place, place
        test, yes, no = graph.nodes[place]
        assert isinstance(test, Less)
        self._taps += self._tile.taps(test.feature)
        self._bytes.append(whole_threshold(test) - 1)
        return yes, no


def whole_threshold(test: Less) -> int:
    return math.ceil(max(-127, min(test.threshold, 128)))


def _unit(rule: Sum, leaves: np.ndarray[typing.Any, typing.Any]) -> tuple[int, bool]:
    """The worth of 1 in a leaf's byte, in 1 / SCORE_ONE, and whether nothing is lost by it."""
    fine = SCORE_ONE * np.append(leaves, [rule.bias, rule.threshold])
    largest = float(np.abs(fine[:-2]).max(initial=0))
    reach = sum(max(map(abs, term.leaves)) for term in rule.terms) + abs(rule.bias)
    room = 2 ** (24 if rule.precision == "float32" else 30)
    if SCORE_ONE * (reach + abs(rule.threshold)) < room and np.array_equal(fine, np.rint(fine)):
        unit = int(np.gcd.reduce(fine[:-2].astype(np.int64))) or 1
        if largest <= _LEAF * unit:
            return unit, True
    return 1 << math.ceil(math.log2(max(largest / (_LEAF - 1), 1))), False


def _any_with_a_share(rule: NoisyOr) -> Rule:
    """The views reach the threshold together only if one of them has its share of the odds."""
    if rule.threshold < 1 - CERTAIN + math.log(len(rule.views)):
        return Sum(())
    odds = math.exp(min(rule.threshold, CERTAIN))
    share = math.log(math.expm1(math.log1p(odds) / len(rule.views))) - 1e-9
    if any(view.floors for view in rule.views) and share < 0:
        return Sum(())  # a view that left at a floor may still have that share
    return Any(tuple(replace(view, threshold=view.threshold + share) for view in rule.views))
