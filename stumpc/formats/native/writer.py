"""A model as JSON text. Equal models give equal text, whatever types their numbers have."""

import json
import math
from collections.abc import Iterable

import numpy as np

from stumpc.model import features, rules
from stumpc.model.graphs import Graph, Less
from stumpc.model.model import Columns, Label, Model, Window

FORMAT = "stumpc"
VERSION = 1

# Each feature is stored once. Nodes name it by its place in this table, which grows as they do.
Table = dict[features.Feature, int]


def dumps(model: Model) -> str:
    table: Table = {}
    rule = _rule(model.rule, table)
    document = {
        "format": FORMAT,
        "version": VERSION,
        "name": model.name,
        "notes": {key: _label(note) for key, note in sorted(model.notes.items())},
        "input": _input(model.input),
        "labels": [_label(label) for label in model.output.labels],
        "link_scale": _real(model.output.link_scale),
        "features": [_feature(feature) for feature in table],
        "rule": rule,
    }
    return json.dumps(document, separators=(",", ":"), check_circular=False) + "\n"


def _input(source: Window | Columns) -> dict[str, object]:
    if isinstance(source, Columns):
        return {
            "type": "columns",
            "count": int(source.count),
            "names": source.names,
            "precision": source.precision,
            "categories": [list(map(_label, column)) for column in source.categories],
            **({"exact_sets": True} if source.exact_sets else {}),
        }
    if source.colour:
        return {"type": "colour-patch", "width": int(source.width), "height": int(source.height)}
    return {
        "type": "window",
        "width": int(source.width),
        "height": int(source.height),
        "min_deviation": None if source.min_deviation is None else _real(source.min_deviation),
        "opencv_scan": bool(source.opencv_scan),
        "scale_factor": _real(source.scale_factor),
        "min_neighbors": int(source.min_neighbors),
        **{name: True for name in ("sparse", "weighted_votes") if getattr(source, name)},
    }


def _feature(feature: features.Feature) -> list[object]:
    match feature:
        case features.Column(index):
            return ["column", int(index)]
        case features.Dct(channel, u, v):
            return ["dct", *map(int, (channel, u, v))]
        case features.Lbp(x, y, width, height):
            return ["lbp", *map(int, (x, y, width, height))]
        case features.Haar(rects, tilted):
            listed = ([*map(int, rect[:4]), _real(rect.weight)] for rect in rects)
            return ["tilted" if tilted else "haar", *listed]


def _rule(rule: rules.Rule, table: Table) -> dict[str, object]:
    match rule:
        case rules.Sum():
            return {
                "type": "sum",
                "threshold": _real(rule.threshold),
                "bias": _real(rule.bias),
                "precision": rule.precision,
                "floors": _reals(rule.floors),
                "terms": _terms(rule.terms, table),
            }
        case rules.All() | rules.Any():
            kind = "all" if isinstance(rule, rules.All) else "any"
            return {"type": kind, "rules": [_rule(part, table) for part in rule.rules]}
        case rules.NoisyOr():
            views = [_rule(view, table) for view in rule.views]
            gate = {"gate": vars(rule.gate)} if rule.gate else {}
            return {"type": "noisy-or", "threshold": _real(rule.threshold), "views": views, **gate}
        case rules.SuperTree():
            return {
                "type": "super-tree",
                "original": _rule(rule.original, table),
                "tree": [_nodes(rule.tree, table), list(map(_end, rule.tree.leaves))],
                "tail": _terms(rule.tail, table),
            }
        case rules.Screen():
            return {
                "type": "screen",
                "original": _rule(rule.original, table),
                "trace": _rule(rule.trace, table),
                "ceilings": _reals(rule.ceilings),
            }


def _terms(terms: Iterable[Graph[float]], table: Table) -> list[object]:
    return [(_nodes(term, table), _reals(term.leaves)) for term in terms]


def _nodes(graph: Graph[object], table: Table) -> list[object]:
    return [
        (
            table.setdefault(test.feature, len(table)),
            _real(test.threshold) if isinstance(test, Less) else sorted(map(int, test.members)),
            1 if test.missing else 0,
            int(yes),
            int(no),
        )
        for test, yes, no in graph.nodes
    ]


def _end(end: bool | rules.OpenEnd) -> object:
    if isinstance(end, rules.OpenEnd):
        return [_real(end.total), sorted(map(int, end.settled))]
    return bool(end)


def _label(label: Label | np.generic) -> object:
    value = label.item() if isinstance(label, np.generic) else label
    return [str(value)] if isinstance(value, float) and not math.isfinite(value) else value


def _real(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))


def _reals(values: Iterable[float]) -> list[float | str]:
    return list(map(_real, values))
