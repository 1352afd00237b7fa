"""The IR as plain JSON values, each in the form that its field's type gives it."""

import base64
import dataclasses
import math
import typing
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from stumpc.formats.native import schema
from stumpc.formats.native.packed import pack
from stumpc.model import Feature, Graph, Label, Less

Encode = Callable[[Any], Any]


class Writer:
    """Each feature is stored once. Nodes name it by its place in a table that grows as they do."""

    def __init__(self) -> None:
        self._table: dict[Feature, int] = {}
        self._encoders: dict[Any, Encode] = {int: int, bool: bool, float: _real, Label: _label}

    def record(self, value: Any) -> dict[str, Any]:
        defaults = schema.optional(value.__class__)
        return {
            name: self._encoder(kind)(getattr(value, name))
            for name, kind in schema.fields(value.__class__).items()
            if name not in defaults or getattr(value, name) != defaults[name]
        }

    def features(self) -> list[Any]:
        """The table, once every graph has been written."""
        return [[schema.tag(type(each)), *self.record(each).values()] for each in self._table]

    def _encoder(self, hint: Any) -> Encode:
        if hint not in self._encoders:
            self._encoders[hint] = self._new_encoder(hint)
        return self._encoders[hint]

    def _new_encoder(self, hint: Any) -> Encode:
        origin, inner = typing.get_origin(hint), typing.get_args(hint)
        if origin is Graph:
            leaf = self._encoder(inner[0])
            return lambda graph: [self._nodes(graph), list(map(leaf, graph.leaves))]
        if leaf_type := schema.leaf_of_trees(hint):
            plain = self._encoder(inner[0])
            return lambda trees: pack(trees, leaf_type is not float) or list(map(plain, trees))
        if origin is tuple:
            item = self._encoder(inner[0])
            return lambda values: list(map(item, values))
        if origin is frozenset:
            return lambda members: sorted(map(int, members))
        if (element := schema.element(hint)) is not None:
            return partial(_array, element)
        if origin is dict:
            return lambda notes: {key: _label(note) for key, note in sorted(notes.items())}
        if schema.is_named_tuple(hint):
            return lambda value: list(self.record(value).values())
        if dataclasses.is_dataclass(hint):
            return self.record
        return self._union(choices) if (choices := schema.choices(hint)) else str

    def _union(self, choices: tuple[Any, ...]) -> Encode:
        """An object says which type it is. A union holds at most one list and one plain value."""
        plain = [c for c in choices if c is not type(None) and not dataclasses.is_dataclass(c)]
        by_is_list = {typing.get_origin(c) is tuple or schema.is_named_tuple(c): c for c in plain}

        def encode(value: Any) -> Any:
            if dataclasses.is_dataclass(value):
                return {"type": schema.tag(type(value)), **self.record(value)}
            if value is None:
                return None
            return self._encoder(by_is_list[isinstance(value, tuple)])(value)

        return encode

    def _nodes(self, graph: Graph[object]) -> list[Any]:
        return [
            (
                self._table.setdefault(test.feature, len(self._table)),
                _real(test.threshold) if isinstance(test, Less) else sorted(map(int, test.members)),
                1 if test.missing else 0,
                int(yes),
                int(no),
            )
            for test, yes, no in graph.nodes
        ]


def _array(element: np.dtype[Any], values: Any) -> list[Any]:
    """Its shape and its bytes, since a forest has millions of numbers."""
    array = np.ascontiguousarray(values, element)
    return [list(array.shape), base64.b64encode(array.data).decode()]


def _label(label: Label | np.generic) -> object:
    value = label.item() if isinstance(label, np.generic) else label
    return [str(value)] if isinstance(value, float) and not math.isfinite(value) else value


def _real(value: float) -> float | str:
    return float(value) if math.isfinite(value) else str(float(value))
