"""CSV files as spreadsheets save them: any usual separator, title rows, decimal commas."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats import numerals
from stumpc.formats.arrays import as_samples, category_codes, locate, loosely
from stumpc.formats.files import PathLike, naming
from stumpc.formats.parsing import brief
from stumpc.model.model import Columns, Label

MAX_BYTES = 256 << 20
LABEL_HEADINGS = ("label", "target", "class", "y")
_SEPARATORS = "\t;|, "  # a tie goes to the first, since the last two also occur inside numbers
_LOOK_AHEAD = 100

_Record = tuple[int, list[str]]  # a line number and its cells


@dataclass(frozen=True)
class Table:
    """Rows of equally many cells, and the line that each is on. `header` is empty if none."""

    header: list[str]
    rows: list[list[str]]
    lines: list[int]
    separator: str

    @property
    def width(self) -> int:
        return len(self.header or self.rows[0])

    def numbers(self, places: Sequence[int]) -> NDArray[np.float64]:
        """These columns as (rows, len(places)), with NaN for empty cells."""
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

    `arrays.locate(names, table.header)` then finds the columns.
    """
    with naming(path):
        lines = _lines(Path(path))
        separator = max(_SEPARATORS, key=lambda separator: _regularity(lines, separator))
        records = _records(lines, separator)
        if not records:
            raise Error("the file is empty")
        start = _first_data_row([cells for _, cells in records[:_LOOK_AHEAD]], names)
        records = records[max(0, start - 1) :]
        _refuse_totals(records)
        rows = _rectangular(records, has_header=start > 0)
        header = rows.pop(0) if start else []
        return Table(header, rows, [line for line, _ in records[bool(start) :]], separator)


def read_rows(path: PathLike, columns: Columns, label: str | None = None) -> NDArray[Any]:
    """The samples in a CSV file, as rows for a model with these columns.

    Columns go by name where both the model and the file have names, and others are ignored.
    Otherwise they go in order, less the label column, which `label` gives by heading or number.
    """
    table = read_table(path, columns.names)
    with naming(path):
        places = _places(table, columns, label)
        listed = columns.categories or ((),) * columns.count
        numeric = [index for index, categories in enumerate(listed) if not categories]
        rows = np.empty((len(table.rows), columns.count))
        rows[:, numeric] = table.numbers([places[index] for index in numeric])
        for index, categories in enumerate(listed):
            if categories:
                rows[:, index] = _codes(table, places[index], categories)
        return as_samples(columns, rows)


def as_cell(value: Label) -> Label:
    """A value to write to a CSV file, marked as text if a spreadsheet would run it as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")):
        return value if numerals.is_numeral(value) else f"'{value}"
    return value


def _lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise Error(f"the table is larger than the limit of {MAX_BYTES >> 20} MB")
    try:
        return [line.decode("utf-8-sig") for line in content.splitlines(keepends=True)]
    except UnicodeDecodeError:
        raise Error("the file is not UTF-8 text; save it as 'CSV UTF-8'") from None


def _records(lines: Sequence[str], separator: str) -> list[_Record]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    try:
        stripped = ([*map(str.strip, cells)] for cells in reader)
        return [(reader.line_num, cells) for cells in stripped if any(cells)]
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


def _refuse_totals(records: list[_Record]) -> None:
    *others, (line, last) = records
    titled = loosely(last[0]).rstrip(":") in ("total", "totals", "grand_total", "sum")
    if titled and others and all(cells[0] != last[0] for _, cells in others):
        raise Error(f"line {line} looks like a row of totals; delete it")


def _rectangular(records: list[_Record], has_header: bool) -> list[list[str]]:
    """The rows without the empty columns that spreadsheets leave at their right."""
    first = records[0][1]
    width = _extent(first) if has_header else len(first)
    for line, cells in records:
        if len(cells) < width or any(cells[width:]):
            raise Error(f"line {line} has {len(cells)} cells, but line {records[0][0]} has {width}")
        del cells[width:]
    return [cells for _, cells in records]


def _places(table: Table, columns: Columns, label: str | None) -> list[int]:
    if columns.names and table.header:
        return locate(columns.names, table.header)
    places = list(range(table.width))
    if label is not None:
        by_number = re.fullmatch(r"[1-9]\d{0,8}", label) and int(label) <= table.width
        places.remove(int(label) - 1 if by_number else locate([label], table.header)[0])
    if table.header:  # a column without a heading is pandas' index, or a margin
        places = [place for place in places if table.header[place]]
        labels = [place for place in places if loosely(table.header[place]) in LABEL_HEADINGS]
        if len(places) == columns.count + 1 and len(labels) == 1:
            places.remove(labels[0])
    while len(places) > columns.count and not any(row[places[-1]] for row in table.rows):
        places.pop()
    if len(places) != columns.count:
        hint = "; if one holds labels, name it" if len(places) == columns.count + 1 else ""
        raise Error(
            f"the model takes {columns.count} columns, but the file has {len(places)}{hint}"
        )
    return places


def _codes(table: Table, place: int, categories: Sequence[Label]) -> list[float]:
    """Each cell's place among the categories, or NaN for one that the model does not know."""
    if not any(isinstance(category, str) for category in categories):
        codes = category_codes(categories)
        return [codes.get(value, math.nan) for value in table.numbers([place])[:, 0].tolist()]
    cells, codes = [row[place] for row in table.rows], category_codes(categories)
    alike = [loosely(str(category)) for category in categories]
    for cell in set(cells).difference(codes):
        key = loosely(cell)
        codes[cell] = alike.index(key) if alike.count(key) == 1 else math.nan
    return [codes[cell] for cell in cells]
