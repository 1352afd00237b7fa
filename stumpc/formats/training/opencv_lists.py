"""The lists that opencv_createsamples and opencv_traincascade take: info.dat and bg.txt."""

import re
from collections.abc import Iterator
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.training.marks import Mark, checked_box, content

_NUMBER = re.compile(r"[-+]?\d+(\.\d*)?")


def read_info(path: Path) -> list[Mark]:
    """Each line holds an image, a count, and `x y width height` for each box."""
    with naming(path):
        return [mark for where, line in _lines(path) for mark in _marks(where, line)]


def _marks(where: str, line: str) -> list[Mark]:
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
    return [Mark(image), *(Mark(image, box) for box in boxes)]


def read_image_list(path: Path) -> list[str]:
    """Each line holds the path of an image."""
    return [line.strip('"') for _, line in _lines(path)]


def _lines(path: Path) -> Iterator[tuple[str, str]]:
    text = content(path).decode("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise Error("this is not a list in UTF-8 text")
    for number, line in enumerate(map(str.strip, text.splitlines()), 1):
        if line and not line.startswith("#"):
            yield f"line {number}", line
