"""The rows of a CSV file, as a model takes them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.files import PathLike, naming
from stumpc.formats.parsing import brief
from stumpc.formats.tables.categories import (
    Categories,
    category_codes,
    is_worded,
    settled,
    spelling,
)
from stumpc.formats.tables.cells import MISSING
from stumpc.formats.tables.headings import locate_columns, loosely
from stumpc.formats.tables.numbers import distinct
from stumpc.formats.tables.sheets import Table, read_table
from stumpc.model import Columns
from stumpc.model.inputs import NONE_CODE

LABEL_HEADINGS = ("label", "target", "class", "y")
_NONE = "", "none", "null"


def read_rows(path: PathLike, columns: Columns, label: str | None = None) -> NDArray[Any]:
    """The samples in a CSV file, as rows for a model with these columns."""
    table = table_for(path, columns)
    with naming(path):
        return as_samples(columns, rows_of(table, columns, [label] if label else []))


def table_for(
    path: PathLike, columns: Columns, header: bool | None = None, keep_empty: bool = False
) -> Table:
    lists = columns.categories + columns.unplaced
    words = {loosely(str(value)) for values in lists for value in values}
    return read_table(path, columns.names, words=words, header=header, keep_empty=keep_empty)


def rows_of(table: Table, columns: Columns, others: Sequence[str]) -> NDArray[np.float64]:
    """Columns go by name where both the model and the table have names, and the rest are ignored.

    Otherwise they go in order, less `others`, which are given by heading or number.
    """
    places = _places(table, columns, others)
    columns = settled(columns, lambda index: distinct(table.cells[places[index]])[0])
    if not (any(columns.categories) or columns.with_none or columns.dropped):
        return table.numbers(places)
    worded = {index for index, values in enumerate(columns.categories) if is_worded(values)}
    numeric = sorted(set(range(columns.count)).difference(worded, columns.dropped))
    rows = np.full((len(table), columns.count), np.nan, order="F")
    rows[:, numeric] = table.numbers([places[index] for index in numeric])
    for index, categories in enumerate(columns.categories):
        if index in worded:
            rows[:, index] = _codes(table, places[index], categories)
        elif categories:
            values, where = np.unique(rows[:, index], return_inverse=True)
            codes = category_codes(categories)
            rows[:, index] = np.array([codes.get(v, math.nan) for v in values.tolist()])[where]
    for index in columns.with_none:
        cells, where = distinct(table.cells[places[index]])
        is_none = np.array([cell.lower() in _NONE for cell in cells], bool)[where]
        rows[is_none & np.isnan(rows[:, index]), index] = NONE_CODE
    return rows


def _places(table: Table, columns: Columns, others: Sequence[str]) -> list[int]:
    if columns.names and table.header:
        return locate_columns(columns, table.header)
    may_be_wider = bool(columns.dropped) and columns.takes_wider
    left_out = set(map(table.place, others))
    places = [place for place in range(table.width) if place not in left_out]
    if table.header:  # a column without a heading is pandas' index, or a margin
        places = [place for place in places if table.header[place]]
        labels = [place for place in places if loosely(table.header[place]) in LABEL_HEADINGS]
        spare = len(places) - columns.count
        if len(labels) == 1 and (spare == 1 or (spare > 1 and may_be_wider)):
            places.remove(labels[0])
    while len(places) > columns.count and not any(table.column(places[-1])):
        places.pop()
    if may_be_wider:
        del places[columns.count :]
    if len(places) != columns.count:
        hint = "; if one holds labels, name it" if len(places) == columns.count + 1 else ""
        raise Error(
            f"the model takes {columns.count} columns, but the file has {len(places)}{hint}"
        )
    return places


def _codes(table: Table, place: int, categories: Categories) -> NDArray[np.float64]:
    """Each cell's place among the categories, or NaN for one that the model does not know."""
    exact, alike = category_codes(categories) | {"": math.nan}, dict[object, float]()
    for code, key in enumerate(map(spelling, categories)):
        alike[key] = math.nan if key in alike or key in MISSING else code
    cells, where = distinct(table.cells[place])
    codes = [exact.get(cell, alike.get(spelling(cell), math.nan)) for cell in cells]
    only_words = all(isinstance(key, str) for key in alike)
    for index in np.flatnonzero(np.isnan(codes)).tolist():
        if table.header and cells[index] == table.header[place]:
            table.refuse(place, int(np.argmax(where == index)), "repeats the heading")
        if only_words and isinstance(spelling(cells[index]), float) and np.isnan(codes).all():
            complaint = f"is a number, but the categories are text, such as {categories[0]!r}"
            table.refuse(place, int(np.argmax(where == index)), brief(complaint))
    return np.take(codes, where)
