"""Super trees as networkx graphs: grown, merged and frozen into the IR."""

import heapq
from typing import Any, Protocol, Self

import networkx as nx

from stumpc.model import Graph, Node, Test
from stumpc.progress import Report, silent


class Bud(Protocol):
    """A place where a tree may grow."""

    @property
    def urgency(self) -> float: ...

    @property
    def leaf(self) -> Any:
        """What stands here if it does not."""

    def split(self) -> tuple[Test, Self, Self] | None:
        """The test to make here, and the buds for yes and for no."""


def grow(root: Bud, max_nodes: int, report: Report = silent) -> nx.DiGraph:
    """Split the most urgent bud until none can be split, or the tree has `max_nodes` tests.

    Every node has its `bud`, inner nodes have a `test`, and edges an `answer`.
    """
    tree = nx.DiGraph()
    tree.add_node(0, bud=root)
    waiting = [(0.0, 0)]
    while waiting and len(tree) // 2 < max_nodes:
        _, node = heapq.heappop(waiting)
        if split := tree.nodes[node]["bud"].split():
            tree.nodes[node]["test"] = split[0]
            for answer, bud in zip((True, False), split[1:], strict=True):
                heapq.heappush(waiting, (-bud.urgency, child := len(tree)))
                tree.add_node(child, bud=bud)
                tree.add_edge(node, child, answer=answer)
            report("Growing a super tree", len(tree) // 2, max_nodes)
    return tree


def freeze(tree: nx.DiGraph) -> Graph[Any]:
    """Merge equal subgraphs, drop tests whose answer makes no difference, and number the rest."""
    leaves: dict[Any, int] = {}
    nodes: dict[Node, int] = {}
    merged = {}
    for node in nx.dfs_postorder_nodes(tree, 0):
        if not tree[node]:
            merged[node] = ~leaves.setdefault(tree.nodes[node]["bud"].leaf, len(leaves))
            continue
        ways = {edge["answer"]: merged[child] for child, edge in tree[node].items()}
        if ways[True] == ways[False]:
            merged[node] = ways[True]
        else:
            inner = Node(tree.nodes[node]["test"], ways[True], ways[False])
            merged[node] = nodes.setdefault(inner, len(nodes))

    def from_root(child: int) -> int:
        return child if child < 0 else len(nodes) - 1 - child

    ordered = (Node(test, from_root(yes), from_root(no)) for test, yes, no in reversed(nodes))
    return Graph(tuple(ordered), tuple(leaves))
