"""A table with a row for each box: image, x, y, width, height, and perhaps a label."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief
from stumpc.formats.tables.headings import locate, loosely
from stumpc.formats.tables.sheets import Table, read_table
from stumpc.formats.training.marks import Mark, checked_box

_IMAGE = ("image", "filename", "file_name", "file", "path", "image_path", "image_name")
_LABEL = ("label", "class", "category")
# Corners come first, since the files that have them often give the image's width and height too.
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_SIZES = (("x", "y", "w", "h"), ("x", "y", "width", "height"), ("left", "top", "width", "height"))


def read_boxes_csv(path: Path) -> list[Mark]:
    """A row with no box names an image without objects. With no header, the order above holds."""
    table = read_table(path, [*_IMAGE, *(name for names in _CORNERS + _SIZES for name in names)])
    with naming(path):
        image, places, corners = _columns(table)
        label = _first_of(_LABEL, table)
        marks = []
        for line, row, values in zip(table.lines, table.rows, table.numbers(places), strict=True):
            if not row[image]:
                raise Error(f"line {line}: the image is not named")
            empty = np.isnan(values).all()
            box = None if empty else checked_box(values.tolist(), f"line {line}", corners)
            marks.append(Mark(row[image], box, "" if label is None else row[label]))
        sizes = [max(mark.box[2:]) for mark in marks if mark.box]
        if sizes and max(sizes) <= 1:
            raise Error("no box is larger than one pixel; give pixels, not fractions of the image")
        return marks


def _columns(table: Table) -> tuple[int, list[int], bool]:
    if not table.header and table.width == 5:
        return 0, [1, 2, 3, 4], False
    image, headings = _first_of(_IMAGE, table), set(map(loosely, table.header))
    for names in _CORNERS + _SIZES:
        if image is not None and headings.issuperset(names):
            return image, locate(names, table.header), names in _CORNERS
    found = brief(", ".join(table.header)) or f"{table.width} columns and no header"
    raise Error(f"expected the columns image, x, y, width and height, but it has {found}")


def _first_of(names: Sequence[str], table: Table) -> int | None:
    headings = list(map(loosely, table.header))
    return next((headings.index(name) for name in names if name in headings), None)
