"""CSV files as spreadsheets save them: any usual separator, title rows, decimal commas."""

import codecs
import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats import numerals
from stumpc.formats.files import PathLike, naming, read_limited
from stumpc.formats.headings import locate, loosely
from stumpc.formats.parsing import brief
from stumpc.formats.plain_rows import PlainRows

MAX_BYTES = 256 << 20
_SEPARATORS = "\t;|, "  # a tie goes to the first, since the last two also occur inside numbers
_LOOK_AHEAD = 100

_Record = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Table:
    """Rows of equally many cells, and the line that each is on. `header` is empty if none."""

    header: list[str]
    rows: Sequence[list[str]]
    lines: list[int]
    separator: str

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def place(self, column: str) -> int:
        """Of the column that has this heading, or this number from 1."""
        if re.fullmatch(r"[1-9]\d{0,8}", column) and int(column) <= self.width:
            return int(column) - 1
        return locate([column], self.header)[0]

    def column(self, place: int) -> list[str]:
        if isinstance(self.rows, PlainRows):
            return self.rows.column(place)
        return [row[place] for row in self.rows]

    def numbers(self, places: Sequence[int]) -> NDArray[np.float64]:
        """These columns as (rows, len(places)), with NaN for empty cells."""
        if isinstance(self.rows, PlainRows) and (found := self.rows.numbers(places)) is not None:
            return found
        cells = [row[place] for row in self.rows for place in places]
        try:
            values = numerals.parse(cells, point_by_default=self.separator != ";")
        except numerals.Unreadable as error:
            row, column = divmod(error.index, len(places))
            name = repr(self.header[places[column]]) if self.header else places[column] + 1
            raise Error(f"line {self.lines[row]}, column {brief(name)}: {error}") from error
        return values.reshape(len(self.rows), len(places))


def read_table(path: PathLike, names: Sequence[str] = ()) -> Table:
    """Read a CSV file, less its title and empty rows. `names` are headings to know the header by.

    `headings.locate(names, table.header)` then finds the columns.
    """
    with naming(path):
        lines = _lines(path)
        separator = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
        later = _records(lines, separator)
        if not (records := list(islice(later, _LOOK_AHEAD))):
            raise Error("the file is empty")
        start = _first_data_row([cells for _, cells in records], names)
        del records[: max(0, start - 1)]
        line, first = records[0]
        width = _extent(first) if start else len(first)
        header = first[:width] if start else []
        plain = PlainRows.of(lines, line if start else 0, separator, width)
        if plain and not _is_total(plain[-1]):
            return Table(header, plain, plain.lines, separator)
        records += later
        _refuse_totals(records)
        rows = _rectangular(records, width)[bool(start) :]
        return Table(header, rows, [line for line, _ in records[bool(start) :]], separator)


def _lines(path: PathLike) -> list[str]:
    lines = read_limited(path, MAX_BYTES).splitlines(keepends=True)
    try:
        return [line.removeprefix(codecs.BOM_UTF8).decode() for line in lines]
    except UnicodeDecodeError:
        raise Error("the file is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _records(lines: Sequence[str], separator: str) -> Iterator[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        stripped = ([*map(str.strip, cells)] for cells in reader)
        yield from ((reader.line_num, cells) for cells in stripped if any(cells))
    except csv.Error as error:
        raise Error(f"line {reader.line_num}: {error}") from error


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the first rows this separator cuts into the same number of cells."""
    sample = islice(filter(str.strip, lines), _LOOK_AHEAD)
    widths = Counter(
        len(next(csv.reader([line[:100_000]], delimiter=separator))) for line in sample
    )
    count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
    return count if width > 1 else 0


def _first_data_row(rows: list[list[str]], names: Sequence[str]) -> int:
    """The header is the row before this one."""
    wanted = {loosely(name) for name in names if not numerals.is_numeral(name)}
    matches = [len(wanted.intersection(map(loosely, row))) for row in rows]
    if any(matches):
        return matches.index(max(matches)) + 1
    extents = [_extent(row) for row in rows]
    usual = Counter(extents).most_common(1)[0][0]
    for index, row in enumerate(rows):
        filled = [cell for cell in row if cell]
        if filled[:3] == ["0", "1", "2"] and _counts_up(filled):
            return index + 1
        numbers = sum(map(numerals.is_numeral, filled))
        if numbers == len(filled) or (2 * numbers >= len(filled) and extents[index] >= usual):
            return index
    return 1


def _counts_up(cells: list[str]) -> bool:
    """Whether these are the headings 0, 1, 2... that pandas gives to columns without names."""
    numbered = [cell for cell in cells if numerals.is_numeral(cell)]
    return numbered == list(map(str, range(len(numbered))))


def _extent(cells: list[str]) -> int:
    return max(place for place, cell in enumerate(cells, 1) if cell)


def _is_total(cells: list[str]) -> bool:
    return loosely(cells[0]).rstrip(":") in ("total", "totals", "grand_total", "sum")


def _refuse_totals(records: list[_Record]) -> None:
    *others, (line, last) = records
    if _is_total(last) and others and all(cells[0] != last[0] for _, cells in others):
        raise Error(f"line {line} looks like a row of totals; delete it")


def _rectangular(records: list[_Record], width: int) -> list[list[str]]:
    """The rows without the empty columns that spreadsheets leave at their right."""
    for line, cells in records:
        if len(cells) < width or any(cells[width:]):
            raise Error(f"line {line} has {len(cells)} cells, but line {records[0][0]} has {width}")
        del cells[width:]
    return [cells for _, cells in records]
