"""A model's rows from a CSV file, and its answers as cells."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats import numerals
from stumpc.formats.arrays import as_samples
from stumpc.formats.files import PathLike, naming
from stumpc.formats.headings import category_codes, locate, loosely
from stumpc.formats.sheets import Table, read_table
from stumpc.model.model import Columns, Label

LABEL_HEADINGS = ("label", "target", "class", "y")


def read_rows(path: PathLike, columns: Columns, label: str | None = None) -> NDArray[Any]:
    """The samples in a CSV file, as rows for a model with these columns.

    Columns go by name where both the model and the file have names, and others are ignored.
    Otherwise they go in order, less the label column, which `label` gives by heading or number.
    """
    table = read_table(path, columns.names)
    with naming(path):
        return rows_of(table, columns, label)


def rows_of(table: Table, columns: Columns, label: str | None) -> NDArray[Any]:
    places = _places(table, columns, label)
    if not any(columns.categories):
        return as_samples(columns, table.numbers(places))
    numeric = [index for index, categories in enumerate(columns.categories) if not categories]
    rows = np.empty((len(table.rows), columns.count))
    rows[:, numeric] = table.numbers([places[index] for index in numeric])
    for index, categories in enumerate(columns.categories):
        if categories:
            rows[:, index] = _codes(table, places[index], categories)
    return as_samples(columns, rows)


def as_cell(value: Label) -> Label:
    """A value to write to a CSV file, marked as text if a spreadsheet would run it as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")):
        return value if numerals.is_numeral(value) else f"'{value}"
    return value


def _places(table: Table, columns: Columns, label: str | None) -> list[int]:
    if columns.names and table.header:
        return locate(columns.names, table.header)
    places = list(range(table.width))
    if label is not None:
        places.remove(table.place(label))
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
    cells, codes = table.column(place), category_codes(categories)
    alike: dict[str, float] = {}
    for code, key in enumerate(map(loosely, map(str, categories))):
        alike[key] = math.nan if key in alike else code
    codes |= {cell: alike.get(loosely(cell), math.nan) for cell in set(cells).difference(codes)}
    return [codes[cell] for cell in cells]
