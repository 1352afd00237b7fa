"""Rules: how the values of graphs become a decision and a score.

A score is a margin: it is at least zero exactly when the rule accepts. Only a `Screen`, which
may overrule the rule that it stands before, can part the two.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from stumpc.model.gate import Gate
from stumpc.model.graphs import Graph, Test

Precision = Literal["float32", "float64"]


@dataclass(frozen=True)
class Sum:
    """Adds the terms to the bias, in order, and accepts a total of at least the threshold.

    `floors`, one for each term, make a soft cascade: a running total below its floor rejects at
    once. The score is the total less the threshold, or less the floor that it fell below.
    """

    terms: tuple[Graph[float], ...]
    threshold: float = 0.0
    bias: float = 0.0
    floors: tuple[float, ...] = ()
    precision: Precision = "float64"

    @cached_property
    def rounding(self) -> float:
        """More than any order or grouping of the additions can change the total by."""
        size = abs(self.bias) + abs(self.threshold)
        size += math.fsum(max(map(abs, term.leaves)) for term in self.terms)
        epsilon = 2.0**-23 if self.precision == "float32" else 2.0**-49
        return epsilon * (len(self.terms) + 2) * size


@dataclass(frozen=True)
class All:
    """A cascade: stops at the first rule that rejects. The last rule tried gives the score."""

    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class Any:
    """Stops at the first rule that accepts. The last rule tried gives the score."""

    rules: tuple[Rule, ...]


@dataclass(frozen=True)
class NoisyOr:
    """Takes each view's score as log-odds, and asks whether at least one view is right.

    The score is the log-odds of that, less the threshold. A gate multiplies each view's
    probability by that view's share of the input.
    """

    views: tuple[Sum, ...]
    threshold: float = 0.0
    gate: Gate | None = None


@dataclass(frozen=True, slots=True)
class OpenEnd:
    """A leaf of a super tree that has not decided yet.

    `settled` holds the indices of the tail's terms whose values are known on every way here,
    and `total` is the bias plus those values.
    """

    total: float
    settled: frozenset[int] = frozenset()


@dataclass(frozen=True)
class SuperTree:
    """Reaches the decision of `original` in fewer tests. Decisions and scores stay the same.

    The tree leads to a decision or to an open end. An open end adds the unsettled terms of
    `tail`, which is the original's terms reordered or regrouped, until those left cannot change
    the decision. Where rounding could, `original` decides, at no cost in path length, since its
    answers are all known by then. Fast exit is a tree of no nodes and one open end.
    """

    original: Sum
    tree: Graph[bool | OpenEnd]
    tail: tuple[Graph[float], ...] = ()

    @cached_property
    def _ranges(self) -> list[tuple[float, float]]:
        return [(min(term.leaves), max(term.leaves)) for term in self.tail]

    def reach(self, end: OpenEnd) -> tuple[float, float]:
        """The lowest and the highest total that an open end can still come to."""
        left = [span for index, span in enumerate(self._ranges) if index not in end.settled]
        return (
            end.total + math.fsum(low for low, _ in left),
            end.total + math.fsum(high for _, high in left),
        )


@dataclass(frozen=True)
class Screen:
    """Settles easy inputs before `original` sees them, and may get some of them wrong.

    What `trace` rejects is rejected. `ceilings`, one for each of its terms, accept a running
    total that passes its floor and is at least the ceiling. The rest goes on to `original`, which
    always gives the score.
    """

    trace: Sum
    original: Rule
    ceilings: tuple[float, ...] = ()


Rule = Sum | All | Any | NoisyOr | SuperTree | Screen


def parts(rule: Rule) -> tuple[Rule, ...]:
    """The rules directly inside a rule."""
    match rule:
        case Sum():
            return ()
        case All() | Any():
            return rule.rules
        case NoisyOr():
            return rule.views
        case SuperTree():
            return (rule.original,)
        case Screen():
            return rule.trace, rule.original


def walk(rule: Rule) -> Iterator[Rule]:
    """A rule and every rule inside it, outermost first."""
    yield rule
    for part in parts(rule):
        yield from walk(part)


def graphs(rule: Rule) -> Iterator[Graph[object]]:
    """Every graph of a rule and of the rules inside it."""
    for inner in walk(rule):
        if isinstance(inner, Sum):
            yield from inner.terms
        elif isinstance(inner, SuperTree):
            yield from (inner.tree, *inner.tail)


def tests(rule: Rule) -> Iterator[Test]:
    """Every test that a rule can make, repeats included."""
    return (node.test for graph in graphs(rule) for node in graph.nodes)


def unshortened(rule: Rule) -> Rule:
    """The rule as it was before any super tree or screen was put in."""
    match rule:
        case SuperTree() | Screen():
            return unshortened(rule.original)
        case All() | Any():
            return type(rule)(tuple(map(unshortened, rule.rules)))
        case _:
            return rule


def first_stage(rule: Rule) -> Rule:
    """The rule whose rejections make OpenCV's scan skip a window. Shortening never changes it."""
    plain = unshortened(rule)
    return plain.rules[0] if isinstance(plain, All) else plain
