"""Lower a sum over table rows to the tables that `templates/rows/` runs on many rows at once."""

import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from stumpc.compiler.lowering.table import C_TYPES, Table, literal, records
from stumpc.model import Column, Columns, Graph, InSet, Less, Rule, Sum, Test
from stumpc.model.graphs import round_up
from stumpc.model.rules import tests, unshortened

_LOWEST_RANK, _ALWAYS = -127, -128
_MOST_THRESHOLDS = 253  # with NaN and the values above them all, 255 ranks
_MOST_NODES = 255  # a tree's labels are bytes
_SETS_AT_ONCE = 8
_OVERREAD = 12  # a small tree's leaves are loaded as whole vectors
_BITS = {"float32": "uint32_t", "float64": "uint64_t"}


class Batch(ABC):
    """`precision` is that of the values in vectors, which is at least that of the columns."""

    def __init__(self, rule: Sum, columns: Columns, precision: str) -> None:
        self.rule, self.columns, self.precision = rule, columns, precision
        self.planes = 1

    @abstractmethod
    def tables(self) -> list[Table]: ...

    def constants(self) -> dict[str, object]:
        used = len({test.feature for test in tests(self.rule)})
        row_bytes = self.columns.count * np.dtype(self.columns.precision).itemsize
        return {
            "ONLY_STUMPS": int(isinstance(self, Stumps)),
            "PLANES": self.planes,
            "TERM_COUNT": len(self.rule.terms),
            # Of whole rows, which is a waste unless most of their cache lines are read.
            "FETCHED_BYTES": row_bytes * (row_bytes <= 64 * min(used, len(self.rule.terms) / 4)),
            "SUM_BIAS": literal(self.rule.bias, self.rule.precision),
            "SUM_THRESHOLD": literal(self.rule.threshold),
        }

    def types(self) -> dict[str, str]:
        return {
            "value": C_TYPES[self.precision],
            "value_bits": _BITS[self.precision],
            "sum": C_TYPES[self.rule.precision],
        }

    def _new_planes(self, count: int) -> int:
        self.planes += count
        return self.planes - count


def lower_batch(rule: Rule, columns: Columns) -> Batch | None:
    """For the sum that gives the rule's scores, if every row needs all of it and its trees fit."""
    plain = unshortened(rule)
    if not isinstance(plain, Sum) or plain.floors:
        return None
    if not 0 < max((len(term.nodes) for term in plain.terms), default=0) <= _MOST_NODES:
        return None
    if plain.precision in ("float64", columns.precision) and all(map(_is_stump, plain.terms)):
        return Stumps(plain, columns)
    return Trees(plain, columns)


def _is_stump(term: Graph[float]) -> bool:
    """One threshold, which minus infinity is below if NaN is."""
    test = term.nodes[0].test if len(term.nodes) == 1 else None
    return isinstance(test, Less) and not (test.missing and test.threshold == -math.inf)


def _categories(test: InSet) -> int:
    """A power of two, so that many sets of a column can share the places of its values."""
    return 1 << max(test.members, default=0).bit_length()


def _column(test: Test) -> int:
    assert isinstance(test.feature, Column)
    return test.feature.index


class Stumps(Batch):
    """The tables of `stump_tables.h`."""

    def __init__(self, rule: Sum, columns: Columns) -> None:
        super().__init__(rule, columns, rule.precision)
        self.sources: dict[int, list[int]] = defaultdict(lambda: [0, 0])
        self.stumps = [self._stump(term) for term in rule.terms]

    def constants(self) -> dict[str, object]:
        return super().constants() | {"SOURCE_COUNT": len(self.sources)}

    def tables(self) -> list[Table]:
        return [
            Table("sources", "source_row", records(sorted(self.sources.items()), "i4", ("i4", 2))),
            Table("stumps", "stump_row", records(self.stumps, *[self.precision] * 3, "i4")),
        ]

    def _stump(self, term: Graph[float]) -> tuple[float, float, float, int]:
        test, *children = term.nodes[0]
        assert isinstance(test, Less)
        planes = self.sources[_column(test)]
        planes[test.missing] = planes[test.missing] or self._new_planes(1)
        yes, no = (term.leaves[~child] for child in children)
        return round_up(test.threshold, self.precision), yes, no, planes[test.missing]


