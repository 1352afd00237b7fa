"""Lower a rule to the tables of `templates/exact/tables.h`."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.table import Table, records
from stumpc.compiler.lowering.taps import is_whole
from stumpc.model import (
    All,
    Any,
    Column,
    Feature,
    Graph,
    Haar,
    InSet,
    Lbp,
    NoisyOr,
    OpenEnd,
    Prefilter,
    Rule,
    Sum,
    SuperTree,
    Test,
)
from stumpc.model.graphs import round_up
from stumpc.model.rules import parts

SUM, SUM32, ALL, ANY, NOISY_OR, PREFILTER, TREE, TAIL = range(8)
_GROUP_KINDS: dict[type, int] = {All: ALL, Any: ANY, NoisyOr: NOISY_OR}
_COLUMN, SET = 0, 4


@dataclass
class RuleRow:
    threshold: float = 0.0
    bias: float = 0.0
    kind: int = SUM
    first: int = 0
    count: int = 0
    lows: int = -1
    highs: int = -1
    root: int = 0
    pays: bool = False
    unrolled: int = 0


class ExactTables:
    """`placed` lists each sum and super tree with its row and ceilings, in the order they run."""

    def __init__(self, rule: Rule, layout: Layout | None, precision: str) -> None:
        self.layout, self.precision = layout, precision
        self.rules = [RuleRow()]
        self.terms: list[int] = []
        self.nodes: list[tuple[float, int, tuple[int, int], int, bool]] = []
        self.leaves: list[float] = []
        self.rects: list[tuple[int, int, int, float]] = []
        self.sets: list[int] = []
        self.bounds: list[float] = []
        self.ends: list[tuple[float, float, int]] = []
        self.features: dict[Feature, int] = {}
        self.placed: list[tuple[Sum | SuperTree, RuleRow, tuple[float, ...]]] = []
        # By a graph's identity: its first node and its first leaf. Tails share their terms.
        self.starts: dict[int, tuple[int, int]] = {}
        self._add_rule(rule, self.rules[0])

    def narrowest_types(self) -> dict[str, str]:
        """The smallest types that hold these tables exactly, which saves flash and cache."""
        lengths = (len(table) for table in vars(self).values() if isinstance(table, list))
        longest = max([*lengths, *self.features.values()])
        whole = all(is_whole(feature) for feature in self.features if isinstance(feature, Haar))
        near = self.layout is None or all(max(map(abs, rect[:3])) < 2**15 for rect in self.rects)
        across, weights = ([abs(rect[field]) for rect in self.rects] for field in (2, 3))
        offset = "int16" if near else "int32"
        return {
            "index": "int16" if longest < 2**15 else "int32",
            "offset": offset,
            "across": "int8" if max(across, default=0) < 2**7 else offset,
            "weight": "float32"
            if not whole
            else "int8"
            if max(weights, default=0) < 2**7
            else "int16",
            "leaf": "float32"
            if np.array_equal(np.array(self.leaves, "f4"), self.leaves)
            else "float64",
        }

    def tables(self, types: dict[str, str]) -> list[Table]:
        index, offset, total = types["index"], types["offset"], types["total"]
        rules = [tuple(vars(row).values()) for row in self.rules]
        node = (types["threshold"], index, (index, 2), "u1", "u1")
        rect = (offset, offset, types["across"], types["weight"])
        return [
            Table(
                "rules",
                "rule_row",
                records(rules, total, total, *[index] * 8),
                "Rules, outermost first",
            ),
            Table("terms", "index_type", np.array(self.terms, index), "The root of each term"),
            Table("nodes", "node_row", records(self.nodes, *node), "The tests of the trees"),
            Table("leaves", "leaf_type", np.array(self.leaves, types["leaf"]), "Their leaves"),
            Table("rects", "rect_row", records(self.rects, *rect), "The features' rectangles"),
            Table("sets", "uint32_t", np.array(self.sets, "u4"), "Sets, as bits"),
            Table("bounds", "total_type", np.array(self.bounds, total), "Floors, ceilings"),
            Table("ends", "end_row", records(self.ends, total, total, "i4"), "Super trees' leaves"),
        ]

    def _add_rule(self, rule: Rule, row: RuleRow, ceilings: tuple[float, ...] = ()) -> None:
        match rule:
            case Sum():
                self.placed.append((rule, row, ceilings))
                row.kind = SUM32 if rule.precision == "float32" else SUM
                row.threshold, row.bias = rule.threshold, float(np.array(rule.bias, rule.precision))
                row.first, row.count = self._add_terms(rule.terms), len(rule.terms)
                row.lows, row.highs = self._add_bounds(rule.floors), self._add_bounds(ceilings)
            case Prefilter():
                early, original = self._children(row, PREFILTER, 2)
                self._add_rule(rule.sum, early, rule.ceilings)
                self._add_rule(rule.original, original)
            case SuperTree():
                self._add_super_tree(rule, row)
            case _:
                row.threshold = rule.threshold if isinstance(rule, NoisyOr) else 0.0
                if isinstance(rule, NoisyOr) and rule.gate:
                    row.lows, row.root = self._add_bounds(rule.gate.numbers()), len(rule.gate.axes)
                rows = self._children(row, _GROUP_KINDS[type(rule)], len(parts(rule)))
                for part, child in zip(parts(rule), rows, strict=True):
                    self._add_rule(part, child)

    def _children(self, row: RuleRow, kind: int, count: int) -> list[RuleRow]:
        row.kind, row.first, row.count = kind, len(self.rules), count
        self.rules += [RuleRow() for _ in range(count)]
        return self.rules[row.first :]

    def _add_super_tree(self, rule: SuperTree, row: RuleRow) -> None:
        self.placed.append((rule, row, ()))
        original, tail = self._children(row, TREE, 2)
        self._add_rule(rule.original, original)
        row.root = self._add_graph(rule.tree, len(self.ends))
        for end in rule.tree.leaves:
            if isinstance(end, OpenEnd):
                self.ends.append((*rule.reach(end), len(self.sets)))
                self.sets += set_words(end.settled, len(rule.tail))
            else:
                self.ends.append((math.inf, math.inf, 0) if end else (-math.inf, -math.inf, 0))
        tail.kind, tail.threshold, tail.bias = TAIL, original.threshold, rule.original.rounding
        tail.first, tail.count = self._add_terms(rule.tail), len(rule.tail)
        tail.lows = self._add_bounds([min(term.leaves) for term in rule.tail])
        tail.highs = self._add_bounds([max(term.leaves) for term in rule.tail])

    def _add_bounds(self, bounds: Iterable[float]) -> int:
        first = len(self.bounds)
        self.bounds += bounds
        return first if len(self.bounds) > first else -1

    def _add_terms(self, terms: tuple[Graph[float], ...]) -> int:
        for term in terms:
            if id(term) not in self.starts:
                self._add_graph(term, len(self.leaves))
                self.leaves += term.leaves
            node, leaf = self.starts[id(term)]
            self.terms.append(node if term.nodes else ~leaf)
        return len(self.terms) - len(terms)

    def _add_graph(self, graph: Graph[object], first_leaf: int) -> int:
        first = len(self.nodes)
        self.starts[id(graph)] = first, first_leaf
        for test, yes, no in graph.nodes:
            threshold, feature, kind = self._lower_test(test)
            children = (no + first if no >= 0 else no - first_leaf,
                        yes + first if yes >= 0 else yes - first_leaf)  # fmt: skip
            self.nodes.append((threshold, feature, children, kind, test.missing))
        return first if graph.nodes else ~first_leaf

    def _lower_test(self, test: Test) -> tuple[float, int, int]:
        feature = test.feature
        if feature not in self.features:
            self.features[feature] = self._add_feature(feature)
        if isinstance(test, InSet):
            size = 256 if isinstance(feature, Lbp) else max(test.members, default=0) + 1
            words = set_words(test.members, size)
            self.sets += self.features[feature], len(words), *words
            return 0.0, len(self.sets) - len(words) - 2, SET
        kind = len(feature.rects) if isinstance(feature, Haar) else _COLUMN
        return round_up(test.threshold, self.precision), self.features[feature], kind

    def _add_feature(self, feature: Feature) -> int:
        if isinstance(feature, Column):
            return feature.index
        assert self.layout is not None and isinstance(feature, Haar | Lbp)
        tilted = isinstance(feature, Haar) and feature.tilted
        rects = feature.rects if isinstance(feature, Haar) else (feature.cell(0, 0),)
        for rect in rects:
            a, b, c, _ = (self.layout.block_offset(x, y, tilted) for x, y in rect.corners(tilted))
            self.rects.append((a, c - a, b - a, rect.weight))
        return len(self.rects) - len(rects)


def set_words(members: Iterable[int], size: int) -> list[int]:
    bits = sum(1 << member for member in members)
    return [bits >> shift & 0xFFFFFFFF for shift in range(0, size, 32)]
