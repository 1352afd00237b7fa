"""Choose the rules to write out as code, and describe them for `templates/exact/branches.c.j2`."""

import math
from typing import NamedTuple

import numpy as np

from stumpc.compiler.lowering.exact.tables import ExactTables, RuleRow
from stumpc.compiler.lowering.table import C_TYPES, literal
from stumpc.compiler.lowering.taps import is_whole, merged_corners
from stumpc.compiler.lowering.target import Target
from stumpc.model import Column, Graph, Haar, Less, OpenEnd, Sum, SuperTree, Test

_FEWEST_WALKED = 8

_Tap = tuple[int, int, int, bool]  # sign, x, y, tilted
Taps = list[tuple[int, list[_Tap]]]  # by their weight


class Condition(NamedTuple):
    """A test by its taps or its column or, where it has neither, by its row of the node table."""

    row: int
    threshold: str
    missing: bool
    taps: Taps
    column: int | None


class Leaf(NamedTuple):
    """In a sum, what is added. In a super tree: a decision, or else the totals still in reach and
    the place of the settled terms in `sets`. In its tail, what is added to those totals."""

    value: str = ""
    low: str = ""
    high: str = ""
    settled: int = 0


class Edge(NamedTuple):
    node: int | None
    leaf: Leaf


class Branch(NamedTuple):
    number: int
    test: Condition
    yes: Edge
    no: Edge


class Term(NamedTuple):
    """`pair` is where a stump's leaves stand, yes first, if it picks one without a branch."""

    nodes: list[Branch]
    pair: int | None = None
    constant: Leaf = Leaf()
    floor: str = ""
    ceiling: str = ""
    settled: int | None = None  # its place in a tail, if the tree may have settled it


class Unrolled(NamedTuple):
    """A super tree's graph and then its tail, or a sum: all of it or, with `rest`, its first terms.

    With no terms, it is the sum in row `walked` of the rules, which `rows/walk_sum.h` runs.
    """

    terms: list[Term]
    is_tree: bool = False
    type: str = ""
    bias: str = ""
    threshold: str = ""
    rest: bool = False
    walked: int = 0
    sure_below: str = ""  # a tail rejects below this, and accepts from `threshold` on

    @property
    def goes_on(self) -> bool:
        """Has the super tree an open end that can be reached?"""
        tree = self.terms[0]
        edges = [edge for node in tree.nodes for edge in (node.yes, node.no)]
        return any(leaf.low for leaf in [edge.leaf for edge in edges] or [tree.constant])


def unroll(tables: ExactTables, target: Target) -> list[Unrolled]:
    """Write out rules, in the order that they run, up to a budget of nodes; mark their rows."""
    written = []
    budget = target.window_nodes if tables.layout else target.row_nodes
    tree_budget = target.window_nodes if tables.layout else target.super_tree_nodes
    walks = target.vectors and not (tables.layout or target.interpreted)
    for rule, row, ceilings in tables.placed:
        if isinstance(rule, SuperTree):
            row.pays, size = not target.interpreted, 0  # `costs.quickest` has left no other
            needs = 1 + sum(len(graph.nodes) for graph in (rule.tree, *_tail(rule)))
            if needs > tree_budget:
                continue
            tree_budget -= needs
            written.append(_super_tree(tables, rule, row))
        elif walks and _is_walked(rule, ceilings):
            size = 0
            place = next(index for index, other in enumerate(tables.rules) if other is row)
            written.append(Unrolled([], walked=place))
        else:
            count = size = 0
            for term in rule.terms:
                if size + len(term.nodes) > budget:
                    break
                count, size = count + 1, size + len(term.nodes)
            if not size:
                continue
            row.pays = count == len(rule.terms)
            written.append(_sum(tables, rule, ceilings, count, target.as_written))
        row.unrolled = len(written)
        budget -= size
    return written


def _is_walked(rule: Sum, ceilings: tuple[float, ...]) -> bool:
    """Stumps need no branch anyway, and a few trees leave the CPU nothing to overlap."""
    trees = sum(len(term.nodes) > 1 for term in rule.terms)
    exits = {index for own in (rule.floors, ceilings) for index in np.flatnonzero(np.isfinite(own))}
    return trees >= max(_FEWEST_WALKED, len(rule.terms) / 4, 4 * len(exits))


