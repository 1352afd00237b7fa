"""What every annotation format is read into, and how the images that it names are found."""

import math
import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from stumpc.errors import Error
from stumpc.formats.files import read_limited
from stumpc.formats.parsing import brief

Box = tuple[float, float, float, float]
MAX_BYTES = 1 << 30
_MAX_COORDINATE = 1e6


class Mark(NamedTuple):
    """A box as x, y, width and height in a named image. With no box, it only names the image.

    An `ignored` box, such as a crowd, is neither a positive nor a place to take negatives from.
    """

    image: str
    box: Box | None = None
    label: str = ""
    ignored: bool = False


def content(path: Path) -> bytes:
    return read_limited(path, MAX_BYTES)


def checked_box(values: Sequence[float], where: str, corners: bool = False) -> Box:
    """From x, y, width and height, or from two corners."""
    x, y, width, height = values
    if corners:
        width, height = width - x, height - y
    if not all(math.isfinite(value) and abs(value) <= _MAX_COORDINATE for value in values):
        raise Error(f"{where}: a box has a coordinate that is not a number of pixels")
    if min(width, height) <= 0:
        raise Error(f"{where}: a box is {width:g} wide and {height:g} high; both must be positive")
    return x, y, width, height


def locate(names: Iterable[str], folders: Sequence[Path]) -> dict[str, Path]:
    """Each image, from the first folder that has it. Backslashes count as slashes."""
    found, missing = {}, []
    for name in dict.fromkeys(names):
        relative = name.replace("\\", "/")
        places = (folder / relative for folder in folders)
        if path := next(filter(os.path.isfile, places), None):
            found[name] = path
        else:
            missing.append(name)
    if missing:
        raise Error(f"cannot find {some(missing)} in {folders[0]}")
    return found


def some(names: Sequence[object], shown: int = 5) -> str:
    """The first few names, for a one-line message."""
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(map(brief, names[:shown])) + more
