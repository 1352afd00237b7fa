"""Lower a sum of stumps to the tables of `templates/rows/stumps/`, which needs no ranks."""

import math
from collections import defaultdict

from stumpc.compiler.lowering.table import Table, records
from stumpc.model import Column, Columns, Graph, Less, Sum
from stumpc.model.graphs import round_up


def is_stumps(rule: Sum, columns: Columns) -> bool:
    """Values are compared in the precision of the totals, which must therefore hold them."""
    return rule.precision in ("float64", columns.precision) and all(map(_is_stump, rule.terms))


def lower_stumps(rule: Sum) -> tuple[dict[str, int], list[Table]]:
    sources: dict[int, list[int]] = defaultdict(lambda: [0, 0])
    stumps, count = [], 1
    for term in rule.terms:
        test, *children = term.nodes[0]
        assert isinstance(test, Less) and isinstance(test.feature, Column)
        planes = sources[test.feature.index]
        if not planes[test.missing]:
            planes[test.missing], count = count, count + 1
        yes, no = (term.leaves[~child] for child in children)
        stumps.append((round_up(test.threshold, rule.precision), yes, no, planes[test.missing]))
    return {"PLANES": count, "SOURCE_COUNT": len(sources)}, [
        Table("sources", "source_row", records(sorted(sources.items()), "i4", ("i4", 2))),
        Table("stumps", "stump_row", records(stumps, *[rule.precision] * 3, "i4")),
    ]


def _is_stump(term: Graph[float]) -> bool:
    """One threshold, which minus infinity is below if NaN is."""
    test = term.nodes[0].test if len(term.nodes) == 1 else None
    return isinstance(test, Less) and not (test.missing and test.threshold == -math.inf)
