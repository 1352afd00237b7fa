"""Refiners: ensembles that run only on the few windows that a view accepts."""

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
        require(
            all(depth(term) <= DEEPEST for term in self.terms),
            f"a tree of a box regression is over {DEEPEST} tests deep",
        )
        require(
            all(abs(move) <= 127 for term in self.terms for leaf in term.leaves for move in leaf),
            "a leaf of a box regression is not from -127 to 127",
        )

    def transformed(self, transform: Transform) -> "BoxRegression":
        """With the leaves that suit a transformed object. The view moves the taps."""
        edges: Any = transform.edges
        terms = (Graph(term.nodes, tuple(map(edges, term.leaves))) for term in self.terms)
        return BoxRegression(tuple(terms))


Refiner = BoxRegression