def _tail(rule: SuperTree) -> tuple[Graph[float], ...]:
    """A tree that always decides never comes to its tail."""
    return rule.tail if any(isinstance(end, OpenEnd) for end in rule.tree.leaves) else ()


def _super_tree(tables: ExactTables, rule: SuperTree, row: RuleRow) -> Unrolled:
    """Its numbers come from the tables, which may have been rounded to integers."""
    first_end, tail = tables.starts[id(rule.tree)][1], tables.rules[row.first + 1]
    ends = [
        Leaf("", _number(low), _number(high), settled)
        if isinstance(end, OpenEnd)
        else Leaf("ACCEPTED" if end else "REJECTED")
        for end, (low, high, settled) in zip(
            rule.tree.leaves, tables.ends[first_end:], strict=False
        )
    ]
    terms = [Term(_branches(tables, rule.tree, ends), constant=ends[0])]
    settled = {i for end in rule.tree.leaves if isinstance(end, OpenEnd) for i in end.settled}
    for index, graph in enumerate(_tail(rule)):
        first = tables.starts[id(graph)][1]
        least, most = tables.bounds[tail.lows + index], tables.bounds[tail.highs + index]
        moves = [
            Leaf(
                low=_number(leaf - least) * (leaf > least),
                high=_number(most - leaf) * (leaf < most),
            )
            for leaf in tables.leaves[first : first + len(graph.leaves)]
        ]
        place = index if index in settled else None
        terms.append(Term(_branches(tables, graph, moves), constant=moves[0], settled=place))
    sure_above, sure_below = (_number(tail.threshold + sign * tail.bias) for sign in (1, -1))
    return Unrolled(terms, is_tree=True, threshold=sure_above, sure_below=sure_below)


def _number(value: float, precision: str = "float64") -> str:
    return str(value) if isinstance(value, int) else literal(value, precision)


def _sum(
    tables: ExactTables, rule: Sum, ceilings: tuple[float, ...], count: int, always_branch: bool
) -> Unrolled:
    terms = []
    for index, graph in enumerate(rule.terms[:count]):
        leaves = [Leaf(literal(leaf, rule.precision)) for leaf in graph.leaves]
        is_pair = not always_branch and [node[1:] for node in graph.nodes] == [(~0, ~1)]
        floor = rule.floors[index] if rule.floors else -math.inf
        ceiling = ceilings[index] if ceilings else math.inf
        terms.append(
            Term(
                _branches(tables, graph, leaves),
                tables.starts[id(graph)][1] if is_pair else None,
                leaves[0],
                literal(floor) if floor > -math.inf else "",
                literal(ceiling) if ceiling < math.inf else "",
            )
        )
    return Unrolled(
        terms,
        type=C_TYPES[rule.precision],
        bias=literal(rule.bias, rule.precision),
        threshold=literal(rule.threshold),
        rest=count < len(rule.terms),
    )


def _branches(tables: ExactTables, graph: Graph[object], leaves: list[Leaf]) -> list[Branch]:
    first = tables.starts[id(graph)][0]
    branches, reachable = [], {0}
    for number, (test, *children) in enumerate(graph.nodes):
        if number in reachable:
            reachable.update(children)
            yes, no = (Edge(c, Leaf()) if c >= 0 else Edge(None, leaves[~c]) for c in children)
            branches.append(Branch(number, _condition(tables, test, first + number), yes, no))
    return branches


def _taps(feature: Haar) -> Taps:
    """Corners of one weight are added first, since compilers would multiply each."""
    groups: dict[int, list[_Tap]] = {}
    for (x, y), weight in sorted(merged_corners(feature).items(), key=lambda item: -item[1]):
        tap = weight // abs(weight), x, y, feature.tilted
        groups.setdefault(abs(weight), []).append(tap)
    return list(groups.items())


def _condition(tables: ExactTables, test: Test, row: int) -> Condition:
    feature, taps, column = test.feature, [], None
    if isinstance(feature, Haar) and is_whole(feature) and tables.layout:
        taps = _taps(feature)
    elif isinstance(feature, Column) and isinstance(test, Less):
        column = feature.index
    threshold = _number(tables.nodes[row][0], tables.precision)
    return Condition(row, threshold, test.missing, taps, column)
