"""Columns of text as numbers, all with the same decimal mark."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from stumpc.formats.tables.cells import number

Cells = Any  # an Arrow array of strings, null where a cell is empty
Refusal = Callable[[int, int, str], NoReturn]  # takes the column, the row and the complaint
Values = NDArray[np.float64]


def parse(columns: Sequence[Cells], marks: str, refuse: Refusal) -> list[Values]:
    """`marks` are the decimal marks that the file may have, the likelier one first.

    Where no cell shows which it has, `1,234` is refused, and `1.234` if a comma is likelier.
    """
    readings: dict[str, list[Values]] = {}
    faults = []
    for mark in marks:
        found = readings[mark] = []
        for place, column in enumerate(columns):
            if isinstance(values := _read(column, mark), int):
                faults.append((place, values))
                del readings[mark]
                break
            found.append(values)
    if not readings:
        place, row = max(faults)
        mixed = any(number(columns[place][row].as_py(), mark) is not None for mark in ".,")
        refuse(
            place, row, "has another decimal mark than other cells" if mixed else "is not a number"
        )
    if len(readings) == 2:
        for place, (point, comma) in enumerate(zip(readings["."], readings[","], strict=True)):
            for row in np.flatnonzero((point != comma) & ~np.isnan(point)).tolist():
                if marks[0] == "," or "," in columns[place][row].as_py():
                    refuse(
                        place, row, f"could be {point[row]:g} or {comma[row]:g}; save it with a "
                        "decimal point, no thousands mark and commas between cells",
                    )  # fmt: skip
    return next(iter(readings.values()))


def distinct(column: Cells) -> tuple[list[str], NDArray[Any]]:
    """The different cells in the order of their first rows, and each row's place among them."""
    encoded = pc.dictionary_encode(column, null_encoding="encode").combine_chunks()
    cells = [(cell or "").strip() for cell in encoded.dictionary.to_pylist()]
    return cells, np.from_dlpack(encoded.indices)


def _read(column: Cells, mark: str) -> Values | int:
    """The values, or the first row that has none."""
    with suppress(pa.ArrowInvalid):  # plain numbers need no Python
        plain = column
        if mark == ",":
            plain = pc.replace_substring(pc.replace_substring(column, ".", "!"), ",", ".")
        return _as_numpy(plain.cast(pa.float64()).combine_chunks())
    cells, places = distinct(column)
    known = np.empty(len(cells))
    for place, cell in enumerate(cells):
        if (value := number(cell, mark)) is None:
            return int(np.argmax(places == place))
        known[place] = value
    return np.take(known, places)


def _as_numpy(numbers: Any) -> Values:
    """Arrow's own `to_numpy` imports pandas, which takes longer than most files do."""
    values = np.frombuffer(numbers.buffers()[1] or b"", float, len(numbers), 8 * numbers.offset)
    if not numbers.null_count:
        return values
    return np.where(np.from_dlpack(numbers.is_null().cast(pa.uint8())), np.nan, values)
