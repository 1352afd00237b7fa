"""Many trees on cells, stored as columns of whole numbers, which is a third of the size.

A column is its least value and then a string for each base-32 digit of the rest, the lowest first.
"""

from collections.abc import Sequence
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stumpc.model import Cell, CellPair, Graph, Less, Node

FEWEST_TREES = 32
_FIRST_DIGIT = ord(";")  # no digit needs an escape in JSON
_MOST_DIGITS = 6
_LEAF_UNIT = 256
_OF_NODES = (
    "channel",
    "x",
    "y",
    "paired",
    "other_channel",
    "right",
    "down",
    "threshold",
    "yes",
    "no",
)
_COLUMNS = *_OF_NODES, "nodes", "leaves", "values"


def pack(graphs: Sequence[Graph[Any]], are_lists: bool) -> dict[str, Any] | None:
    """None unless they are many and their numbers are whole. Leaves are reals, or else lists."""
    if len(graphs) < FEWEST_TREES:
        return None
    rows = []
    for test, yes, no in (node for graph in graphs for node in graph.nodes):
        if not (isinstance(test, Less) and isinstance(at := test.feature, Cell | CellPair)):
            return None
        (channel, x, y), (other, other_x, other_y) = at.taps[0], at.taps[-1]
        steps = other - channel, other_x - x, other_y - y
        threshold = np.nan if test.missing else test.threshold
        rows.append((channel, x, y, isinstance(at, CellPair), *steps, threshold, yes, no))
    leaves = [leaf for graph in graphs for leaf in graph.leaves]
    if not rows or (are_lists and len(set(map(len, leaves))) != 1):
        return None
    values = np.array(leaves, float).ravel() * (1 if are_lists else _LEAF_UNIT)
    sizes = [len(graph.nodes) for graph in graphs], [len(graph.leaves) for graph in graphs]
    columns = [*np.array(rows, float).T, *map(np.array, sizes), values]
    if not all(len(c) and (np.abs(c) < 2**28).all() and (c % 1 == 0).all() for c in columns):
        return None
    return dict(zip(_COLUMNS, map(_encoded, columns), strict=True))


def unpack(packed: dict[str, Any], are_lists: bool) -> tuple[Graph[Any], ...]:
    if packed.keys() != set(_COLUMNS):
        raise ValueError(f"packed trees need the columns {', '.join(_COLUMNS)}")
    *of_nodes, node_counts, leaf_counts, values = (_decoded(packed[name]) for name in _COLUMNS)
    width, rest = divmod(len(values), max(int(leaf_counts.sum()), 1))
    if (
        min(node_counts.min(), leaf_counts.min() - 1) < 0
        or node_counts.sum() != len(of_nodes[0])
        or rest
        or not (are_lists or width == 1)
    ):
        raise ValueError("the columns of packed trees disagree in length")
    nodes = (_node(*row) for row in zip(*(column.tolist() for column in of_nodes), strict=True))
    leaves: Any = iter((values / _LEAF_UNIT).tolist())
    if are_lists:
        leaves = map(tuple, values.reshape(-1, width).tolist())
    return tuple(
        Graph(tuple(islice(nodes, node_count)), tuple(islice(leaves, leaf_count)))
        for node_count, leaf_count in zip(node_counts.tolist(), leaf_counts.tolist(), strict=True)
    )


def _node(*row: int) -> Node:
    channel, x, y, paired, other, right, down, threshold, yes, no = row
    tap = channel, x, y
    feature = CellPair(*tap, channel + other, x + right, y + down) if paired else Cell(*tap)
    return Node(Less(feature, float(threshold)), yes, no)


def _encoded(column: ArrayLike) -> list[Any]:
    numbers = np.asarray(column, np.int64)
    least = int(numbers.min())
    rest = numbers - least
    shifts = range(0, max(int(rest.max()).bit_length(), 1), 5)
    digits = ((rest >> shift & 31) + _FIRST_DIGIT for shift in shifts)
    return [least, *(each.astype(np.uint8).tobytes().decode() for each in digits)]


def _decoded(column: Any) -> NDArray[np.int64]:
    least, *texts = column
    digits = [np.frombuffer(str.encode(text), np.uint8) - np.uint8(_FIRST_DIGIT) for text in texts]
    if not (
        type(least) is int
        and abs(least) < 2**31
        and 1 <= len(digits) <= _MOST_DIGITS
        and all(0 < len(each) == len(digits[0]) and each.max() < 32 for each in digits)
    ):
        raise ValueError("a column of packed trees is malformed")
    return np.asarray(least + 32 ** np.arange(len(digits)) @ np.array(digits, np.int64))
