"""Single lines and cells of a CSV file."""

import csv
import math
import re
from collections import Counter
from collections.abc import Sequence

from stumpc.model import Label

LOOK_AHEAD = 100  # lines
MISSING = frozenset(("", "nan", "na", "n/a", "#n/a", "<na>", "null", "none", "?"))
_SEPARATORS = "\t;|, "  # a tie goes to the first, since the last two also occur inside numbers
_WORDS = {"true": 1.0, "false": 0.0} | dict.fromkeys(MISSING, math.nan)
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{mark}\s'])\d{{3}}(\1\d{{3}})*([{decimal}]\d*)?")
    for decimal, mark in (".,", ",.")
}


def split(line: str, separator: str) -> list[str]:
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def separator_of(lines: Sequence[str]) -> str:
    """The one that cuts the most lines into equally many cells. csv.Sniffer trips on titles."""

    def regularity(separator: str) -> int:
        widths = Counter(len(split(line, separator)) for line in lines if line.strip())
        count, width = max(((count, width) for width, count in widths.items()), default=(0, 1))
        return count if width > 1 else 0

    best = max(_SEPARATORS, key=regularity)
    return best if regularity(best) else ","


def number(cell: str, decimal: str) -> float | None:
    """A cell's value with this decimal mark: NaN if it is missing, None if it is no number."""
    text = cell.strip().lower().replace("\N{MINUS SIGN}", "-")
    if text in _WORDS:
        return _WORDS[text]
    if grouped := _GROUPED[decimal].fullmatch(text):
        text = text.replace(grouped[1], "")
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def is_numeral(cell: str) -> bool:
    return number(cell, ".") is not None or number(cell, ",") is not None


def as_cell(value: Label) -> Label:
    """A value to write to a CSV file, marked as text if a spreadsheet would run it as a formula."""
    if isinstance(value, str) and value.lstrip().startswith(tuple("=+-@")):
        return value if is_numeral(value) else f"'{value}"
    return value
