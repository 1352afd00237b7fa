"""Grows one weak learner: a stump, or a small tree."""

import itertools
from typing import NamedTuple

import numpy as np

from stumpc.model import Node
from stumpc.trainers.weak.kernels import Array
from stumpc.trainers.weak.search import Search


class Partition(NamedTuple):
    """A tree that has no leaf values yet, and the leaf that each training sample reaches."""

    nodes: tuple[Node, ...]
    leaf: Array


def grow(search: Search, weights: Array, criterion: int, depth: int) -> Partition:
    """Split greedily, down to `depth` or until a branch holds one class."""
    nodes: dict[int, Node] = {}
    leaf = np.zeros(len(weights), np.intp)
    node_numbers, leaf_numbers = itertools.count(), itertools.count()

    def branch(inside: Array, levels: int) -> int:
        test = None
        if levels:
            own = weights * inside
            if own[search.positive].any() and own[~search.positive].any():
                test = search.best_test(own, criterion)
        if test is None:
            leaf[inside] = number = next(leaf_numbers)
            return ~number
        number, yes = next(node_numbers), search.pool.samples.answer(test)
        nodes[number] = Node(
            test, branch(inside & yes, levels - 1), branch(inside & ~yes, levels - 1)
        )
        return number

    branch(np.ones(len(weights), bool), depth)
    return Partition(tuple(nodes[number] for number in sorted(nodes)), leaf)
