"""What the readers of other programs' trees share: rounding, bit sets and the order of nodes."""

from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.model import Graph, Node

MAX_PACKED_MEMBERS = 20_000_000


def singles(values: Iterable[float]) -> list[float]:
    """Each value rounded to float32."""
    return array("f", values).tolist()


def bit_set(words: Iterable[int]) -> frozenset[int]:
    """The positions of the ones in 32-bit words, signed or not, lowest word and bit first."""
    packed = np.array([word & 0xFFFFFFFF for word in words], "<u4").view(np.uint8)
    return frozenset(np.flatnonzero(np.unpackbits(packed, bitorder="little")).tolist())


def bit_sets(words: NDArray[Any], sizes: NDArray[Any]) -> list[frozenset[int]]:
    """`bit_set` for each run of so many words."""
    packed, firsts = words.astype("<u4"), 32 * (sizes.cumsum() - sizes)
    _check_members(int(np.bitwise_count(packed).sum()))
    ones = np.flatnonzero(np.unpackbits(packed.view(np.uint8), bitorder="little"))
    cuts = np.append(np.searchsorted(ones, firsts), len(ones))
    members = (ones - firsts.repeat(np.diff(cuts))).tolist()
    return [frozenset(members[start:end]) for start, end in pairwise(cuts.tolist())]


def _check_members(count: int) -> None:
    if count > MAX_PACKED_MEMBERS:
        raise Error(f"its sets have more than the limit of {MAX_PACKED_MEMBERS:,} members")


class BitSets:
    """Unpacks the sets of one file. A few bytes of it can stand for many members, so they count."""

    def __init__(self) -> None:
        self._count = 0

    def unpack(self, words: Sequence[int]) -> frozenset[int]:
        self._count += sum((word & 0xFFFFFFFF).bit_count() for word in words)
        _check_members(self._count)
        return bit_set(words)


def ordered(nodes: Sequence[Node], leaves: Iterable[float]) -> Graph[float]:
    """The graph that starts at node 0, renumbered if need be so that children follow parents."""
    count = len(nodes)
    if any(max(node.yes, node.no) >= count for node in nodes):
        raise Error("a node of a tree has a child index out of range")
    if not any(0 <= yes <= index or 0 <= no <= index for index, (_, yes, no) in enumerate(nodes)):
        return Graph(tuple(nodes), tuple(leaves))
    place = {old: new for new, old in enumerate(parents_first([n[1:] for n in nodes]))}
    moved = (nodes[old] for old in place)
    return Graph(
        tuple(Node(test, place.get(yes, yes), place.get(no, no)) for test, yes, no in moved),
        tuple(leaves),
    )


def parents_first(ways: Sequence[Sequence[int]]) -> list[int]:
    """The nodes that can be reached from node 0 by each one's ways, in topological order."""
    children = [[child for child in own if child >= 0] for own in ways]
    reached, parents = [0], Counter({0: 0})
    for index in reached:
        for child in children[index]:
            if child not in parents:
                reached.append(child)
            parents[child] += 1
    order = [] if parents[0] else [0]
    for index in order:
        for child in children[index]:
            parents[child] -= 1
            if not parents[child]:
                order.append(child)
    if len(order) < len(reached):
        raise Error("the nodes of a tree form a loop")
    return order
