"""Lower a segmenter's prefilter to the early exits of `templates/colour/exits.h`.

An exit is a stump in whole numbers, and a floor and a ceiling for the running total after it.
"""

import math

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Column, Graph, Less, Prefilter, Rule, Sum, SuperTree
from stumpc.model.graphs import round_up

_LARGEST = 2**29  # of any bar; totals stay below half of it
Exit = tuple[float, int, int, int, int, int]  # threshold, column, yes, no, floor, ceiling


def lower_exits(rule: Rule) -> Table | None:
    """For a prefilter of stumps, in front of a sum whose score has the sign of its decision."""
    exits = []
    if isinstance(rule, Prefilter) and isinstance(rule.original, Sum | SuperTree):
        exits = _of_prefilter(rule)
    return Table("exits", "exit_row", records(exits, "f4", *["i4"] * 5)) if exits else None


def _of_prefilter(rule: Prefilter) -> list[Exit]:
    """Only for whole-number leaves, such as `shorten` gives, whose totals are exact."""
    own, count = rule.sum, len(rule.sum.terms)
    leaves = [leaf for term in own.terms for leaf in term.leaves]
    whole = all(float(leaf).is_integer() for leaf in leaves) and sum(map(abs, leaves)) < 2**24
    if own.bias or not (count and whole and all(map(_is_stump, own.terms))):
        return []
    floors, ceilings = list(own.floors or [-math.inf] * count), rule.ceilings or [math.inf] * count
    floors[-1] = max(floors[-1], min(own.threshold, ceilings[-1]))
    return [_exit(term, *bars) for term, *bars in zip(own.terms, floors, ceilings, strict=True)]


def _exit(term: Graph[float], floor: float, ceiling: float) -> Exit:
    test, *children = term.nodes[0]
    assert isinstance(test, Less) and isinstance(test.feature, Column)
    yes, no = (round(term.leaves[~child]) for child in children)
    low, high = (math.ceil(min(max(bar, -_LARGEST), _LARGEST)) for bar in (floor, ceiling))
    return round_up(test.threshold, "float32"), test.feature.index, yes, no, low, high


def _is_stump(term: Graph[float]) -> bool:
    return len(term.nodes) == 1 and isinstance(term.nodes[0].test, Less)
