"""JSON text as a model. The text is untrusted, so the type of every value is checked."""

import json
from collections.abc import Callable
from typing import Any, TypeVar

from stumpc.errors import Error
from stumpc.formats.native.writer import FORMAT, VERSION
from stumpc.formats.parsing import brief, expecting, storable
from stumpc.model import rules
from stumpc.model.features import Column, Dct, Feature, Haar, Lbp, Rect
from stumpc.model.gate import Gate, Mode
from stumpc.model.graphs import Graph, InSet, Less, Node
from stumpc.model.model import Columns, Label, Model, Output, Window
from stumpc.model.validate import validate

T = TypeVar("T")
_KIND = "stumpc model"


def loads(text: str) -> Model:
    with expecting(_KIND):
        return validate(native(json.loads(text)))


def is_native(document: Any) -> bool:
    return isinstance(document, dict) and document.get("format") == FORMAT


def native(document: Any) -> Model:
    """The model in a parsed document, not yet validated."""
    if not is_native(document):
        raise Error(f"this is not a {_KIND}")
    with expecting(_KIND):
        if _whole(document["version"]) != VERSION:
            raise Error(
                f"the model is in version {brief(document['version'])} of the format, and this "
                f"stumpc reads version {VERSION}; upgrade stumpc"
            )
        reject, accept = _each(_label, document["labels"])
        notes = _typed(document["notes"], dict, "an object")
        return Model(
            _input(document["input"]),
            _Rules(_each(_feature, document["features"])).rule(document["rule"]),
            Output((reject, accept), _real(document["link_scale"])),
            _text(document["name"]),
            {_text(key): _label(note) for key, note in notes.items()},
        )


def _input(source: Any) -> Window | Columns:
    if source["type"] == "columns":
        return Columns(
            _whole(source["count"]),
            _each(_text, source["names"]),
            _precision(source["precision"]),
            _each(lambda column: _each(_label, column), source["categories"]),
            _flag(source.get("exact_sets", False)),
        )
    if source["type"] == "colour-patch":
        return Window(_whole(source["width"]), _whole(source["height"]), None, colour=True)
    if source["type"] != "window":
        raise ValueError(f"unknown input type {source['type']!r}")
    return Window(
        _whole(source["width"]),
        _whole(source["height"]),
        None if source["min_deviation"] is None else _real(source["min_deviation"]),
        _flag(source["opencv_scan"]),
        _real(source["scale_factor"]),
        _whole(source["min_neighbors"]),
        sparse=_flag(source.get("sparse", False)),
        weighted_votes=_flag(source.get("weighted_votes", False)),
    )


def _feature(feature: Any) -> Feature:
    match feature:
        case ["column", index]:
            return Column(_whole(index))
        case ["dct", channel, u, v]:
            return Dct(*map(_whole, (channel, u, v)))
        case ["lbp", x, y, width, height]:
            return Lbp(*map(_whole, (x, y, width, height)))
        case ["haar" | "tilted" as kind, *rects]:
            return Haar(_each(_rect, rects), kind == "tilted")
    raise ValueError(f"unknown feature {feature!r}")


def _rect(rect: Any) -> Rect:
    x, y, width, height, weight = rect
    return Rect(_whole(x), _whole(y), _whole(width), _whole(height), _real(weight))


class _Rules:
    """Reads rules whose nodes name features by their place in a table."""

    def __init__(self, features: tuple[Feature, ...]) -> None:
        self.features = features

    def rule(self, rule: Any) -> rules.Rule:
        match rule["type"]:
            case "sum":
                return self.sum(rule)
            case "all":
                return rules.All(_each(self.rule, rule["rules"]))
            case "any":
                return rules.Any(_each(self.rule, rule["rules"]))
            case "noisy-or":
                gate = _gate(rule["gate"]) if "gate" in rule else None
                return rules.NoisyOr(_each(self.sum, rule["views"]), _real(rule["threshold"]), gate)
            case "super-tree":
                tree, tail = self.graph(rule["tree"], _end), _each(self.term, rule["tail"])
                return rules.SuperTree(self.sum(rule["original"]), tree, tail)
            case "screen":
                ceilings = _each(_real, rule["ceilings"])
                return rules.Screen(self.sum(rule["trace"]), self.rule(rule["original"]), ceilings)
        raise ValueError(f"unknown rule type {rule['type']!r}")

    def sum(self, rule: Any) -> rules.Sum:
        if rule["type"] != "sum":
            raise ValueError(f"expected a sum, not a rule of type {rule['type']!r}")
        return rules.Sum(
            _each(self.term, rule["terms"]),
            _real(rule["threshold"]),
            _real(rule["bias"]),
            _each(_real, rule["floors"]),
            _precision(rule["precision"]),
        )

    def term(self, term: Any) -> Graph[float]:
        return self.graph(term, _real)

    def graph(self, graph: Any, leaf: Callable[[Any], T]) -> Graph[T]:
        nodes, leaves = graph
        return Graph(_each(self.node, nodes), _each(leaf, leaves))

    def node(self, node: Any) -> Node:
        index, against, missing, yes, no = node
        if not (type(index) is type(yes) is type(no) is int and missing in (0, 1)):
            raise TypeError(f"malformed node {node!r}")
        if not 0 <= index < len(self.features):
            raise IndexError(f"feature index {index} is out of range")
        feature = self.features[index]
        if isinstance(against, list):
            return Node(InSet(feature, frozenset(map(_whole, against)), missing == 1), yes, no)
        return Node(Less(feature, _real(against), missing == 1), yes, no)


def _gate(gate: Any) -> Gate:
    def vector(values: Any) -> tuple[float, ...]:
        return _each(_real, values)

    def mode(fields: Any) -> Mode:
        log_weight, centre, whitener = fields
        return Mode(_real(log_weight), vector(centre), _each(vector, whitener))

    return Gate(_each(vector, gate["axes"]), _each(mode, gate["modes"]))


def _end(end: Any) -> bool | rules.OpenEnd:
    if isinstance(end, bool):
        return end
    total, settled = end
    return rules.OpenEnd(_real(total), frozenset(_each(_whole, settled)))


def _typed(value: Any, kind: type[T], described: str) -> T:
    if type(value) is not kind:
        raise TypeError(f"expected {described}, not {value!r}")
    return value


def _each(read: Callable[[Any], T], values: Any) -> tuple[T, ...]:
    return tuple(map(read, _typed(values, list, "a list")))


def _whole(value: Any) -> int:
    return _typed(value, int, "a whole number")


def _flag(value: Any) -> bool:
    return _typed(value, bool, "true or false")


def _real(value: Any) -> float:
    if type(value) in (float, int) or value in ("inf", "-inf", "nan"):
        return float(value)
    raise TypeError(f"expected a number, not {value!r}")


def _text(value: Any) -> str:
    return storable(_typed(value, str, "text"))


def _label(value: Any) -> Label:
    match value:
        case bool() | int() | float():
            return value
        case [beyond_json]:
            return _real(beyond_json)
    return _text(value)


def _precision(value: Any) -> rules.Precision:
    if value not in ("float32", "float64"):
        raise ValueError(f"unknown precision {value!r}")
    return "float32" if value == "float32" else "float64"
