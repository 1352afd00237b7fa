"""A table with a row for each box: image, x, y, width, height, and perhaps a label."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stumpc.data.annotations import (
    FLAGS,
    Annotation,
    Record,
    Size,
    check_pixels,
    checked_box,
    distinct_names,
    flagged,
    stated_size,
)
from stumpc.data.splits import split_named
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief
from stumpc.formats.tables.headings import locate, loosely
from stumpc.formats.tables.sheets import Table, read_table

_IMAGE = ("image", "filename", "file_name", "file", "path", "image_path", "image_name")
_LABEL = (
    "label",
    "class",
    "category",
    "class_name",
    "label_name",
    "category_name",
)
_CLASS_NUMBER = ("class_id", "category_id")
_SPLIT = ("split", "subset")
_IMAGE_SIZES = (("image_width", "image_height"), ("img_width", "img_height"), ("width", "height"))
# Corners come first, since the files that have them often give the image's width and height too.
_CORNERS = (
    ("xmin", "ymin", "xmax", "ymax"),
    ("x_min", "y_min", "x_max", "y_max"),
    ("x1", "y1", "x2", "y2"),
    ("left", "top", "right", "bottom"),
)
_SIZES = (
    ("x", "y", "w", "h"),
    ("x", "y", "width", "height"),
    ("left", "top", "width", "height"),
    ("bbox_x", "bbox_y", "bbox_width", "bbox_height"),
)


def read_boxes_csv(path: Path) -> list[Record]:
    """A row with no box names an image without objects. With no header, the order above holds."""
    table = read_table(path, [*_IMAGE, *(name for names in _CORNERS + _SIZES for name in names)])
    with naming(path):
        image, places, corners = _columns(table)
        label, split = _first_of(_LABEL + _CLASS_NUMBER, table), _first_of(_SPLIT, table)
        flags = {name: at for name in FLAGS if (at := _first_of([name], table)) is not None}
        number, names = _first_of(_CLASS_NUMBER, table), _class_names(table, label)
        boxes = table.numbers(places)
        if corners:
            boxes[:, 2:] -= boxes[:, :2]
        records: dict[object, Record] = {}
        classes = tuple(names.values())
        rows = zip(table.lines, table.rows, boxes, _sizes(table, places, boxes), strict=True)
        for line, row, box, size in rows:
            if not row[image]:
                raise Error(f"line {line}: the image is not named")
            part = "" if split is None else split_named(row[split]) or row[split].lower()
            key = row[image], size, part
            record = records.setdefault(
                key, Record(path, row[image], [], size, part, classes=classes)
            )
            if (box[2:] < 0).any():
                raise Error(f"line {line}: a box is {box[2]:g} wide and {box[3]:g} high")
            if not np.isnan(box).all():
                name = "" if label is None else row[label]
                name = name if number is None else names.get(row[number], name)
                ignored = flagged({flag: row[at] for flag, at in flags.items()})
                record.annotations.append(
                    Annotation(checked_box(box, f"line {line}"), name, ignored)
                )
        check_pixels(records.values())
        return list(records.values())


def _class_names(table: Table, label: int | None) -> dict[str, str]:
    """By their numbers, if the table has both and each number has one name."""
    if label is None or (number := _first_of(_CLASS_NUMBER, table)) is None:
        return {}
    pairs = [(row[number], row[label]) for row in table.rows if row[number]]
    names = dict(sorted(pairs, key=lambda pair: pair[0].zfill(20)))
    agree = all(loosely(names[key]) == loosely(name) for key, name in pairs)
    return distinct_names(names) if agree else {}


def _sizes(table: Table, taken: list[int], boxes: NDArray[np.float64]) -> list[Size | None]:
    """Each row's image size. Beside corners, a width and height may be the box's own instead."""
    for names in _IMAGE_SIZES:
        places = [at for name in names if (at := _first_of([name], table)) not in (None, *taken)]
        if len(places) == 2:
            sizes = np.nan_to_num(table.numbers([at or 0 for at in places]), posinf=0, neginf=0)
            if (abs(sizes - boxes[:, 2:]) > 1).any():
                return [stated_size(*size) for size in sizes.tolist()]
    return [None] * len(boxes)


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
