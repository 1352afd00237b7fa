"""Graphs over table columns, added into one or more outputs. They are held in arrays."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from functools import cache, cached_property
from itertools import pairwise, repeat
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import require
from stumpc.model.features import Column
from stumpc.model.graphs import Graph, InSet, Less, Node, Test
from stumpc.model.inputs import Columns, Input, Precision
from stumpc.model.limits import (
    MAX_CATEGORY,
    MAX_ENSEMBLE_NODES,
    MAX_MAGNITUDE,
    MAX_OUTPUTS,
    MAX_SET_BITS,
)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Each output starts at its bias. Trees add their leaves, in order and in `precision`.

    A score is an output's total, as a float64, over the `divisor`.

    Tree t holds the nodes from `starts[t]` to before `starts[t + 1]`, at least one, and is entered
    at the first. A node asks whether its column is below its threshold or, for `set_nodes[i]`,
    whether it is in `sets[i]`. `missing` is the answer for NaN. Its `children` are the ways after
    no and after yes: a later node of its tree, or leaf i as ~i. Paths may join, and any trees may
    share a leaf. A leaf is a row of values, for the outputs from `outputs[t]` on: a booster's has
    one value, and a forest's has one for each class.
    """

    starts: NDArray[np.int32]  # (trees + 1,)
    outputs: NDArray[np.int32]  # (trees,)
    columns: NDArray[np.int32]  # (nodes,)
    thresholds: NDArray[np.float64]  # (nodes,)
    missing: NDArray[np.bool_]  # (nodes,)
    children: NDArray[np.int32]  # (nodes, 2)
    leaves: NDArray[np.float64]  # (leaves, width)
    biases: tuple[float, ...] = (0.0,)
    divisor: float = 1.0
    precision: Precision = "float64"
    set_nodes: NDArray[np.int32] = field(default_factory=lambda: np.zeros(0, np.int32))  # rising
    sets: tuple[frozenset[int], ...] = ()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ensemble) and all(
            np.array_equal(getattr(self, each.name), getattr(other, each.name))
            for each in fields(self)
        )

    def __hash__(self) -> int:
        return hash((self.biases, len(self.columns)))

    def __str__(self) -> str:
        return f"ensemble with {len(self.biases)} output{'s' * (len(self.biases) != 1)}"

    @property
    def width(self) -> int:
        """The number of values in a leaf."""
        return int(self.leaves.shape[1])

    @cached_property
    def tree_of_node(self) -> NDArray[np.int32]:
        return np.repeat(np.arange(len(self.outputs), dtype=np.int32), np.diff(self.starts))

    @classmethod
    def of(cls, graphs: tuple[Graph[float], ...], **others: Any) -> Ensemble:
        """From graphs over columns. They add to output 0, unless `others` give `outputs`."""
        tests: list[Test] = []
        starts, children, leaves = [0], [], list[float]()
        for graph in graphs:
            for test, yes, no in graph.nodes or (Node(Less(Column(0), 0.0), ~0, ~0),):
                tests.append(test)
                children += [c + starts[-1] if c >= 0 else c - len(leaves) for c in (no, yes)]
            starts.append(len(tests))
            leaves += graph.leaves
        sets = {at: test.members for at, test in enumerate(tests) if isinstance(test, InSet)}
        return cls(
            np.array(starts, np.int32),
            np.array(others.pop("outputs", [0] * len(graphs)), np.int32),
            np.array([_column(test) for test in tests], np.int32),
            np.array([test.threshold if isinstance(test, Less) else 0.0 for test in tests]),
            np.array([test.missing for test in tests], bool),
            np.array(children, np.int32).reshape(-1, 2),
            np.array(leaves, np.float64).reshape(-1, 1),
            set_nodes=np.array(list(sets), np.int32),
            sets=tuple(sets.values()),
            **others,
        )

    def graphs(self, place: int = 0) -> tuple[Graph[float], ...]:
        """Each tree as a graph, with the value at this place of each leaf. It is slow and large."""
        ends, trees = self.children < 0, self.tree_of_node.astype(np.int64)[:, None]
        own, numbers = np.unique((trees << 32 | ~self.children)[ends], return_inverse=True)
        firsts = np.searchsorted(own >> 32, np.arange(len(self.starts)))
        children = self.children - self.starts[trees]
        children[ends] = ~numbers
        children += ends * firsts[trees]
        rows = zip(self._tests(), children[:, 1].tolist(), children[:, 0].tolist(), strict=True)
        nodes = tuple(map(tuple.__new__, repeat(Node), rows))  # thrice as fast as calling Node
        leaves = tuple(self.leaves[own & 0xFFFFFFFF, place].tolist())
        spans = zip(pairwise(self.starts.tolist()), pairwise(firsts.tolist()), strict=True)
        return tuple(
            Graph(nodes[start:end] if last - first > 1 else (), leaves[first:last])
            for (start, end), (first, last) in spans
        )

    def _tests(self) -> list[Test]:
        """Of each node. Boosters repeat their thresholds, so each test is made once."""
        thresholds, ranks = np.unique(self.thresholds, return_inverse=True)
        keys, places = np.unique(
            ranks << 32 | self.columns << 1 | self.missing, return_inverse=True
        )
        features = map(cache(Column), (keys >> 1 & 0x7FFFFFFF).tolist())
        made = map(Less, features, thresholds[keys >> 32].tolist(), (keys & 1 > 0).tolist())
        tests: list[Test] = np.fromiter(made, object)[places].tolist()
        for node, members in zip(self.set_nodes.tolist(), self.sets, strict=True):
            tests[node] = InSet(tests[node].feature, members, tests[node].missing)
        return tests

    def check(self, source: Input) -> None:
        require(isinstance(source, Columns), f"an ensemble takes table rows, not {source}")
        self._check_shapes()
        require(
            _within(self.columns, 0, source.shape[0]),
            "a column index is out of range for the model's input",
        )
        require(not np.isnan(self.thresholds).any(), "a threshold is NaN")
        values = self.leaves.min(initial=0), self.leaves.max(initial=0), *self.biases
        require(
            all(abs(value) <= MAX_MAGNITUDE for value in values),
            f"a leaf value or bias is NaN or beyond {MAX_MAGNITUDE:g}",
        )
        require(1 / MAX_MAGNITUDE <= self.divisor <= MAX_MAGNITUDE, "the divisor is out of range")
        require(
            _within(self.outputs, 0, len(self.biases) - self.width + 1),
            "a tree adds to an output that the model does not have",
        )
        # Seen as unsigned, a leaf is beyond every node.
        here, (no, yes) = np.arange(len(self.columns), dtype=np.uint32), self.children.T
        highest = np.maximum.reduceat(self.children.ravel(), 2 * self.starts[:-1])
        require(
            (np.minimum(no.view(np.uint32), yes.view(np.uint32)) > here).all()
            and (highest < self.starts[1:]).all()
            and ~self.children.min(initial=0) < len(self.leaves),
            "a node of a tree has a child index out of range",
        )
        self._check_sets()

    def _check_shapes(self) -> None:
        trees, nodes = self.outputs.size, self.columns.size
        require(
            nodes <= MAX_ENSEMBLE_NODES,
            f"the model has {nodes:,} nodes; the limit is {MAX_ENSEMBLE_NODES:,}",
        )
        require(1 <= len(self.biases) <= MAX_OUTPUTS, f"a model has 1 to {MAX_OUTPUTS:,} outputs")
        require(
            (self.starts.shape, self.outputs.shape) == ((trees + 1,), (trees,))
            and self.columns.shape == self.thresholds.shape == self.missing.shape == (nodes,)
            and (self.children.shape, self.set_nodes.shape) == ((nodes, 2), (len(self.sets),))
            and (self.children.dtype.name, self.leaves.ndim) == ("int32", 2)
            and 1 <= self.width <= len(self.biases),
            "the arrays of an ensemble do not fit each other",
        )
        require(
            (self.starts[0], self.starts[-1]) == (0, nodes) and _rises(self.starts),
            "the trees of an ensemble must follow each other, each with at least one node",
        )

    def _check_sets(self) -> None:
        require(
            _within(self.set_nodes, 0, len(self.columns)) and _rises(self.set_nodes),
            "the nodes that test sets are out of range or out of order",
        )
        every = frozenset({0}).union(*self.sets)
        require(
            min(every) >= 0 and max(every) <= MAX_CATEGORY,
            f"the members of a set must be from 0 to {MAX_CATEGORY:,}",
        )
        if len(self.sets) * (max(every) + 1) <= MAX_SET_BITS:
            return
        bits = sum(max(members, default=0) + 1 for members in self.sets)
        require(
            bits <= MAX_SET_BITS,
            f"the model's sets need {bits:,} bits; the limit is {MAX_SET_BITS:,}",
        )


def _column(test: Test) -> int:
    assert isinstance(test.feature, Column)
    return test.feature.index


def _within(values: NDArray[np.int32], low: int, end: int) -> bool:
    return not len(values) or bool(low <= values.min() and values.max() < end)


def _rises(values: NDArray[np.int32]) -> bool:
    return bool((values[1:] > values[:-1]).all())
