"""Finds alike vectors. Among many, only those near the same pivots are compared: time n^1.5."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_ALL_PAIRS = 10_000  # so many rows are each compared with every other
_BLOCK = 1024  # rows at a time
_PIVOTS_OF_ROW, _PIVOTS_OF_OTHER = 12, 3


def closest_earlier(rows: Array, others: Array, least: float) -> Array:
    """For each row, the earlier other with the largest product over `least`, or else itself."""
    closest, best = np.arange(len(rows)), np.full(len(rows), least)
    for own, earlier, products in earlier_products(rows, others):
        largest = products.max(1)
        better = largest > best[own]
        closest[own[better]], best[own[better]] = (
            earlier[products[better].argmax(1)],
            largest[better],
        )
    return closest


def earlier_products(rows: Array, others: Array) -> Iterator[tuple[Array, Array, Array]]:
    """Blocks of the places of rows, those of others, and their products: -inf unless earlier."""
    cells = [(np.arange(len(rows)),) * 2]
    if len(rows) > _ALL_PAIRS:
        pivots = rows[:: math.isqrt(len(rows)) // 4]
        near = _near(rows, pivots, _PIVOTS_OF_ROW), _near(others, pivots, _PIVOTS_OF_OTHER)
        cells = list(zip(*near, strict=True))
    for places, members in cells:
        vectors = others[members := members[:_ALL_PAIRS]]
        for start in range(0, len(places), _BLOCK):
            own = places[start : start + _BLOCK]
            first, end = np.searchsorted(members, own[[0, -1]])
            if end:
                products = rows[own] @ vectors[:end].T
                products[:, first:][members[first:end] >= own[:, None]] = -np.inf
                yield own, members[:end], products


def _near(vectors: Array, pivots: Array, count: int) -> list[Array]:
    """For each pivot, the places of the vectors that have it among their `count` closest."""
    blocks = np.array_split(vectors, len(vectors) // _BLOCK + 1)
    closest = np.concatenate(
        [np.argpartition(block @ pivots.T, -count)[:, -count:].flatten() for block in blocks]
    )
    ends = np.bincount(closest, minlength=len(pivots)).cumsum()
    return np.split(np.argsort(closest, kind="stable") // count, ends[:-1])