class Trees(Batch):
    """The tables of `tree_tables.h`."""

    def __init__(self, rule: Sum, columns: Columns) -> None:
        super().__init__(rule, columns, columns.precision)
        self.rankings: list[tuple[int, int, int, tuple[int, int]]] = []
        self.thresholds: list[float] = []
        self.lookups: list[tuple[int, int, int, int, int, bool]] = []
        self.members: list[int] = []
        self.moves: list[tuple[int, int, int, int]] = []
        self.trees: list[tuple[int, int, int]] = []
        self.values: list[float] = []
        self.bars: dict[Test, tuple[int, int]] = {}  # yes is a byte of this plane above this bar
        by_column = defaultdict(list)
        for test in dict.fromkeys(tests(rule)):
            by_column[_column(test)].append(test)
        for column, own in sorted(by_column.items()):
            self._add_rankings(column, [test for test in own if isinstance(test, Less)])
            self._add_lookups(column, [test for test in own if isinstance(test, InSet)])
        for term in rule.terms:
            self._add_tree(term)

    def constants(self) -> dict[str, object]:
        return super().constants() | {
            "RANKING_COUNT": len(self.rankings),
            "LOOKUP_COUNT": len(self.lookups),
            "MOST_LABELS": 1 + max(len(term.nodes) for term in self.rule.terms),
        }

    def tables(self) -> list[Table]:
        return [
            Table("rankings", "ranking_row", records(self.rankings, *["i4"] * 3, ("i4", 2))),
            Table("thresholds", "value_type", np.array(self.thresholds, self.precision)),
            Table("lookups", "lookup_row", records(self.lookups, *["i4"] * 6)),
            Table("members", "uint8_t", np.array(self.members, "u1")),
            Table("moves", "move_row", records(self.moves, "i4", *["i1"] * 3)),
            Table("trees", "tree_row", records(self.trees, *["i4"] * 3)),
            Table(
                "values",
                "sum_type",
                np.array(self.values + [0.0] * _OVERREAD, self.rule.precision),
            ),
        ]

    def _add_rankings(self, column: int, own: Iterable[Less]) -> None:
        by_threshold = defaultdict(list)
        for test in own:
            by_threshold[round_up(test.threshold, self.precision)].append(test)
        falling = sorted(by_threshold, reverse=True)
        for start in range(0, len(falling), _MOST_THRESHOLDS):
            thresholds, planes = falling[start : start + _MOST_THRESHOLDS], [0, 0]
            for bar, threshold in enumerate(thresholds, _LOWEST_RANK + 1):
                for test in by_threshold[threshold]:
                    planes[test.missing] = planes[test.missing] or self._new_planes(1)
                    self.bars[test] = planes[test.missing], bar
            low, high = planes
            self.rankings.append((column, len(self.thresholds), len(thresholds), (low, high)))
            self.thresholds += thresholds

    def _add_lookups(self, column: int, own: list[InSet]) -> None:
        own, before = sorted(own, key=_categories), 0
        for start in range(0, len(own), _SETS_AT_ONCE):
            sets = own[start : start + _SETS_AT_ONCE]
            categories = _categories(sets[-1])
            plane, bits = self._new_planes(len(sets)), np.zeros(categories + 2, np.uint8)
            for bit, test in enumerate(sets):
                bits[[*test.members, *[categories] * test.missing]] |= 1 << bit
                self.bars[test] = plane + bit, 0
            self.lookups.append(
                (column, len(self.members), categories, plane, len(sets), categories != before)
            )
            before = categories
            self.members += bits.tolist()

    def _add_tree(self, graph: Graph[float]) -> None:
        """Rows keep their label on a no, so a node needs one move, or two where paths join."""
        labels, count, moves = {0 if graph.nodes else ~0: 0}, 1, []
        for index, (test, yes, no) in enumerate(graph.nodes):
            if index not in labels:
                continue
            plane, bar = self.bars[test]
            here = labels[index]
            if yes not in labels:
                labels[yes], count = count, count + 1
            moves.append((plane, bar, _as_int8(here), _as_int8(here ^ labels[yes])))
            if labels.setdefault(no, here) != here:
                moves.append((plane, _ALWAYS, _as_int8(here), _as_int8(here ^ labels[no])))
        leaves = {label: graph.leaves[~child] for child, label in labels.items() if child < 0}
        self.trees.append((len(self.moves), len(moves), len(self.values)))
        self.moves += moves
        self.values += [leaves.get(label, 0.0) for label in range(count)]


def _as_int8(label: int) -> int:
    return label - 256 * (label > 127)
