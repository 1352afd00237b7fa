"""Turn each test into a comparison of bytes: it says no where a plane is above a bar."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Ensemble
from stumpc.model.graphs import rounded_up

_MOST_THRESHOLDS = 255
_SETS_AT_ONCE = 8
_OVERREAD = 16  # the first levels of a search tree are loaded as whole vectors

Indices = NDArray[np.intp]


class Planes:
    """`plane` and `bar` have a place for each node."""

    def __init__(self, trees: Ensemble, precision: str) -> None:
        self._trees, self._precision = trees, precision
        self.count = 0
        self.plane, self.bar = np.zeros((2, len(trees.columns)), np.intp)
        self._rankings: list[tuple[int, int, int, int, int, tuple[int, int]]] = []
        self._thresholds: list[float] = []
        self._searched: list[float] = []
        self._lookups: list[tuple[int, int, int, int, int, bool]] = []
        self._outsiders: list[int] = []
        nodes = np.delete(np.arange(len(trees.columns)), trees.set_nodes)
        nodes = nodes[np.argsort(trees.columns[nodes], kind="stable")]
        columns, starts = np.unique(trees.columns[nodes], return_index=True)
        for column, own in zip(columns.tolist(), np.split(nodes, starts)[1:], strict=True):
            self._add_rankings(column, own)
        sets: dict[int, dict[tuple[frozenset[int], bool], list[int]]] = defaultdict(dict)
        for node, members in zip(trees.set_nodes.tolist(), trees.sets, strict=True):
            test = members, bool(trees.missing[node])
            sets[int(trees.columns[node])].setdefault(test, []).append(node)
        for column, tests in sorted(sets.items()):
            self._add_lookups(column, tests)

    def constants(self) -> dict[str, int]:
        return {
            "PLANES": self.count,
            "RANKING_COUNT": len(self._rankings),
            "MOST_LEVELS": max((ranking[2] for ranking in self._rankings), default=1),
            "LOOKUP_COUNT": len(self._lookups),
        }

    def tables(self) -> list[Table]:
        with np.errstate(over="ignore"):
            searched = np.array(self._searched + [0.0] * _OVERREAD).astype("f4")
        rankings = [
            Table("rankings", "ranking_row", records(self._rankings, *["i4"] * 5, ("i4", 2))),
            Table("thresholds", "column_type", np.array(self._thresholds, self._precision)),
            Table("searched", "float", searched),
        ]
        lookups = [
            Table("lookups", "lookup_row", records(self._lookups, *["i4"] * 6)),
            Table("outsiders", "uint8_t", np.array(self._outsiders, "u1")),
        ]
        return rankings + lookups * bool(self._lookups)

    def _add_rankings(self, column: int, nodes: Indices) -> None:
        rounded = rounded_up(self._trees.thresholds[nodes], self._precision)
        rising, ranks = np.unique(rounded, return_inverse=True)
        part, self.bar[nodes] = np.divmod(ranks, _MOST_THRESHOLDS)
        for index, start in enumerate(range(0, len(rising), _MOST_THRESHOLDS)):
            thresholds = rising[start : start + _MOST_THRESHOLDS].tolist()
            plane, levels = self.count, len(thresholds).bit_length()
            nan_ranks = self._add_planes(nodes[part == index])
            first = len(self._thresholds)
            self._rankings.append((column, first, levels, plane, self.count - plane, nan_ranks))
            # No test tells the ranks beyond the last threshold apart.
            thresholds += [np.inf] * ((1 << levels) - len(thresholds))
            self._thresholds += thresholds
            self._searched.append(0.0)
            for step in (1 << level for level in range(levels, 0, -1)):
                self._searched += thresholds[step // 2 - 1 :: step]

    def _add_planes(self, nodes: Indices) -> tuple[int, int]:
        """One plane, if some rank answers every test as NaN does; else one for each answer."""
        says_yes, bars = self._trees.missing[nodes], self.bar[nodes]
        rank = int(bars[~says_yes].max(initial=-1)) + 1
        is_split = bool((bars[says_yes] < rank).any())
        self.plane[nodes] = self.count + (is_split & says_yes)
        self.count += 1 + is_split
        return rank, 0

    def _add_lookups(
        self, column: int, tests: dict[tuple[frozenset[int], bool], list[int]]
    ) -> None:
        own, before = sorted(tests, key=lambda test: _categories(test[0])), 0
        for start in range(0, len(own), _SETS_AT_ONCE):
            sets = own[start : start + _SETS_AT_ONCE]
            categories = _categories(sets[-1][0])
            inside = np.zeros(categories + 2, np.uint8)
            for bit, (members, missing) in enumerate(sets):
                inside[[*members, *[categories] * missing]] |= 1 << bit
                self.plane[tests[members, missing]] = self.count + bit
            self.bar[[node for test in sets for node in tests[test]]] = 128  # a signed 0
            first, fresh = len(self._outsiders), categories != before
            self._lookups.append((column, first, categories, self.count, len(sets), fresh))
            self._outsiders += (~inside).tolist()
            self.count, before = self.count + len(sets), categories


def _categories(members: frozenset[int]) -> int:
    """A power of two, so that many sets of a column can share the places of its values."""
    return 1 << max(members, default=0).bit_length()
