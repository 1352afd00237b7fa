"""The IR's dataclasses are the schema: their names are the types, and their fields the keys."""

import dataclasses
import re
import typing
from functools import cache
from types import UnionType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.model import Graph

_ELEMENTS = {
    NDArray[np.bool_]: "?",
    NDArray[np.int8]: "i1",
    NDArray[np.int32]: "<i4",
    NDArray[np.float64]: "<f8",
}


def tag(kind: Any) -> str:
    """`NoisyOr` is stored as "noisy-or"."""
    return re.sub(r"(?<!^)(?=[A-Z])", "-", kind.__name__).lower()


@cache
def fields(kind: Any) -> dict[str, Any]:
    """The type of each field of a dataclass or a named tuple."""
    hints = typing.get_type_hints(kind)
    if dataclasses.is_dataclass(kind):
        return {field.name: hints[field.name] for field in dataclasses.fields(kind)}
    return hints


@cache
def optional(kind: Any) -> dict[str, Any]:
    """The default of each field that a file may leave out."""
    own = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return {field.name: field.default for field in own if field.metadata.get("optional")}


def choices(hint: Any) -> tuple[Any, ...]:
    """The members of a union, or nothing for another type."""
    return typing.get_args(hint) if typing.get_origin(hint) in (UnionType, typing.Union) else ()


def element(hint: Any) -> np.dtype[Any] | None:
    """How the values of an array are stored, or None for another type."""
    return np.dtype(_ELEMENTS[hint]) if hint in _ELEMENTS else None


def leaf_of_trees(hint: Any) -> Any:
    """The type of a leaf, if the hint is a tuple of graphs; or else None."""
    item = typing.get_args(hint)[0] if typing.get_origin(hint) is tuple else None
    return typing.get_args(item)[0] if typing.get_origin(item) is Graph else None


def is_named_tuple(hint: Any) -> bool:
    return hasattr(hint, "_fields")
