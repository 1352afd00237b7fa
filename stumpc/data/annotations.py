"""What every annotation format is read into."""

import json
import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from stumpc.errors import Error
from stumpc.formats.parsing import brief

Box = tuple[float, float, float, float]
Point = tuple[float, float]
Size = tuple[int, int]
Key = TypeVar("Key")
# VOC's, COCO's and dlib's flags. Each excuses detections by its own rule: see `matching`.
Ignored = Literal["", "difficult", "crowd", "ignore"]

FLAGS: dict[str, Ignored] = {
    "iscrowd": "crowd", "is_crowd": "crowd", "crowd": "crowd", "difficult": "difficult",
    "ignore": "ignore", "ignored": "ignore",
}  # fmt: skip
_MAX_COORDINATE = 1e6


class Annotation(NamedTuple):
    """A box as x, y, width and height. An ignored one is neither a positive nor a negative.

    Its `landmarks` have names, and are only those that are marked.
    """

    box: Box
    label: str = ""
    ignored: Ignored = ""
    landmarks: tuple[tuple[str, Point], ...] = ()

    @property
    def empty(self) -> bool:
        return min(self.box[2:]) <= 0


class Record(NamedTuple):
    """What an annotation file says about one image."""

    file: Path
    image: str
    annotations: list[Annotation]
    size: Size | None = None
    split: str = ""
    sidecar: bool = False  # the file is this image's alone, and so is named after it
    fractions: bool = False  # boxes are shares of the image's sides, as in YOLO
    unturned: bool = False  # the format's tools disregard EXIF orientation
    optional: bool = False  # the file only implies this image, which may have been deleted
    classes: tuple[str, ...] = ()  # those that the file lists, in its order


def numbers(coordinates: Iterable[float | str], where: str) -> list[float]:
    with suppress(TypeError, ValueError):
        values = list(map(float, coordinates))
        if all(abs(value) <= _MAX_COORDINATE for value in values):
            return values
    raise Error(f"{where}: a box has a coordinate that is not a number of pixels")


def point(coordinates: Iterable[float | str], where: str) -> Point:
    x, y = numbers(coordinates, where)
    return x, y


def checked_box(coordinates: Iterable[float | str], where: str) -> Box:
    if len(values := numbers(coordinates, where)) != 4:
        raise Error(f"{where}: a box needs 4 numbers, not {len(values)}")
    return values[0], values[1], values[2], values[3]


def bounds(coordinates: Iterable[float | str], where: str) -> Box:
    """The upright box around points that are given as x, y, x, y..."""
    if len(values := numbers(coordinates, where)) % 2:
        raise Error(f"{where}: a point is not a pair of numbers")
    xs, ys = values[::2] or [0.0], values[1::2] or [0.0]
    return min(xs), min(ys), max(xs) - min(xs), max(ys) - min(ys)


def centred(x: float, y: float, width: float, height: float) -> Box:
    """The box of this size about this centre."""
    return x - width / 2, y - height / 2, width, height


def rotated(box: Box, degrees: float) -> Box:
    """The upright box around one that is turned about its centre."""
    x, y, width, height = box
    cosine, sine = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = width * cosine + height * sine, width * sine + height * cosine
    return x + (width - across) / 2, y + (height - down) / 2, across, down


def ellipse(x: float, y: float, radius_x: float, radius_y: float, degrees: float) -> Box:
    cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    across = math.hypot(radius_x * cosine, radius_y * sine)
    down = math.hypot(radius_x * sine, radius_y * cosine)
    return centred(x, y, 2 * across, 2 * down)


def distinct_names(names: Mapping[Key, str]) -> dict[Key, str]:
    """Classes that are numbered apart stay apart: a name that is taken gets its class's number."""
    distinct: dict[Key, str] = {}
    taken = set[str]()
    for number, given in names.items():
        name = " ".join(given.split()) or str(number)
        distinct[number] = f"{name} ({number})" if name in taken else name
        taken.add(name)
    return distinct


def in_natural_order(name: str) -> str:
    """A key that sorts 2 before 10."""
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)


def json_cell(cell: str, where: str) -> Any:
    """A table's cell that holds JSON. An empty one holds nothing."""
    try:
        return json.loads(" ".join(cell.split()) or "{}")
    except ValueError:
        raise Error(f"{where}: expected JSON, not {brief(cell)!r}") from None


def check_pixels(records: Iterable[Record]) -> None:
    sizes = (
        max(annotation.box[2:])
        for record in records
        for annotation in record.annotations
        if not annotation.empty
    )
    if max(sizes, default=2) <= 1:
        raise Error("no box is larger than one pixel; give pixels, not fractions of the image")


def stated_size(width: str | float | None, height: str | float | None) -> Size | None:
    """Tools write 0, or nothing, for a size that they do not know."""
    size = round(float(width or 0)), round(float(height or 0))
    return size if min(size) > 0 else None


def is_set(flag: object) -> bool:
    return str(flag).strip().lower() in ("1", "1.0", "true", "yes")


def flagged(fields: Mapping[str, object]) -> Ignored:
    """Why a box with these fields is ignored, if it is."""
    return next(
        (kind for name, kind in FLAGS.items() if name in fields and is_set(fields[name])), ""
    )
