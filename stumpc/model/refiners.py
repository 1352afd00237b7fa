"""Refiners: ensembles that run only on the few windows that a view accepts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from stumpc.errors import require
from stumpc.model.graphs import Graph, depth
from stumpc.model.transforms import Transform

BOX_UNIT = 64  # boxes and their changes are kept to this part of a window's pixel
DEEPEST = 4


@dataclass(frozen=True)
class BoxRegression:
    """Each term's leaf moves the box's left, top, right and bottom edges, in 1 / `BOX_UNIT`."""

    terms: tuple[Graph[tuple[int, int, int, int]], ...]

    def check(self) -> None:
        check_small_trees(self.terms, "a box regression", DEEPEST)

    def transformed(self, transform: Transform) -> "BoxRegression":
        """With the leaves that suit a transformed object. The view moves the taps."""
        edges: Any = transform.edges
        terms = (Graph(term.nodes, tuple(map(edges, term.leaves))) for term in self.terms)
        return BoxRegression(tuple(terms))


def check_small_trees(
    terms: Sequence[Graph[Any]], owner: str, deepest: int, unit: float = 1
) -> None:
    """They are stored as full trees, with a byte for each number of a leaf."""
    require(
        all(depth(term) <= deepest for term in terms),
        f"a tree of {owner} is over {deepest} tests deep",
    )
    leaves = (leaf if isinstance(leaf, tuple) else (leaf,) for t in terms for leaf in t.leaves)
    require(
        all(abs(value) <= 127 * unit and value % unit == 0 for leaf in leaves for value in leaf),
        f"a leaf of {owner} is not a whole multiple of {unit:g}, from -127 to 127 times it",
    )


Refiner = BoxRegression
