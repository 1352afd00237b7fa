"""Rules: how the values of graphs become a decision and a score.

A score is a margin: it is at least zero exactly when the rule accepts. Only a `Prefilter` or
`Staged`, which may overrule their original, can part the two. An `Ensemble` has a score for each
output, and leaves the decision to the head.
"""

from __future__ import annotations

import math
import typing
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

from stumpc.errors import require
from stumpc.model.ensemble import Ensemble
from stumpc.model.gate import Gate
from stumpc.model.graphs import Graph, Test
from stumpc.model.inputs import Columns, Input, Precision
from stumpc.model.limits import MAX_MAGNITUDE, MAX_STAGES

T = typing.TypeVar("T")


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

    def __str__(self) -> str:
        return "soft cascade" if self.floors else "sum"

    def check(self, source: Input) -> None:
        _check_values(self.terms, self.bias, self.threshold)
        self.check_bounds(self.floors, "floor")

    def check_bounds(self, bounds: tuple[float, ...], kind: str) -> None:
        one_each = len(bounds) in (0, len(self.terms))
        require(one_each, f"a sum needs one {kind} for each term, or none")
        require(not any(map(math.isnan, bounds)), f"a {kind} of a sum is NaN")


@dataclass(frozen=True)
class All:
    """A cascade: stops at the first rule that rejects. The last rule tried gives the score."""

    rules: tuple[Rule, ...]

    def __str__(self) -> str:
        return f"cascade of {len(self.rules)}"

    def check(self, source: Input) -> None:
        require(self.rules, "a cascade is empty")


@dataclass(frozen=True)
class Any:
    """Stops at the first rule that accepts. The last rule tried gives the score."""

    rules: tuple[Rule, ...]

    def __str__(self) -> str:
        return f"any of {len(self.rules)}"

    def check(self, source: Input) -> None:
        require(self.rules, "a group of rules is empty")


@dataclass(frozen=True)
class NoisyOr:
    """Takes each view's score as log-odds, and asks whether at least one view is right.

    The score is the log-odds of that, less the threshold. A gate multiplies each view's
    probability by that view's share of the input.
    """

    views: tuple[Sum, ...]
    threshold: float = 0.0
    gate: Gate | None = None

    def __str__(self) -> str:
        return f"noisy-OR of {len(self.views)}"

    def check(self, source: Input) -> None:
        require(self.views, "a noisy-OR is empty")
        _check_values((), self.threshold)
        if self.gate:
            self.gate.check(source, len(self.views))


@dataclass(frozen=True, slots=True)
class OpenEnd:
    """A leaf of a super tree that has not decided yet.

    `settled` holds the indices of the tail's terms whose values are known on every way here,
    and `total` is the bias plus those values.
    """

    total: float
    settled: frozenset[int] = frozenset()


@dataclass(frozen=True, slots=True)
class Usage:
    """The mean tests that samples took in a shortened rule. The compiler judges it by them."""

    own: float  # in the tree, or in the prefilter's sum
    rest: float  # in the tail, or in the original behind the prefilter
    plain: float  # in the original alone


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
    usage: Usage | None = None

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

    def __str__(self) -> str:
        return f"super tree of {len(self.tree.nodes):,}" if self.tree.nodes else "fast exit"

    def check(self, source: Input) -> None:
        require(not self.original.floors, "a super tree cannot stand for a soft cascade")
        ends = [end for end in self.tree.leaves if isinstance(end, OpenEnd)]
        _check_values(self.tail, *(end.total for end in ends))
        require(
            all(0 <= index < len(self.tail) for end in ends for index in end.settled),
            "an open end of a super tree names a term that its tail does not have",
        )


@dataclass(frozen=True)
class Prefilter:
    """Settles easy inputs before `original` sees them, and may get some of them wrong.

    What `sum` rejects is rejected. `ceilings`, one for each of its terms, accept a running
    total that passes its floor and is at least the ceiling. The rest goes on to `original`, which
    always gives the score.
    """

    original: Rule
    sum: Sum
    ceilings: tuple[float, ...] = ()
    usage: Usage | None = None

    def __str__(self) -> str:
        return f"prefilter before {self.original}"

    def check(self, source: Input) -> None:
        self.sum.check_bounds(self.ceilings, "ceiling")


@dataclass(frozen=True, slots=True)
class Stage:
    """It ends after so many trees in all, and has for each class the lead that decides for it."""

    end: int
    leads: tuple[float, ...]


