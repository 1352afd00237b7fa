"""As much of FlatBuffers as CatBoost's models need. Fields go by their place in the schema."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MOST_INDEX_BYTES = 128


class FlatTable:
    def __init__(self, data: bytes, pointer: int = 0) -> None:
        self._data = data
        self._start = start = self._follow(pointer)
        index = start - struct.unpack_from("<i", data, start)[0]
        size = struct.unpack_from("<H", data, index)[0]
        if size > _MOST_INDEX_BYTES:
            raise ValueError("a table has too many fields")
        self._offsets = struct.unpack_from(f"<{size // 2 - 2}H", data, index + 4)

    def __len__(self) -> int:
        return len(self._offsets)

    def number(self, field: int, code: str, default: float = 0) -> Any:
        at = self._place(field)
        return struct.unpack_from(f"<{code}", self._data, at)[0] if at else default

    def numbers(self, field: int, element: str) -> NDArray[Any]:
        start, count = self._vector(field)
        return np.frombuffer(self._data, element, count, start)

    def text(self, field: int) -> str:
        start, count = self._vector(field)
        return self._data[start : start + count].decode()

    def table(self, field: int) -> "FlatTable":
        return FlatTable(self._data, self._place(field))

    def tables(self, field: int, most: int) -> list["FlatTable"]:
        start, count = self._vector(field)
        if count > most:
            raise ValueError(f"a list has {count:,} entries; the limit is {most:,}")
        return [FlatTable(self._data, start + 4 * index) for index in range(count)]

    def count(self, field: int) -> int:
        return self._vector(field)[1]

    def _place(self, field: int) -> int:
        """0 for a field that is left out."""
        offset = self._offsets[field] if field < len(self._offsets) else 0
        return offset and self._start + offset

    def _vector(self, field: int) -> tuple[int, int]:
        if not (at := self._place(field)):
            return 0, 0
        start = self._follow(at)
        return start + 4, struct.unpack_from("<I", self._data, start)[0]

    def _follow(self, pointer: int) -> int:
        return int(pointer + struct.unpack_from("<I", self._data, pointer)[0])
