"""Numbers as spreadsheets write them, with a decimal point or comma and grouped digits."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.parsing import brief

_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(
    ("", "na", "n/a", "#n/a", "<na>", "null", "none", "?"), math.nan
)
_MINUS = "\N{MINUS SIGN}"
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}\s'])\d{{3}}(\1\d{{3}})*([{decimal}]\d*)?")
    for decimal, mark in (".,", ",.")
}


class Unreadable(Error):
    """A cell that is no number, or that could be either of two."""

    def __init__(self, index: int, cell: str, complaint: str) -> None:
        super().__init__(f"{brief(repr(cell))} {complaint}")
        self.index = index


def is_numeral(cell: str) -> bool:
    return _value(cell, ".") is not None or _value(cell, ",") is not None


def parse(cells: Sequence[str], point_by_default: bool) -> NDArray[np.float64]:
    """The cells' values, all with the same decimal mark.

    Where no cell shows which mark that is, `1.234` has a decimal point only if `point_by_default`,
    and `1,234` is refused.
    """
    if point_by_default:
        with suppress(ValueError):
            return _floats(cells)
    if "." not in "".join(cells) and any(_value(cell, ".") is None for cell in cells):
        with suppress(ValueError):
            return _floats(cell.replace(",", ".") for cell in cells)
    point, comma = ([_value(cell, decimal) for cell in cells] for decimal in ".,")
    if None in point and None in comma:
        _refuse_mixture(cells, point, comma)
    if None not in point and None not in comma:
        for index, (cell, one, other) in enumerate(zip(cells, point, comma, strict=True)):
            if ("," in cell or ("." in cell and not point_by_default)) and one != other:
                raise Unreadable(
                    index, cell, f"could be {one:g} or {other:g}; save it with a decimal point, "
                    "no thousands mark and commas between cells",
                )  # fmt: skip
    return np.array(comma if None in point else point, np.float64)


def _floats(cells: Iterable[str]) -> NDArray[np.float64]:
    """The quick way, for cells without grouped digits."""
    return np.array([float(_WORDS.get(cell.lower(), cell)) for cell in cells])


def _refuse_mixture(
    cells: Sequence[str], point: list[float | None], comma: list[float | None]
) -> None:
    for index, cell in enumerate(cells):
        if point[index] is None and comma[index] is None:
            raise Unreadable(index, cell, "is not a number")
    index = max(point.index(None), comma.index(None))
    raise Unreadable(index, cells[index], "has another decimal mark than the numbers before it")


def _value(cell: str, decimal: str) -> float | None:
    text = cell.lower().replace(_MINUS, "-")
    if text in _WORDS:
        return _WORDS[text]
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped[1], "")
    if decimal == "," and "." in text:
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None
