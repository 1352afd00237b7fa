"""The filter's typed program, from which both its tables and its generated code are made.

A window pays, for each branch that it surely takes, the rise in the least penalty ahead of it.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

from stumpc.compiler.lowering.vector import checks
from stumpc.compiler.lowering.vector.forms import Form, Kind
from stumpc.model import Graph, Test

Former = Callable[[Test], Form | None]

MOST_NODES = 255  # of a tree; deeper nodes count as their best leaf
_SMALL_TREE = 7  # nodes, all of which every vector may as well meet
_WALKING_COST = 5  # that a walk adds to a node, in the cycles that forms count in


@dataclass(eq=False)
class Node:
    """`rises` and `children` are for the branch below the threshold, then the one above."""

    form: Form
    rises: list[int]
    children: list[Node | None]

    def __iter__(self) -> Iterator[Node]:
        """Itself and every node under it, parents first."""
        waiting = [self]
        while waiting:
            yield (node := waiting.pop())
            waiting += filter(None, node.children)

    @cached_property
    def size(self) -> int:
        return sum(1 for _ in self)


@dataclass(frozen=True)
class Check:
    """A window fails if `start` and its rises pass `limit`. It may resume the step before's."""

    trees: list[Node]
    start: int
    limit: int
    resumes: bool


@dataclass
class Step:
    """A window passes by passing any one check. The other fields are the schedule's."""

    checks: list[Check]
    passing: float = 0.6  # the share of the windows that come here
    is_crown: bool = False  # most vectors need all its nodes
    in_head: bool = False  # is it generated code?
    has_queue: bool = False  # may windows wait before it, to fill a batch?

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for check in self.checks for tree in check.trees for node in tree]

    @cached_property
    def is_walked(self) -> bool:
        """Does a vector meet only the nodes that some lane of it reaches?"""
        deep = any(tree.size > _SMALL_TREE for tree in self.checks[0].trees)
        return deep and len(self.checks) == 1 and not self.is_crown

    @cached_property
    def walks_alone(self) -> bool:
        """Can the windows of a thin vector go on one by one?"""
        return self.is_walked and all(node.form.kind is Kind.LBP for node in self.nodes)

    @cached_property
    def cost(self) -> float:
        """In cycles, for a full vector."""
        extra = (_WALKING_COST if self.is_walked else any(node.children) for node in self.nodes)
        return 4 + sum(node.form.cost for node in self.nodes) + sum(extra)


def lower_step(step: checks.Step, former: Former) -> Step:
    return Step([_lower_check(check, former) for check in step])


def _lower_check(check: checks.Check, former: Former) -> Check:
    lowered = [_lower_term(term, former) for term in check.terms]
    trees = [tree for tree, _ in lowered if tree]
    return Check(trees, sum(least for _, least in lowered), check.limit, check.resumes)


def _lower_term(term: Graph[int], former: Former) -> tuple[Node | None, int]:
    """The nodes that can change the penalty, and the least that it can be."""
    least, most = _extremes(term)
    root = 0 if term.nodes else ~0
    top: list[Node | None] = [None]
    waiting, room = deque([(root, top, 0)]), MOST_NODES
    while waiting and room:
        at, siblings, side = waiting.popleft()
        if least[at] < most[at] and (form := former(term.nodes[at].test)):
            _, yes, no = term.nodes[at]
            branches = (no, yes) if form.yes_is_above else (yes, no)
            node = Node(form, [least[child] - least[at] for child in branches], [None, None])
            siblings[side], room = node, room - 1
            waiting += [(child, node.children, side) for side, child in enumerate(branches)]
    return top[0], least[root]


def _extremes(term: Graph[int]) -> tuple[list[int], list[int]]:
    """The least and the most penalty under each node and, at index ~i, of leaf i."""
    least = [0] * len(term.nodes) + list(reversed(term.leaves))
    most = least.copy()
    for index in reversed(range(len(term.nodes))):
        _, yes, no = term.nodes[index]
        least[index], most[index] = min(least[yes], least[no]), max(most[yes], most[no])
    return least, most
