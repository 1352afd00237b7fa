"""Views: the classes, shapes and poses that one scan looks for, in the same channels."""

import math
import typing
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from stumpc.errors import require
from stumpc.model.features.cells import Tap, of_taps
from stumpc.model.graphs import Graph
from stumpc.model.inputs import CellWindow, Label
from stumpc.model.refiners import Refiner
from stumpc.model.rules import Rule, graphs, rebuilt
from stumpc.model.transforms import Transform

SMALLEST_SCALE = 0.25


@dataclass(frozen=True)
class View:
    """`box` is the object's x, y, width and height, in the window's pixels.

    The view's rule tries the windows that the model's own rule accepts, and gives the score. With
    no rule, the model's gives it. `weight` multiplies the votes of its hits.

    By default it is tried from `min_scale` to `max_scale` image pixels for each of the window's.
    It is tried once for each of its `transforms`, which leave the model's own rule as it is.
    Its objects lean by `angle` degrees, anticlockwise. With a `second_stage`, which is a place
    among the model's, they are only proposals for it.
    """

    label: Label
    box: tuple[float, float, float, float]
    rule: Rule | None = field(default=None, repr=False)
    min_scale: float = 1.0
    max_scale: float = math.inf
    weight: float = 1.0
    refiners: tuple[Refiner, ...] = field(default=(), repr=False)
    transforms: tuple[Transform, ...] = (Transform(),)
    angle: float = 0.0
    second_stage: int | None = None

    @property
    def graphs(self) -> list[Graph[object]]:
        own = graphs(self.rule) if self.rule else []
        return own + [term for refiner in self.refiners for term in refiner.terms]

    def check(self, window: CellWindow) -> None:
        x, y, width, height = self.box
        require(
            min(width, height) >= 1
            and -window.width <= x <= x + width <= 2 * window.width
            and -window.height <= y <= y + height <= 2 * window.height,
            f"a view's box {self.box} is empty, or far outside {window}",
        )
        require(
            SMALLEST_SCALE <= self.min_scale <= self.max_scale,
            f"a view's scales must run upward from at least {SMALLEST_SCALE}",
        )
        require(1 / 256 <= self.weight <= 4096, "a view's weight must be from 1/256 to 4,096")
        require(abs(self.angle) <= 180, "a view's angle must be from -180 to 180")
        turns = {transform.turns for transform in self.transforms}
        require(turns and turns <= {0, 1, 2, 3}, "a view needs transforms of 0 to 3 turns")
        require(
            window.width == window.height or turns <= {0, 2}, "a quarter turn needs a square window"
        )
        for refiner in self.refiners:
            refiner.check()

    def moved(self, columns: int, rows: int, cell: int) -> "View":
        """The same view, some cells to the right and down in its window."""
        x, y, width, height = self.box
        view = self._with_taps(lambda tap: Tap(tap.channel, tap.x + columns, tap.y + rows))
        return replace(view, box=(x + columns * cell, y + rows * cell, width, height))

    def transformed(self, transform: Transform, window: CellWindow) -> "View":
        """The plain view that finds this one's objects under one transform."""
        if transform == Transform():
            return replace(self, transforms=(transform,))
        x, y, width, height = self.box
        edges = x, y, x + width, y + height
        left, top, right, bottom = transform.edges(edges, window.width, window.height)
        view = self._with_taps(lambda tap: transform.tap(tap, window))
        return replace(
            view,
            box=(left, top, right - left, bottom - top),
            refiners=tuple(refiner.transformed(transform) for refiner in view.refiners),
            transforms=(Transform(),),
            angle=transform.angle(self.angle),
        )

    def _with_taps(self, move: Callable[[Tap], Tap]) -> "View":
        def test(old: typing.Any) -> typing.Any:
            return replace(old, feature=of_taps(list(map(move, old.feature.taps))))

        def graph(old: Graph[typing.Any]) -> Graph[typing.Any]:
            return Graph(
                tuple(node._replace(test=test(node.test)) for node in old.nodes), old.leaves
            )

        def rule(old: Rule) -> Rule:
            return rebuilt(old, rule, graph)

        refiners = (replace(each, terms=tuple(map(graph, each.terms))) for each in self.refiners)
        return replace(self, rule=self.rule and rule(self.rule), refiners=tuple(refiners))
