"""The values of category columns, and which columns those are."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache

from stumpc.errors import Error
from stumpc.formats.tables.cells import MISSING, is_numeral, number
from stumpc.formats.tables.headings import loosely
from stumpc.model import Columns, Label

Categories = tuple[Label, ...]


def is_worded(values: Collection[object]) -> bool:
    return any(isinstance(value, str) for value in values)


def category_codes(categories: Categories) -> dict[object, float]:
    """The place of each category, under its value and under its text."""
    places = [(category, float(place)) for place, category in enumerate(categories)]
    return {**{str(category): place for category, place in places}, **dict(places)}


def spelling(value: object) -> object:
    """What stays of a category in a spreadsheet, which also drops the zeros from 007."""
    if is_numeral(cell := str(value)) and cell.lower() not in MISSING:
        return number(cell, ".") or number(cell, ",")
    return loosely(cell)


def settled(
    columns: Columns, present: Callable[[int], Collection[object]], typed: Collection[int] = ()
) -> Columns:
    """Find the columns of a model's unplaced categories, in a table that shows them.

    They are those `typed` as categories or, failing that, those whose `present` values fit.
    """
    lists = columns.unplaced
    if not lists:
        return columns
    if len(typed) == len(lists):
        return placed(columns, sorted(typed))
    spellings = cache(lambda index: set(map(spelling, present(index))) - MISSING)

    def fits(values: Categories, index: int) -> bool:
        found = spellings(index)
        return is_worded(values) if is_worded(found) else found <= set(map(spelling, values))

    if not (places := in_order(lists, columns.candidates, fits)):
        raise Error(
            "the model does not say which columns had the category type, and these rows do not "
            "show it; pass a data frame with the types that it was trained on, or an array of codes"
        )
    return placed(columns, places)


def placed(columns: Columns, places: Sequence[int]) -> Columns:
    found = dict(zip(places, columns.unplaced, strict=True))
    categories = tuple(found.get(index, ()) for index in range(columns.count))
    return replace(columns, categories=categories, unplaced=(), candidates=())


def in_order(
    lists: Sequence[Categories], columns: Sequence[int], fits: Callable[[Categories, int], bool]
) -> list[int]:
    """The column of each list, if there is just one way to fit them in order; else nothing."""

    def first_fit(step: int) -> list[int]:
        rest = iter(columns[::step])
        found = (next((i for i in rest if fits(values, i)), -1) for values in lists[::step])
        return list(found)[::step]

    places = first_fit(1)
    return places if -1 not in places and places == first_fit(-1) else []
