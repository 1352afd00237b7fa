"""Other libraries' trees, all of a model at once and in arrays, on their way to an ensemble."""

import math
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stumpc.errors import require
from stumpc.formats.importing import parents_first
from stumpc.model import Ensemble
from stumpc.model.limits import MAX_CATEGORY, MAX_COLUMNS, MAX_ENSEMBLE_NODES


class Splits:
    """The nodes of each tree in turn, in any order that starts at the root.

    A node goes left for a value below its limit or, if `inclusive`, equal to it. Its ways lead to
    a node by its place in the tree, or to the model's leaf i as ~i. Where both lead to one leaf,
    the node stands for that leaf. The methods count nodes through the whole model.
    """

    def __init__(
        self, sizes: ArrayLike, columns: NDArray[Any], limits: NDArray[Any],
        missing_left: NDArray[Any], lefts: NDArray[Any], rights: NDArray[Any], inclusive: bool,
    ) -> None:  # fmt: skip
        sizes = np.asarray(sizes, np.intp)
        check_size(count := int(sizes.sum()))
        if any(len(each) != count for each in (columns, limits, missing_left, lefts, rights)):
            raise ValueError("the lists of a tree differ in length")
        require(sizes.all(), "a tree has no leaves")
        self.starts = np.append(0, sizes.cumsum())
        self._firsts = self.starts[:-1].repeat(sizes)
        require(
            (np.maximum(lefts, rights) < sizes.repeat(sizes)).all(),
            "a node of a tree has a child index out of range",
        )
        self.lefts, self.rights = (way + (way >= 0) * self._firsts for way in (lefts, rights))
        self.is_leaf = (lefts == rights) & (lefts < 0)
        self._columns = np.where(self.is_leaf, 0, np.clip(columns, -1, MAX_COLUMNS))
        self._thresholds = np.where(self.is_leaf, 0, limits).astype(np.float64)
        self._missing = missing_left.astype(bool)
        self._no, self._yes = self.rights.copy(), self.lefts.copy()
        if inclusive:
            always = np.flatnonzero(self._thresholds == math.inf)  # which no `<` can say
            with np.errstate(over="ignore"):
                np.nextafter(self._thresholds, math.inf, out=self._thresholds)
            self._thresholds[always], self._missing[always] = -math.inf, ~self._missing[always]
            self._no[always], self._yes[always] = self.lefts[always], self.rights[always]
        self._ranks = self._parents_first()
        self._sets: dict[int, frozenset[int]] = {}
        self._guards: list[tuple[int, int, int, float, bool]] = []  # tests put before a node
        self._entries: dict[int, int] = {}  # the last such guard of a node
        self._replaced: set[int] = set()

    def test_set(
        self, node: int, members: Collection[Any], missing: bool, go_left: bool, exact: bool = False
    ) -> None:
        """Members go left, or else right. A set that no table of bits holds becomes a search.

        A value with a fraction counts as the whole number toward zero, unless the test is `exact`.
        """
        yes, no = (self.lefts[node], self.rights[node])[:: 1 if go_left else -1]
        fits = not members or (min(members) >= 0 and max(members) <= MAX_CATEGORY)
        if fits and not (exact and any(member % 1 for member in members)):
            self._sets[node] = frozenset(map(int, members) if exact else members)
            self._yes[node], self._no[node] = yes, no
            self._thresholds[node], self._missing[node] = 0, missing
            return
        edges: list[float] = []  # where each run of members starts and ends
        for member in sorted(members):
            start = member if member or exact else math.nextafter(-1, 0)
            end = math.nextafter(member, math.inf) if exact else member + 1
            edges[-1:] = [end] if edges[-1:] == [start] else [*edges[-1:], start, end]

        def search(low: int, high: int) -> int:
            if low == high:
                return int(yes if low % 2 else no)
            middle = (low + high) // 2
            below, above = search(low, middle), search(middle + 1, high)
            return self._guard(node, edges[middle], False, below, above)

        self._replaced.add(node)
        inside = search(0, len(edges))  # NaN is never less, so it ends past the last run
        if missing:
            self._guard(node, -math.inf, True, yes, inside)

    def divert(self, node: int, low: float, high: float, to_left: bool) -> None:
        """Send the values from `low` to `high` one way, before the node sees them."""
        target, rest = (self.lefts if to_left else self.rights)[node], self._entries.get(node, node)
        if rest == node and node not in self._sets:
            ways = (self._yes if x < self._thresholds[node] else self._no for x in (low, high))
            if all(way[node] == target for way in ways):
                return
        if high == math.inf:
            self._guard(node, high, True, rest, target)
            return
        upper = self._guard(node, math.nextafter(high, math.inf), False, target, rest)
        if low > -math.inf:
            self._guard(node, low, True, rest, upper)

    def ensemble(self, leaves: NDArray[Any], outputs: ArrayLike = 0, **others: Any) -> Ensemble:
        """Without `outputs`, every tree starts at the first. It is not yet checked."""
        count, guards = len(self._columns), np.array(self._guards).reshape(-1, 5).T
        owners = np.append(np.arange(count), guards[0].astype(np.intp))
        kept = np.append(~self.is_leaf & (self._ranks >= 0), self._ranks[owners[count:]] >= 0)
        kept[self.starts[:-1]] = True
        kept[list(self._replaced)] = False
        order = np.flatnonzero(kept)
        if self._guards or (np.diff(self._ranks[order]) < 0).any():  # a later guard comes first
            order = order[np.lexsort((-order, self._ranks[owners[order]]))]
        places = np.append(self.lefts, owners[count:]).clip(-(2**31)).astype(np.int32)  # of a leaf
        owners = owners[order]
        places[order] = np.arange(len(order))
        entries = places.copy()
        entries[list(self._entries)] = places[list(self._entries.values())]
        children = np.empty((len(order), 2), np.int32)
        for side, own in enumerate((self._no, self._yes)):
            way = np.append(own, guards[1 + side].astype(np.intp))[order]
            inner = np.where(way == owners, places[owners], entries.take(way, mode="clip"))
            children[:, side] = np.where(way < 0, way.clip(-(2**31)), inner)
        sets = sorted((places[node], self._sets[node]) for node in self._sets if kept[node])
        return Ensemble(
            np.searchsorted(self._firsts[owners], self.starts).astype(np.int32),
            np.broadcast_to(np.clip(outputs, -1, 2**30), len(self.starts) - 1).astype(np.int32),
            self._columns[owners].astype(np.int32),
            np.append(self._thresholds, guards[3])[order],
            np.append(self._missing, guards[4] > 0)[order],
            children,
            np.ascontiguousarray(leaves if leaves.ndim > 1 else leaves[:, None], np.float64),
            set_nodes=np.array([place for place, _ in sets], np.int32),
            sets=tuple(members for _, members in sets),
            **others,
        )

    def _guard(self, node: int, threshold: float, missing: bool, yes: int, no: int) -> int:
        self._entries[node] = len(self._columns) + len(self._guards)
        self._guards.append((node, no, yes, threshold, missing))
        return self._entries[node]

    def _parents_first(self) -> NDArray[np.intp]:
        """A rank for each node. In a tree that was out of order, one that is not reached has -1."""
        ranks = np.arange(len(self._firsts))
        backward = (self.lefts >= 0) & (self.lefts <= ranks)
        backward |= (self.rights >= 0) & (self.rights <= ranks)
        for start in set(self._firsts[backward].tolist()):
            own = slice(start, self.starts[np.searchsorted(self.starts, start) + 1])
            order = parents_first((np.c_[self.lefts[own], self.rights[own]] - start).tolist())
            ranks[own] = -1
            ranks[own][order] = start + np.arange(len(order))
        return ranks


def check_size(nodes: int) -> None:
    """Libraries count the leaves among the nodes."""
    require(
        nodes <= 2 * MAX_ENSEMBLE_NODES,
        f"the model has more than the limit of {MAX_ENSEMBLE_NODES:,} nodes",
    )


def with_leaves(
    is_leaf: NDArray[np.bool_], lefts: NDArray[Any], rights: NDArray[Any]
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The ways for a library that lists its leaves among its nodes. Leaves count in that order."""
    require(
        (is_leaf | (np.minimum(lefts, rights) >= 0)).all(),
        "a node of a tree has a child index out of range",
    )
    numbers = -is_leaf.cumsum()
    return np.where(is_leaf, numbers, lefts), np.where(is_leaf, numbers, rights)


def spans(offsets: Sequence[int]) -> list[tuple[int, int]]:
    """Where each piece of a flat list starts and ends."""
    if list(offsets) != sorted(offsets) or min(offsets, default=0) < 0:
        raise ValueError("offsets are out of order")
    return list(pairwise(offsets))
