"""Grows one weak learner: a stump, or a small tree."""

import itertools
from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from stumpc.model import Node, Test
from stumpc.model.samples import Samples
from stumpc.trainers.boosting.weak.kernels import Array


class Partition(NamedTuple):
    """A tree that has no leaf values yet, and the leaf that each training sample reaches."""

    nodes: tuple[Node, ...]
    leaf: Array


class TreeSearch(Protocol):
    """What boosting needs of a family of features."""

    @property
    def positive(self) -> Array: ...

    @property
    def samples(self) -> Samples: ...

    def grow(self, weights: Array, criterion: int, depth: int) -> Partition: ...


def grow(
    search: TreeSearch, weights: Array, depth: int, best_test: Callable[[Array], Test | None]
) -> Partition:
    """Split greedily, down to `depth` or until a branch holds one class."""
    nodes: dict[int, Node] = {}
    leaf = np.zeros(len(weights), np.intp)
    node_numbers, leaf_numbers = itertools.count(), itertools.count()

    def branch(inside: Array, levels: int) -> int:
        test = None
        if levels:
            own = weights * inside
            if own[search.positive].any() and own[~search.positive].any():
                test = best_test(own)
        if test is None:
            leaf[inside] = number = next(leaf_numbers)
            return ~number
        number, yes = next(node_numbers), search.samples.answer(test)
        nodes[number] = Node(
            test, branch(inside & yes, levels - 1), branch(inside & ~yes, levels - 1)
        )
        return number

    branch(np.ones(len(weights), bool), depth)
    return Partition(tuple(nodes[number] for number in sorted(nodes)), leaf)
