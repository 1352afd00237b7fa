"""Other libraries' trees, all of a model at once and in arrays, on their way to an ensemble."""

import math
from collections.abc import Sequence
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
        self._guards: list[NDArray[np.float64]] = []  # tests put before nodes; see `_guard`
        self._count = count  # with the guards
        self._entries = np.arange(count)  # each node's last guard, or itself
        self._is_plain = np.ones(count, bool)  # it still tests its threshold
        self._kept = ~self.is_leaf & (self._ranks >= 0)
        self._kept[self.starts[:-1]] = True

    def test_sets(
        self, nodes: NDArray[Any], sets: Sequence[frozenset[Any]], missing: ArrayLike,
        go_left: ArrayLike, exact: bool = False,
    ) -> None:  # fmt: skip
        """Members go left, or else right. A set that no table of bits holds becomes a search.

        A value with a fraction counts as the whole number toward zero, unless the test is `exact`.
        """
        lefts, rights = self.lefts[nodes], self.rights[nodes]
        self._yes[nodes], self._no[nodes] = np.where(go_left, [lefts, rights], [rights, lefts])
        self._thresholds[nodes], self._missing[nodes], self._is_plain[nodes] = 0, missing, False
        unfit = {m for m in frozenset().union(*sets) if not 0 <= m <= MAX_CATEGORY or m % 1}
        for node, members in zip(nodes.tolist(), sets, strict=True):
            if unfit.isdisjoint(members):
                self._sets[node] = frozenset(map(int, members)) if exact else members
            else:
                self._search(node, sorted(members), exact)

    def divert(self, nodes: NDArray[Any], low: float, high: float, to_left: ArrayLike) -> None:
        """Send the values from `low` to `high` one way, before the nodes see them."""
        targets = np.where(to_left, self.lefts[nodes], self.rights[nodes])
        ways = np.where(
            [[low], [high]] < self._thresholds[nodes], self._yes[nodes], self._no[nodes]
        )
        needed = (ways != targets).any(0) | ~self._is_plain[nodes]
        nodes, targets = nodes[needed], targets[needed]
        rest, self._is_plain[nodes] = self._entries[nodes], False
        if high == math.inf:
            self._guard(nodes, low, True, rest, targets)
            return
        upper = self._guard(nodes, math.nextafter(high, math.inf), False, targets, rest)
        if low > -math.inf:
            self._guard(nodes, low, True, rest, upper)

    def ensemble(self, leaves: NDArray[Any], outputs: ArrayLike = 0, **others: Any) -> Ensemble:
        """Without `outputs`, every tree starts at the first. It is not yet checked."""
        guards = np.hstack([np.empty((5, 0)), *self._guards])
        guarded, *guards_ways = guards[:3].astype(np.intp)
        owners = np.append(np.arange(len(self._kept)), guarded)
        order = np.flatnonzero(np.append(self._kept, self._ranks[guarded] >= 0))
        if len(guarded) or (np.diff(self._ranks[order]) < 0).any():  # a later guard comes first
            order = order[np.lexsort((-order, self._ranks[owners[order]]))]
        places = np.append(self.lefts, guarded).clip(-(2**31)).astype(np.int32)  # of a leaf
        owners, places[order] = owners[order], np.arange(len(order))
        entries, children = places[self._entries], np.empty((len(order), 2), np.int32)
        entries = np.append(entries, places[len(entries) :])
        for side, own in enumerate((self._no, self._yes)):
            way = np.append(own, guards_ways[side])[order]
            inner = np.where(way == owners, places[owners], entries.take(way, mode="clip"))
            children[:, side] = np.where(way < 0, way.clip(-(2**31)), inner)
        set_nodes = np.array(list(self._sets), np.intp)
        set_nodes = set_nodes[self._kept[set_nodes]]
        set_nodes = set_nodes[places[set_nodes].argsort()]
        return Ensemble(
            np.searchsorted(self._firsts[owners], self.starts).astype(np.int32),
            np.broadcast_to(np.clip(outputs, -1, 2**30), len(self.starts) - 1).astype(np.int32),
            self._columns[owners].astype(np.int32),
            np.append(self._thresholds, guards[3])[order],
            np.append(self._missing, guards[4] > 0)[order],
            children,
            np.ascontiguousarray(leaves if leaves.ndim > 1 else leaves[:, None], np.float64),
            set_nodes=places[set_nodes],
            sets=tuple(map(self._sets.__getitem__, set_nodes.tolist())),
            **others,
        )

    def _search(self, node: int, members: list[float], exact: bool) -> None:
        """Guards take the node's place."""
        edges: list[float] = []  # where each run of members starts and ends
        for member in members:
            start = member if member or exact else math.nextafter(-1, 0)
            end = math.nextafter(member, math.inf) if exact else member + 1
            edges[-1:] = [end] if edges[-1:] == [start] else [*edges[-1:], start, end]

        def search(low: int, high: int) -> ArrayLike:
            if low == high:
                return int((self._yes if low % 2 else self._no)[node])
            middle = (low + high) // 2
            below, above = search(low, middle), search(middle + 1, high)
            return self._guard([node], edges[middle], False, below, above)

        self._kept[node] = False
        inside = search(0, len(edges))  # NaN is never less, so it ends past the last run
        if self._missing[node]:
            self._guard([node], -math.inf, True, self._yes[node], inside)

    def _guard(
        self, nodes: Any, threshold: float, missing: bool, yes: ArrayLike, no: ArrayLike
    ) -> NDArray[np.intp]:
        """Put a test of its own column before each node, and return the numbers of those."""
        self._guards.append(
            np.array(np.broadcast_arrays(nodes, no, yes, threshold, missing), float)
        )
        self._entries[nodes] = numbers = self._count + np.arange(len(nodes))
        self._count += len(nodes)
        return numbers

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