@dataclass(frozen=True)
class Staged:
    """Adds up the trees of `original` in another order, and stops once a class is far enough ahead.

    A row leaves after a stage if its leading class is ahead of every other by more than that
    class's lead. In a sum, the lead is the total's distance from the threshold. The original
    decides the rows that never leave, and always gives the scores.
    """

    original: Sum | Ensemble
    order: tuple[int, ...]
    stages: tuple[Stage, ...]

    @property
    def bars(self) -> list[tuple[float, float]]:
        """A sum's leads as a floor and a ceiling for each stage."""
        assert isinstance(self.original, Sum)
        middle, pairs = self.original.threshold, (stage.leads for stage in self.stages)
        return [(middle - low, math.nextafter(middle + high, math.inf)) for low, high in pairs]

    @cached_property
    def prefilter(self) -> Prefilter:
        """A sum's stages, as the prefilter that means the same."""
        assert isinstance(self.original, Sum)
        bars = dict(zip((stage.end - 1 for stage in self.stages), self.bars, strict=True))
        each = (bars.get(index, (-math.inf, math.inf)) for index in range(len(self.order)))
        floors, ceilings = zip(*each, strict=True)
        terms = tuple(self.original.terms[index] for index in self.order)
        own = replace(self.original, terms=terms, threshold=floors[-1], floors=floors)
        return Prefilter(self.original, own, ceilings)

    def __str__(self) -> str:
        return f"{self.original} in {len(self.stages)} stage{'s' * (len(self.stages) != 1)}"

    def check(self, source: Input) -> None:
        require(isinstance(source, Columns), f"stages take table rows, not {source}")
        if isinstance(self.original, Sum):
            require(not self.original.floors, "a soft cascade cannot be put in stages")
            trees, classes = len(self.original.terms), 2
        else:
            trees, classes = len(self.original.outputs), len(self.original.biases)
        require(sorted(self.order) == list(range(trees)), "stages must take each tree once")
        ends = [0, *(stage.end for stage in self.stages)]
        require(
            1 <= len(self.stages) <= MAX_STAGES and ends == sorted(set(ends)) and ends[-1] == trees,
            f"there must be 1 to {MAX_STAGES} stages, which follow each other to the last tree",
        )
        require(
            classes > 1
            and all(len(stage.leads) == classes for stage in self.stages)
            and all(0 <= lead <= MAX_MAGNITUDE for stage in self.stages for lead in stage.leads),
            f"a stage needs a lead from 0 to {MAX_MAGNITUDE:g} for each of two or more classes",
        )


Rule = Sum | All | Any | NoisyOr | SuperTree | Prefilter | Ensemble | Staged


def _same(value: T) -> T:
    return value


def rebuilt(
    rule: Rule,
    part: Callable[[typing.Any], typing.Any] = _same,
    graph: Callable[[Graph[typing.Any]], Graph[typing.Any]] = _same,
) -> Rule:
    """The rule with each rule directly inside it, and each graph of its own, passed through.

    This is the one place that knows how rules nest. A sum must stay a sum.
    """
    match rule:
        case Sum():
            return replace(rule, terms=tuple(map(graph, rule.terms)))
        case All() | Any():
            return replace(rule, rules=tuple(map(part, rule.rules)))
        case NoisyOr():
            return replace(rule, views=tuple(map(part, rule.views)))
        case SuperTree():
            original, tree = part(rule.original), graph(rule.tree)
            return replace(rule, original=original, tree=tree, tail=tuple(map(graph, rule.tail)))
        case Prefilter():
            return replace(rule, sum=part(rule.sum), original=part(rule.original))
        case Staged():
            return replace(rule, original=part(rule.original))
        case Ensemble():  # its trees are arrays
            return rule
        case _:
            typing.assert_never(rule)


def parts(rule: Rule) -> list[Rule]:
    """The rules directly inside a rule, in the order in which they are tried."""
    found: list[Rule] = []
    rebuilt(rule, part=found.append)
    return found


def walk(rule: Rule) -> Iterator[Rule]:
    """A rule and every rule inside it, outermost first."""
    yield rule
    for part in parts(rule):
        yield from walk(part)


def graphs(rule: Rule) -> list[Graph[object]]:
    """Every graph of a rule and of the rules inside it."""
    found: list[Graph[object]] = []

    def note(graph: Graph[object]) -> Graph[object]:
        found.append(graph)
        return graph

    for inner in walk(rule):
        rebuilt(inner, graph=note)
    return found


def tests(rule: Rule) -> Iterator[Test]:
    """Every test that a rule can make, repeats included."""
    return (node.test for graph in graphs(rule) for node in graph.nodes)


def unshortened(rule: Rule) -> Rule:
    """The rule as it was before any super tree, prefilter or stage was put in."""
    if isinstance(rule, SuperTree | Prefilter | Staged):
        return unshortened(rule.original)
    return rule if isinstance(rule, Sum) else rebuilt(rule, unshortened)


def first_stage(rule: Rule) -> Rule:
    """The rule whose rejections make OpenCV's scan skip a window. Shortening never changes it."""
    plain = unshortened(rule)
    return plain.rules[0] if isinstance(plain, All) else plain


def _check_values(terms: Iterable[Graph[float]], *others: float) -> None:
    values = (*others, *(leaf for term in terms for leaf in term.leaves))
    require(
        all(abs(value) <= MAX_MAGNITUDE for value in values),
        f"a leaf value, bias or stage threshold is NaN or beyond {MAX_MAGNITUDE:g}",
    )
