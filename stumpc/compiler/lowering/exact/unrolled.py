"""Choose the rules to write out as code, and describe them for `templates/exact/branches.c.j2`."""

import math
from collections.abc import Callable
from typing import NamedTuple

from stumpc.compiler.lowering.exact.tables import ExactTables
from stumpc.compiler.lowering.layout import Layout
from stumpc.compiler.lowering.table import C_TYPES, literal
from stumpc.compiler.lowering.taps import is_whole, merged_corners
from stumpc.model import Column, Graph, Haar, Less, OpenEnd, Sum, SuperTree, Test

# A test that branches unpredictably costs about this many that do not.
_BRANCH_COST = 8
_ROW_BRANCH_COST = 5  # beside a plain test on a row, which waits for the addition before it
_FEWEST_WALKED = 8

Taps = list[tuple[int, list[tuple[int, int]]]]  # weights, each with its signs and offsets


class Condition(NamedTuple):
    """A test by its taps or its column or, where it has neither, by its row of the node table."""

    row: int
    threshold: str
    missing: bool
    taps: Taps
    column: int | None


class Edge(NamedTuple):
    node: int | None
    leaf: str


class Branch(NamedTuple):
    number: int
    test: Condition
    yes: Edge
    no: Edge


class Term(NamedTuple):
    """`pair` is where a stump's leaves stand, yes first, if it picks one without a branch."""

    nodes: list[Branch]
    pair: int | None = None
    constant: str = ""
    floor: str = ""
    ceiling: str = ""


class Unrolled(NamedTuple):
    """A super tree's graph, or a sum: all of it or, with `rest`, its first terms.

    With no terms, it is the sum in row `walked` of the rules, which `rows/walk.h` runs.
    """

    terms: list[Term]
    is_tree: bool = False
    type: str = ""
    bias: str = ""
    threshold: str = ""
    rest: bool = False
    walked: int = 0


def unroll(tables: ExactTables, budget: float, always_branch: bool, walks: bool) -> list[Unrolled]:
    """Write out rules, in the order that they run, up to a budget of nodes; mark their rows."""
    written = []
    for rule, row, ceilings in tables.placed:
        if isinstance(rule, SuperTree):
            row.pays = always_branch or (_pays if tables.layout else _always_pays)(rule)
            size = len(rule.tree.nodes)
            if not (row.pays and 0 < size <= budget):
                continue
            first_end = tables.starts[id(rule.tree)][1]
            leaves = [str(first_end + index) for index in range(len(rule.tree.leaves))]
            written.append(Unrolled([Term(_branches(tables, rule.tree, leaves))], is_tree=True))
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
            written.append(_sum(tables, rule, ceilings, count, always_branch))
        row.unrolled = len(written)
        budget -= size
    return written


def _is_walked(rule: Sum, ceilings: tuple[float, ...]) -> bool:
    """Stumps need no branch anyway, and a few trees leave the CPU nothing to overlap."""
    trees = sum(len(term.nodes) > 1 for term in rule.terms)
    return not rule.floors and not ceilings and trees >= max(_FEWEST_WALKED, len(rule.terms) / 4)


def _pays(rule: SuperTree) -> bool:
    """Is the tree quicker than the plain sum, supposing that each answer is as likely as not?"""
    ends = [
        len(rule.tail) - len(end.settled) if isinstance(end, OpenEnd) else 0
        for end in rule.tree.leaves
    ]
    # A tail's terms come from tables and are added twice, at about three times a plain term's cost.
    tail_cost = 3 * sum(map(_depth, rule.tail)) / max(len(rule.tail), 1)
    cost = _expected(rule.tree, _BRANCH_COST, [tail_cost * left for left in ends])
    return cost < sum(
        1 if len(t.nodes) < 2 else _BRANCH_COST * _depth(t) for t in rule.original.terms
    )


def _always_pays(rule: SuperTree) -> bool:
    """Is the tree quicker than the plain sum even by its longest way? Rows come in any mix."""
    terms = [_longest(term, [0] * len(term.leaves)) for term in rule.tail]
    ends = [
        sum(terms) - sum(terms[index] for index in end.settled) + len(terms) / _ROW_BRANCH_COST
        if isinstance(end, OpenEnd)
        else 0
        for end in rule.tree.leaves
    ]
    return _ROW_BRANCH_COST * _longest(rule.tree, ends) < sum(map(_depth, rule.original.terms))


def _longest(graph: Graph[object], leaf_costs: list[float]) -> float:
    return _cost(graph, lambda yes, no: 1 + max(yes, no), leaf_costs)


def _depth(graph: Graph[float]) -> float:
    return _expected(graph, 1, [0] * len(graph.leaves))


def _expected(graph: Graph[object], node_cost: float, leaf_costs: list[float]) -> float:
    return _cost(graph, lambda yes, no: node_cost + (yes + no) / 2, leaf_costs)


def _cost(
    graph: Graph[object], of_node: Callable[[float, float], float], leaf_costs: list[float]
) -> float:
    costs = [0.0] * len(graph.nodes) + leaf_costs[::-1]  # so that index ~i is leaf i
    for index in reversed(range(len(graph.nodes))):
        _, yes, no = graph.nodes[index]
        costs[index] = of_node(costs[yes], costs[no])
    return costs[0 if graph.nodes else ~0]


def _sum(
    tables: ExactTables, rule: Sum, ceilings: tuple[float, ...], count: int, always_branch: bool
) -> Unrolled:
    terms = []
    for index, graph in enumerate(rule.terms[:count]):
        leaves = [literal(leaf, rule.precision) for leaf in graph.leaves]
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


def _branches(tables: ExactTables, graph: Graph[object], leaves: list[str]) -> list[Branch]:
    first = tables.starts[id(graph)][0]
    branches, reachable = [], {0}
    for number, (test, *children) in enumerate(graph.nodes):
        if number in reachable:
            reachable.update(children)
            yes, no = (Edge(c, "") if c >= 0 else Edge(None, leaves[~c]) for c in children)
            branches.append(Branch(number, _condition(tables, test, first + number), yes, no))
    return branches


def _taps(feature: Haar, layout: Layout) -> Taps:
    """Corners of one weight are added first, since compilers would multiply each."""
    groups: dict[int, list[tuple[int, int]]] = {}
    for (x, y), weight in sorted(merged_corners(feature).items(), key=lambda item: -item[1]):
        tap = weight // abs(weight), layout.block_offset(x, y, feature.tilted)
        groups.setdefault(abs(weight), []).append(tap)
    return list(groups.items())


def _condition(tables: ExactTables, test: Test, row: int) -> Condition:
    feature, taps, column = test.feature, [], None
    if isinstance(feature, Haar) and is_whole(feature) and tables.layout:
        taps = _taps(feature, tables.layout)
    elif isinstance(feature, Column) and isinstance(test, Less):
        column = feature.index
    threshold = literal(tables.nodes[row][0], tables.precision)
    return Condition(row, threshold, test.missing, taps, column)
