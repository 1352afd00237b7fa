"""What a shortened form costs on a target, beside the plain one. The optimiser asks here too.

A shorter path is not always quicker. A plain sum runs without branches, and often in vectors, so
a test of a super tree or a prefilter may cost as much as many plain ones.
"""

from dataclasses import replace
from typing import NamedTuple

from stumpc.compiler.lowering.target import Target
from stumpc.model import Columns, Graph, Input, Model, PixelPatch, Prefilter, Rule, Sum, SuperTree
from stumpc.model.rules import OpenEnd, Usage, rebuilt, unshortened, walk

_WORTHWHILE = 0.9  # a form must bring the cost down to this, since the prices are rough
_TAIL_TAKEN = 0.7  # the share of a tail that is supposed to run, where no samples have said
_NEVER = 1e6


class Prices(NamedTuple):
    """What one test costs in each place, where one of a plain sum costs 1."""

    tree: float
    tail: float
    prefilter: float
    behind: float = 1.0  # in the original, behind a prefilter
    every_node: bool = False  # does a prefilter's tree cost all its nodes, as it does in vectors?


_VECTOR_SCAN = Prices(_NEVER, _NEVER, 1.0, 1.2, every_node=True)
_PORTABLE_SCAN = Prices(tree=8, tail=8, prefilter=2.5, behind=1.5)
_SMALL_SCAN = Prices(tree=3, tail=3, prefilter=1.5, behind=1.2)
_ROW = Prices(tree=4, tail=4, prefilter=4)
_SMALL_ROW = Prices(tree=1.1, tail=1.4, prefilter=1.4)
_VECTOR_ROWS = _ROW._replace(prefilter=60, behind=15)  # a prefilter takes rows one at a time
# Features are the main cost of a segmenter, and a run of pixels needs nearly all that a tree has.
_PIXELS = Prices(_NEVER, _NEVER, 0.7, 12, every_node=True)


def quickest(model: Model, target: Target) -> Model:
    """The model less the forms that do not pay on the target; itself, if they all do."""
    if target.as_written or not any(isinstance(r, SuperTree | Prefilter) for r in walk(model.rule)):
        return model

    def kept(rule: Rule) -> Rule:
        match rule:
            case SuperTree() if not pays(rule, model.input, target):
                return rule.original
            case Prefilter() if target.free and not pays(rule, model.input, target):
                return kept(rule.original)
        return rule if isinstance(rule, Sum) else rebuilt(rule, kept)

    rule = kept(model.rule)
    return model if rule == model.rule else replace(model, rule=rule)


def pays(rule: Rule, source: Input, target: Target) -> bool:
    """Is this super tree or prefilter quicker than its original?"""
    prices = _prices(rule, source, target)
    if isinstance(rule, SuperTree):
        usage = rule.usage or _supposed(rule)
        cost = prices.tree * usage.own + prices.tail * usage.rest
    elif isinstance(rule, Prefilter) and rule.usage:
        usage, terms = rule.usage, rule.sum.terms
        nodes = sum(len(term.nodes) for term in terms) / max(sum(map(_depth, terms)), 1)
        own = usage.own * (nodes if prices.every_node else 1)
        cost = prices.prefilter * own + prices.behind * usage.rest
    else:
        return True  # nothing says how much it settles
    return cost < _WORTHWHILE * usage.plain


def _prices(rule: Rule, source: Input, target: Target) -> Prices:
    if isinstance(source, PixelPatch):
        return _PIXELS
    if not isinstance(source, Columns):
        return _VECTOR_SCAN if target.vectors else _SMALL_SCAN if target.small else _PORTABLE_SCAN
    if target.vectors and isinstance(unshortened(rule), Sum):
        return _VECTOR_ROWS
    return _SMALL_ROW if target.small else _ROW


def _supposed(rule: SuperTree) -> Usage:
    """If each answer were as likely as not."""
    depths = list(map(_depth, rule.tail))
    rests = [
        _TAIL_TAKEN * (sum(depths) - sum(depths[index] for index in end.settled))
        if isinstance(end, OpenEnd)
        else 0.0
        for end in rule.tree.leaves
    ]
    plain = sum(map(_depth, rule.original.terms))
    return Usage(_depth(rule.tree), _expected(rule.tree, 0, rests), plain)


def _depth(graph: Graph[object]) -> float:
    return _expected(graph, 1, [0.0] * len(graph.leaves))


def _expected(graph: Graph[object], node_cost: float, leaf_costs: list[float]) -> float:
    costs = [0.0] * len(graph.nodes) + leaf_costs[::-1]  # so that index ~i is leaf i
    for index in reversed(range(len(graph.nodes))):
        _, yes, no = graph.nodes[index]
        costs[index] = node_cost + (costs[yes] + costs[no]) / 2
    return costs[0 if graph.nodes else ~0]
