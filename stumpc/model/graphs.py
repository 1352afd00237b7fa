"""Tests, and the decision graphs made of them: stumps, small trees and super trees."""

import math
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from stumpc.model.features import Feature

Leaf = TypeVar("Leaf", covariant=True)


@dataclass(frozen=True, slots=True)
class Less:
    """Is the feature strictly below the threshold? `missing` is the answer for NaN."""

    feature: Feature
    threshold: float
    missing: bool = False


@dataclass(frozen=True, slots=True)
class InSet:
    """Is the feature, cut to a whole number toward zero, a member? `missing` answers for NaN."""

    feature: Feature
    members: frozenset[int]
    missing: bool = False


Test = Less | InSet


class Node(NamedTuple):
    """A test and where each answer leads: to a later node by its index, or to leaf i as ~i."""

    test: Test
    yes: int
    no: int


@dataclass(frozen=True, slots=True)
class Graph(Generic[Leaf]):
    """Nodes in topological order, entered at node 0. With no nodes, it gives leaf 0."""

    nodes: tuple[Node, ...]
    leaves: tuple[Leaf, ...]


def stump(test: Test, yes: float, no: float) -> Graph[float]:
    return Graph((Node(test, ~0, ~1),), (yes, no))


def depth(graph: Graph[object]) -> int:
    """The most tests on any way through the graph."""
    below = [0] * len(graph.nodes)
    for index in reversed(range(len(below))):
        _, yes, no = graph.nodes[index]
        below[index] = 1 + max(below[yes] if yes > 0 else 0, below[no] if no > 0 else 0)
    return below[0] if below else 0


def rounded_up(thresholds: NDArray[np.float64], precision: str) -> NDArray[Any]:
    """`round_up` for an array."""
    with np.errstate(over="ignore"):
        near = thresholds.astype(precision)
        return np.asarray(np.nextafter(near, np.inf, out=near, where=near < thresholds))


def round_up(threshold: float, precision: str) -> float:
    """The threshold of this precision that the same values of this precision are below."""
    if precision == "float64":
        return threshold
    largest = 3.4028234663852886e38
    if abs(threshold) > largest:
        return math.inf if threshold > 0 else -math.inf if math.isinf(threshold) else -largest
    near = np.float32(threshold)
    return float(near if float(near) >= threshold else np.nextafter(near, np.float32(math.inf)))
