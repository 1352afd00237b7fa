"""Other libraries' trees as graphs.

A tree comes as a list of entries, entered at 0: leaf values, and nodes whose children are entries.
"""

import math
import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

from stumpc.errors import Error
from stumpc.formats.importing import ordered
from stumpc.formats.parsing import storable
from stumpc.model import Column, Graph, InSet, Label, Less, Node
from stumpc.model.limits import MAX_CATEGORY

Entries = list[Node | float]

# The threshold of a sum that accepts only totals above zero.
ABOVE_ZERO = sys.float_info.min


def graph(entries: Entries) -> Graph[float]:
    """The entries that can be reached, with nodes and leaves apart."""
    nodes: list[Node] = []
    leaves: list[float] = []
    numbers: dict[int, int] = {}

    def number(index: int) -> int:
        if index not in numbers:
            if type(index) is not int or not 0 <= index < len(entries):
                raise Error("a node of a tree has a child index out of range")
            entry = entries[index]
            if isinstance(entry, Node):
                numbers[index] = len(nodes)
                nodes.append(entry)
            else:
                numbers[index] = ~len(leaves)
                leaves.append(entry)
        return numbers[index]

    number(0)
    renumbered = [Node(test, number(yes), number(no)) for test, yes, no in nodes]  # `nodes` grows
    return ordered(renumbered, leaves)


def at_most(column: Column, limit: float, missing_left: bool, left: int, right: int) -> Node:
    """A node that goes left for a value less than or equal to the limit."""
    if limit == math.inf:  # every number goes left, which no `<` can say
        return Node(Less(column, -math.inf, not missing_left), right, left)
    return Node(Less(column, math.nextafter(limit, math.inf), missing_left), left, right)


def in_set(entries: Entries, test: InSet, yes: int, no: int, exact: bool = False) -> Node:
    """A node that tests a set. One that a table of bits cannot hold becomes a binary search.

    A value with a fraction counts as the whole number toward zero, unless the test is `exact`.
    """
    members = sorted(test.members)
    if all(0 <= member <= MAX_CATEGORY and not member % 1 for member in members):
        return Node(replace(test, members=frozenset(map(int, members))), yes, no)
    edges: list[float] = []  # where each run of members starts and ends
    for member in members:
        start = member if member or exact else math.nextafter(-1, 0)
        end = math.nextafter(member, math.inf) if exact else member + 1
        edges[-1:] = [end] if edges[-1:] == [start] else [*edges[-1:], start, end]

    def search(low: int, high: int) -> int:
        if low == high:
            return yes if low % 2 else no
        middle = (low + high) // 2
        below, above = search(low, middle), search(middle + 1, high)
        entries.append(Node(Less(test.feature, float(edges[middle]), False), below, above))
        return len(entries) - 1

    inside = search(0, len(edges))  # NaN is never less, so it ends past the last run
    if not test.missing:
        return cast(Node, entries.pop())
    return Node(Less(test.feature, -math.inf, True), yes, inside)


def divert(entries: Entries, index: int, low: float, high: float, target: int) -> None:
    """Send the values from `low` to `high` to `target`, before node `index` sees them."""
    node, moved = entries[index], len(entries)
    assert isinstance(node, Node) and isinstance(node.test.feature, Column)
    test, column = node.test, node.test.feature
    if isinstance(test, Less):
        ways = {node.yes if value < test.threshold else node.no for value in (low, high)}
        if ways == {target}:
            return
    entries.append(node)
    entries[index] = at_most(column, high, False, target, moved)
    if low > -math.inf:
        entries.append(entries[index])
        entries[index] = Node(Less(column, low, True), moved, moved + 1)


def spans(offsets: list[int]) -> list[tuple[int, int]]:
    """Where each piece of a flat list starts and ends."""
    if offsets != sorted(offsets) or min(offsets, default=0) < 0:
        raise ValueError("offsets are out of order")
    return list(pairwise(offsets))


def two_labels(classes: Iterable[Any]) -> tuple[Label, Label]:
    labels = plain_values(classes)
    if len(labels) != 2:
        kind = "multi-class" if len(labels) > 2 else "one-class"
        raise Error(f"{kind} models are not supported, only binary ones; this has {len(labels)}")
    return labels[0], labels[1]


def plain_values(values: Iterable[Any]) -> tuple[Label, ...]:
    """Labels or categories as Python's own types."""
    plain = tuple(value.item() if hasattr(value, "item") else value for value in values)
    for value in plain:
        if not isinstance(value, Label):
            raise Error(f"labels and categories of type {type(value).__name__} are not supported")
    return tuple(storable(value) if isinstance(value, str) else value for value in plain)
