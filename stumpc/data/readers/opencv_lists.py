"""The lists that opencv_createsamples and opencv_traincascade take: info.dat and bg.txt."""

import re
from pathlib import Path

from stumpc.data.annotations import Annotation, Record, checked_box
from stumpc.errors import Error
from stumpc.formats.text import read_lines

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")


def read_info(path: Path) -> list[Record]:
    """Each line holds an image, a count, and `x y width height` for each box."""
    return [_record(path, f"line {number}", line) for number, line in read_lines(path)]


def _record(path: Path, where: str, line: str) -> Record:
    words = line.split()
    start = len(words)
    while start > 1 and _NUMBER.fullmatch(words[start - 1]):
        start -= 1
    if start == len(words):
        raise Error(f"{where}: expected an image, a count of boxes, and x y width height of each")
    image = line.rsplit(maxsplit=len(words) - start)[0].strip('"')
    count, *values = map(float, words[start:])
    if len(values) != 4 * count:
        raise Error(f"{where}: {count:g} boxes need {4 * count:g} numbers, not {len(values)}")
    boxes = (checked_box(values[at : at + 4], where) for at in range(0, len(values), 4))
    # opencv_annotation writes a negative size for a box that was dragged up or to the left.
    annotations = [
        Annotation((x + min(w, 0), y + min(h, 0), abs(w), abs(h))) for x, y, w, h in boxes
    ]
    return Record(path, image, annotations)


def read_image_list(path: Path) -> list[str]:
    """Each line holds the path of an image."""
    return [line.strip('"') for _, line in read_lines(path)]
