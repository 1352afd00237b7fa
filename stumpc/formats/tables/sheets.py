"""CSV files as spreadsheets save them: any usual separator, title rows, decimal commas."""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv as arrow

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.parsing import brief
from stumpc.formats.tables.cells import LOOK_AHEAD, separator_of
from stumpc.formats.tables.header import Unclear, extent, find_header
from stumpc.formats.tables.headings import locate, loosely
from stumpc.formats.tables.numbers import Cells, parse
from stumpc.formats.text import read_text

_LINE = re.compile(r".*\n|.+")
_TOTALS = ("total", "totals", "grand_total", "sum")


class _Record(NamedTuple):
    line: int
    start: int  # offsets in the text
    end: int
    verbatim: list[str]

    @property
    def cells(self) -> list[str]:
        return [cell.strip() for cell in self.verbatim]


@dataclass(frozen=True)
class Table:
    """The `text` of the rows below a `header`, which is empty if the file has none."""

    header: list[str]
    width: int
    separator: str
    text: str
    first_line: int
    empty_at_end: int  # rows of bare separators, which are not in the text

    def __len__(self) -> int:
        return len(self.cells[0])

    @cached_property
    def rows(self) -> list[list[str]]:
        return [record.cells for record in self._records()]

    @cached_property
    def lines(self) -> list[int]:
        return [record.line for record in self._records()]

    @cached_property
    def cells(self) -> list[Cells]:
        """The columns. Arrow reads the text as it is if each line is a whole row, unpadded."""
        padded = self.separator == " " or ('"' in self.text and ' "' in self.text)
        with suppress(pa.ArrowInvalid):
            if not padded:
                columns = _columns(self.text, self.separator, self.width)
                if len(columns[0]) == self.text.count("\n") + 1:
                    return columns
        tidy = io.StringIO()
        csv.writer(tidy).writerows(record.verbatim for record in self._records())
        return _columns(tidy.getvalue(), ",", self.width)

    def place(self, column: str) -> int:
        """Of the column that has this heading, or this number from 1."""
        is_number = re.fullmatch(r"[1-9]\d{0,8}", column) and int(column) <= self.width
        if is_number and column not in self.header:
            return int(column) - 1
        return locate([column], self.header)[0]

    def column(self, place: int) -> list[str]:
        return [(cell or "").strip() for cell in self.cells[place].to_pylist()]

    def verbatim(self, place: int) -> list[str]:
        """A column whose cells keep their own spaces, unless every separator has one."""
        if self.text.count(self.separator) == self.text.count(f"{self.separator} ") > 0:
            return self.column(place)
        return [cell or "" for cell in self.cells[place].to_pylist()]

    def numbers(self, places: Sequence[int]) -> NDArray[np.float64]:
        """These columns as (rows, len(places)), with NaN for missing values."""
        has_commas = ('"' if self.separator == "," else ",") in self.text
        marks = ",." if self.separator == ";" else ".," if has_commas else "."
        columns = [self.cells[place] for place in places]
        values = parse(columns, marks, lambda at, row, fault: self.refuse(places[at], row, fault))
        return np.array(values).reshape(len(places), len(self)).T

    def refuse(self, place: int, row: int, complaint: str) -> NoReturn:
        record = next(islice(self._records(), row, None))
        line, cells = record.line, record.cells
        name = repr(self.header[place]) if self.header else place + 1
        raise Error(f"line {line}, column {brief(name)}: {brief(repr(cells[place]))} {complaint}")

    def _records(self) -> Iterator[_Record]:
        for line, start, end, cells in _records(self.text, self.separator, self.first_line):
            if len(cells) < self.width or any(map(str.strip, cells[self.width :])):
                raise Error(f"line {line} has {len(cells)} cells, but the table has {self.width}")
            yield _Record(line, start, end, cells[: self.width])


def read_table(
    path: PathLike, names: Sequence[str] = (), *, words: Collection[str] = (),
    header: bool | None = None, keep_empty: bool = False,
) -> Table:  # fmt: skip
    """Read a CSV file, less its title and blank lines. `find_header` explains the arguments.

    With `keep_empty`, a row of bare separators is a row of missing values, unless none follows.
    """
    with naming(path):
        text = read_text(path)
        separator = separator_of([line[0] for line in islice(_LINE.finditer(text), LOOK_AHEAD)])
        if not keep_empty:
            text = re.sub(rf'\n[{separator} "]+(?=\n|\Z)', "\n", text)
        head = list(islice((r for r in _records(text, separator) if any(r.cells)), LOOK_AHEAD))
        if not head:
            raise Error("the file is empty")
        try:
            index, headed = find_header([record.cells for record in head], names, words, header)
        except Unclear as error:
            raise Error(f"line {head[error.index].line} {error}") from None
        first = head[index].cells
        width = extent(first) if headed else len(first)
        start = head[index].end if headed else head[index].start if index else 0
        last = len(text.rstrip(f"{separator} \n"))
        end = max(start, text.index("\n", last) if "\n" in text[last:] else len(text))
        table = Table(
            first[:width] if headed else [], width, separator, text[start:end],
            text.count("\n", 0, start) + 1, sum(map(bool, text[end:].replace(" ", "").split("\n"))),
        )  # fmt: skip
        _refuse_strays(table, keep_empty)
        return table


def _refuse_strays(table: Table, keep_empty: bool) -> None:
    last = (table.cells[0][-1].as_py() or "").strip() if len(table) > 1 else ""
    if loosely(last).rstrip(":") in _TOTALS and table.column(0).count(last) == 1:
        raise Error(f"line {table.lines[-1]} looks like a row of totals; delete it")
    if keep_empty and table.width == 1 and (gap := re.search(r"^\s*\n", table.text, re.MULTILINE)):
        line = table.first_line + table.text.count("\n", 0, gap.start())
        raise Error(f"line {line} is blank; write NaN if the value is missing, or delete the line")


def _records(text: str, separator: str, first_line: int = 1) -> Iterator[_Record]:
    """Each row but for blank lines."""
    taken: list[re.Match[str]] = []

    def lines() -> Iterator[str]:
        for line in _LINE.finditer(text):
            taken.append(line)
            yield line[0].strip() + "\n" if separator == " " else line[0]

    try:
        for cells in csv.reader(lines(), delimiter=separator, skipinitialspace=True):
            if len(taken) > 1 and all(
                t[0].count(separator) >= max(1, len(cells) - 1) for t in taken
            ):
                raise csv.Error("a quote that opens here takes in the rows below")
            if taken[0][0].strip(" \n"):
                span = taken[0].start(), taken[-1].end()
                yield _Record(first_line, *span, cells)
            first_line += len(taken)
            taken.clear()
    except csv.Error as error:
        raise Error(f"line {first_line}: {error}") from error


def _columns(text: str, separator: str, width: int) -> list[Any]:
    names = list(map(str, range(width)))
    columns: list[Any] = arrow.read_csv(
        pa.BufferReader(text.encode() or b"\n"),
        arrow.ReadOptions(column_names=names, block_size=1 << 22),
        arrow.ParseOptions(delimiter=separator, newlines_in_values='"' in text),
        arrow.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()), null_values=[""],
            strings_can_be_null=True, check_utf8=False,
        ),
    ).columns  # fmt: skip
    return columns
