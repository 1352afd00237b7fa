"""Universal Binary JSON as XGBoost writes it. Typed arrays become NumPy's, with no copy."""

import struct
from typing import Any

import numpy as np

from stumpc.formats.parsing import expecting

MARK = b"{L\0"
_CODES = {"i": "b", "U": "B", "I": "h", "l": "i", "L": "q", "d": "f", "D": "d"}
_NUMBERS = {ord(mark): struct.Struct(f">{code}") for mark, code in _CODES.items()}
_TYPED_ARRAYS = {f"[${mark}#".encode(): np.dtype(f">{code}") for mark, code in _CODES.items()}
_CONSTANTS = {ord("T"): True, ord("F"): False, ord("Z"): None}
_OBJECT, _OBJECT_END, _ARRAY, _TEXT = b"{}[S"
_length = struct.Struct(">xQ").unpack_from  # it is always an L
_LENGTH_BYTES = 9
_STATISTICS = {"loss_changes", "parents"}  # they change no answer


def loads(data: bytes) -> Any:
    with expecting("or truncated UBJSON"):
        return _value(data, 0)[0]


def _value(data: bytes, at: int) -> tuple[Any, int]:
    """The value that starts here, and where it ends."""
    mark, at = data[at], at + 1
    if mark == _TEXT:
        end = at + _LENGTH_BYTES + _length(data, at)[0]
        return data[at + _LENGTH_BYTES : end].decode(), end
    if mark == _OBJECT:
        return _fields(data, at)
    if mark == _ARRAY:  # [ # length
        items, (count,), at = [], _length(data, at + 1), at + 1 + _LENGTH_BYTES
        for _ in range(count):
            item, at = _value(data, at)
            items.append(item)
        return items, at
    if mark in _NUMBERS:
        return _NUMBERS[mark].unpack_from(data, at)[0], at + _NUMBERS[mark].size
    if mark not in _CONSTANTS:
        raise ValueError(f"the type at byte {at - 1} is unknown")
    return _CONSTANTS[mark], at


def _fields(data: bytes, at: int) -> tuple[dict[str, Any], int]:
    """Most values are typed arrays, and only objects hold those."""
    fields = {}
    while data[at] != _OBJECT_END:
        start = at + _LENGTH_BYTES
        at = start + _length(data, at)[0]
        key, element = data[start:at].decode(), _TYPED_ARRAYS.get(data[at : at + 4])
        if element is None:
            fields[key], at = _value(data, at)
        else:
            (count,), start = _length(data, at + 4), at + 4 + _LENGTH_BYTES
            is_read = count and key not in _STATISTICS
            fields[key] = np.frombuffer(data, element, count, start) if is_read else ()
            at = start + count * element.itemsize
    return fields, at + 1
