"""The crown of a deep tree: the few nodes near its root that do most of its rejecting.

Where a stage is one tree, a window that reaches a failing leaf is rejected whatever the rest of
the tree holds. Whole vectors meet a crown cheaply, and leave far fewer windows to walk the trees.
"""

import numpy as np
from numpy.typing import NDArray

from stumpc.compiler.lowering.vector.checks import Check
from stumpc.model import Graph, Node
from stumpc.model.samples import Patches

_LEAST_GAIN = 0.008  # the share of the windows that each node must reject, on average
_DEEPEST = 12
_PASS, _FAIL = ~0, ~1

_Crown = tuple[int, "_Crown", "_Crown"] | int  # a node with its two branches, or a leaf


class DeepTree:
    def __init__(self, check: Check, windows: Patches) -> None:
        (self._tree,), self._limit = check.terms, check.limit
        self._answers = [windows.answer(node.test) for node in self._tree.nodes]

    def crown(self, going: NDArray[np.bool_]) -> tuple[float, Check]:
        """The best one for these windows, after what it rejects beyond the least gain."""
        gain, crown = self._prune(0, np.flatnonzero(going), _LEAST_GAIN * going.sum(), _DEEPEST)
        nodes: list[Node] = []
        self._write(crown, nodes)
        return gain, Check([Graph(tuple(nodes), (0, 1))], limit=0)

    def _prune(
        self, at: int, here: NDArray[np.intp], price: float, depth: int
    ) -> tuple[float, _Crown]:
        if at < 0:
            return (len(here), _FAIL) if self._tree.leaves[~at] > self._limit else (0, _PASS)
        if len(here) <= price or not depth:
            return 0, _PASS
        node, answers = self._tree.nodes[at], self._answers[at][here]
        yes_gain, yes = self._prune(node.yes, here[answers], price, depth - 1)
        no_gain, no = self._prune(node.no, here[~answers], price, depth - 1)
        gain = yes_gain + no_gain - price
        return (gain, (at, yes, no)) if gain > 0 else (0, _PASS)

    def _write(self, crown: _Crown, nodes: list[Node]) -> int:
        if isinstance(crown, int):
            return crown
        index, (at, yes, no) = len(nodes), crown
        nodes.append(self._tree.nodes[at])
        nodes[index] = Node(nodes[index].test, self._write(yes, nodes), self._write(no, nodes))
        return index
