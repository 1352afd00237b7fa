"""Plain JSON values as the IR. They are untrusted, so every key and every type is checked."""

import base64
import dataclasses
import typing
from collections.abc import Callable
from enum import Enum
from functools import partial
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.native import schema
from stumpc.formats.native.packed import unpack
from stumpc.formats.parsing import brief, storable
from stumpc.model import Feature, Graph, InSet, Label, Less, Node

T = TypeVar("T")
Decode = Callable[[Any], Any]


class Reader:
    """Nodes name their features by a place in `features`.

    Unless the document is `complete`, a field that it predates takes its default.
    """

    def __init__(self, features: Any, complete: bool = True) -> None:
        self._complete = complete
        self._decoders: dict[Any, Decode] = {
            int: _whole, bool: _flag, float: _real, str: _text, Label: _label
        }  # fmt: skip
        self._kinds = {schema.tag(kind): kind for kind in typing.get_args(Feature)}
        self._features = _each(self._feature, features)

    def record(self, kind: Any, given: Any) -> Any:
        fields = schema.fields(kind)
        if unknown := _typed(given, dict, "an object").keys() - fields.keys():
            raise Error(
                f"the key {brief(repr(min(unknown)))} of a {schema.tag(kind)} is unknown: "
                "the file is damaged, or from a later stumpc"
            )
        optional = schema.optional(kind) if self._complete else fields
        names = [name for name in fields if name in given or name not in optional]
        return kind(**{name: self._decoder(fields[name])(given[name]) for name in names})

    def _decoder(self, hint: Any) -> Decode:
        if hint not in self._decoders:
            self._decoders[hint] = self._new_decoder(hint)
        return self._decoders[hint]

    def _new_decoder(self, hint: Any) -> Decode:
        origin, inner = typing.get_origin(hint), typing.get_args(hint)
        if origin is Graph:
            return partial(self._graph, self._decoder(inner[0]))
        if leaf_type := schema.leaf_of_trees(hint):
            return partial(self._trees, self._decoder(inner[0]), leaf_type)
        if origin is tuple and inner[-1] is ...:
            return partial(_each, self._decoder(inner[0]))
        if origin is tuple:
            return partial(_in_order, list(map(self._decoder, inner)))
        if origin is frozenset:
            return lambda members: frozenset(_each(_whole, members))
        if (element := schema.element(hint)) is not None:
            return partial(_array, element)
        if origin is dict:
            return _notes
        if origin is Literal:
            return partial(_one_of, {name: name for name in inner})
        if choices := schema.choices(hint):
            return self._union(choices)
        if issubclass(hint, Enum):
            return partial(_one_of, {member.value: member for member in hint})
        if schema.is_named_tuple(hint):
            return self._listed(hint)
        return partial(self.record, hint)

    def _listed(self, kind: Any) -> Decode:
        """For a type that is stored as the list of its fields."""
        decoders = list(map(self._decoder, schema.fields(kind).values()))
        return lambda values: kind(*_in_order(decoders, values))

    def _union(self, choices: tuple[Any, ...]) -> Decode:
        records: dict[str, Any] = {schema.tag(c): c for c in choices if dataclasses.is_dataclass(c)}
        plain = [c for c in choices if c is not type(None) and c not in records.values()]
        by_is_list = {typing.get_origin(c) is tuple or schema.is_named_tuple(c): c for c in plain}

        def decode(value: Any) -> Any:
            if value is None and type(None) in choices:
                return None
            if isinstance(value, dict) or isinstance(value, list) not in by_is_list:
                fields = dict(_typed(value, dict, "an object"))
                return self.record(_one_of(records, fields.pop("type"), "type"), fields)
            return self._decoder(by_is_list[isinstance(value, list)])(value)

        return decode

    def _feature(self, feature: Any) -> Any:
        name, *values = _typed(feature, list, "a list")
        kind = _one_of(self._kinds, name, "feature")
        if kind not in self._decoders:
            self._decoders[kind] = self._listed(kind)
        return self._decoders[kind](values)

    def _graph(self, leaf: Decode, graph: Any) -> Graph[Any]:
        nodes, leaves = _typed(graph, list, "a list")
        return Graph(_each(self._node, nodes), _each(leaf, leaves))

    def _trees(self, plain: Decode, leaf_type: Any, given: Any) -> tuple[Graph[Any], ...]:
        if type(given) is not dict:
            return _each(plain, given)
        trees = unpack(given, leaf_type is not float)
        self._decoder(leaf_type)(np.array(trees[0].leaves[0]).tolist())  # all are of one length
        return trees

    def _node(self, node: Any) -> Node:
        index, against, missing, yes, no = node
        if not (type(index) is type(yes) is type(no) is int and missing in (0, 1)):
            raise TypeError(f"malformed node {node!r}")
        if not 0 <= index < len(self._features):
            raise IndexError(f"feature index {index} is out of range")
        feature = self._features[index]
        if isinstance(against, list):
            return Node(InSet(feature, frozenset(map(_whole, against)), missing == 1), yes, no)
        return Node(Less(feature, _real(against), missing == 1), yes, no)


def _typed(value: Any, kind: type[T], described: str) -> T:
    if type(value) is not kind:
        raise TypeError(f"expected {described}, not {value!r}")
    return value


def _each(read: Callable[[Any], T], values: Any) -> tuple[T, ...]:
    return tuple(map(read, _typed(values, list, "a list")))


def _in_order(readers: list[Decode], values: Any) -> tuple[Any, ...]:
    if len(_typed(values, list, "a list")) != len(readers):
        raise ValueError(f"expected {len(readers)} values, not {values!r}")
    return tuple([read(value) for read, value in zip(readers, values, strict=True)])


def _array(element: np.dtype[Any], stored: Any) -> NDArray[Any]:
    shape, text = _in_order([partial(_each, _whole), _text], stored)
    array = np.frombuffer(base64.b64decode(text, validate=True), element).reshape(shape)
    return array.view(np.uint8) != 0 if element.kind == "b" else array


def _one_of(known: dict[str, T], name: Any, what: str = "value") -> T:
    if not (isinstance(name, str) and name in known):
        raise ValueError(f"unknown {what} {name!r}; expected one of {', '.join(known)}")
    return known[name]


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


def _notes(notes: Any) -> dict[str, Label]:
    return {_text(key): _label(note) for key, note in _typed(notes, dict, "an object").items()}
