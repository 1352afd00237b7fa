"""A model's answers as the lines of a CSV file."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow

from stumpc.formats.tables.cells import as_cell
from stumpc.model import Label

_ROWS_AT_ONCE = 1 << 16
# Such as -AbX9_tQ, @bob or +1 (555) 010-0199: with no call, link or `=`, nothing in it can run.
_IDENTIFIER = re.compile(r"[-+@](?:[\d .-]*\(\d+\))?[\w .@/-]*")


def as_text(value: Label) -> Label:
    """As `as_cell`, but an identifier stays as it is, so that the answers join back."""
    return value if isinstance(value, str) and _IDENTIFIER.fullmatch(value) else as_cell(value)


def as_csv(
    words: Sequence[tuple[str, list[Any]]], numbers: Sequence[tuple[str, NDArray[Any]]]
) -> Iterator[str]:
    """The header and then the rows, in pieces of whole lines. Columns of words come first."""
    yield _lines([[as_text(name) for name, _ in (*words, *numbers)]])
    for start in range(0, len(numbers[0][1]), _ROWS_AT_ONCE):
        part = slice(start, start + _ROWS_AT_ONCE)
        left = [_fields(cells[part]) for _, cells in words]
        right = _numerals([np.ascontiguousarray(values[part], float) for _, values in numbers])
        yield "\n".join(map(",".join, zip(*left, right, strict=True)))


def _lines(rows: list[list[Any]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().removesuffix("\n")


def _fields(cells: list[Any]) -> list[str]:
    quoted = {cell: _lines([[as_text(cell), ""]])[:-1] for cell in set(cells)}
    return [quoted[cell] for cell in cells]


def _numerals(columns: list[NDArray[np.float64]]) -> list[str]:
    """Arrow finds the shortest digits several times as fast as Python."""
    arrays = [pa.Array.from_buffers(pa.float64(), len(c), [None, pa.py_buffer(c)]) for c in columns]
    text = io.BytesIO()
    table = pa.Table.from_arrays(arrays, [""] * len(arrays))
    arrow.write_csv(table, text, arrow.WriteOptions(include_header=False))
    return text.getvalue().decode().splitlines()
