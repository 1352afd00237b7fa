"""Turns files, folders and lists into the names of the images and videos of a batch."""

import csv
import os
from collections.abc import Iterable, Iterator
from itertools import dropwhile, islice
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import SUFFIXES, images_in

Inputs = PathLike | Iterable[PathLike]

_VIDEOS = (
    ".3gp", ".avi", ".flv", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts",
    ".ogv", ".ts", ".webm", ".wmv",
)  # fmt: skip
_LISTS = (".txt", ".lst", ".list", ".dat", ".csv", ".tsv")
_MEDIA = (*SUFFIXES, *_VIDEOS)
_SEPARATORS = "\0\t;,| "  # the first takes whole lines
_LOOK_AHEAD = 100
MAX_LIST_BYTES = 1 << 30


def is_video(name: str) -> bool:
    return name.lower().endswith(_VIDEOS)


def as_paths(inputs: Inputs) -> list[Path]:
    if isinstance(inputs, str | bytes) or not isinstance(inputs, Iterable):
        inputs = [inputs]
    given = list(inputs)
    for item in given:
        if not isinstance(item, str | os.PathLike):
            raise Error(f"a batch takes paths, not {type(item).__name__}; use Detector.detect")
    return [Path(item) for item in given]


def gather(paths: Iterable[Path], without: Path | None = None) -> list[str]:
    """Each name once, in the order given. Walks through folders pass over the folder `without`."""
    return list(dict.fromkeys(name for path in paths for name in _names(path, without)))


def _names(path: Path, without: Path | None) -> list[str]:
    with naming(path):
        if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
            return _listed(path) if path.suffix.lower() in _LISTS else [str(path)]
        if not (names := list(map(str, images_in(path)))):  # far smaller than as many paths
            raise Error("the folder holds no images")
    if without and path.resolve() in without.resolve().parents:
        inner = str(path / without.resolve().relative_to(path.resolve())) + os.sep
        return [name for name in names if not name.startswith(inner)]
    return names


def _listed(path: Path) -> list[str]:
    """A name on each line, or a table's column that names the most files, below any headings."""
    if path.stat().st_size > MAX_LIST_BYTES:
        raise Error(f"the list is larger than the limit of {MAX_LIST_BYTES >> 30} GB")
    text = path.read_text("utf-8-sig", "surrogateescape")
    if "\0" in text:
        raise Error("this is not a list in UTF-8 text; save it as UTF-8")
    lines = [line for line in map(str.rstrip, text.split("\n")) if line]

    def worth(column: tuple[str, int]) -> tuple[int, int]:
        cells = list(islice(_column(lines, *column), _LOOK_AHEAD))
        return sum(bool(_find(cell, path)) for cell in cells), sum(map(_is_media, cells))

    def is_heading(cell: str) -> bool:
        return not (_is_media(cell) or _find(cell, path))

    try:
        cells = dropwhile(is_heading, _column(lines, *max(_columns(lines), key=worth)))
        names = [
            found or cell
            for cell in cells
            if (found := _find(cell, path)) or not cell.startswith("#")
        ]
    except csv.Error as error:
        raise Error(f"the list cannot be read: {error}") from error
    if not names:
        raise Error("the list names no images or videos")
    return names


def _columns(lines: list[str]) -> Iterator[tuple[str, int]]:
    for separator in _SEPARATORS:
        width = max(map(len, _rows(lines[:_LOOK_AHEAD], separator)), default=1)
        yield from ((separator, place) for place in range(min(width, _LOOK_AHEAD)))


def _column(lines: list[str], separator: str, place: int) -> Iterator[str]:
    """A row too short to have the column gives its first cell, so that no line goes unnoticed."""
    cells = (row[place if place < len(row) else 0] for row in _rows(lines, separator))
    return filter(None, map(str.strip, cells))


def _rows(lines: list[str], separator: str) -> Iterator[list[str]]:
    """Line by line, so that a stray quote cannot swallow the lines after it."""
    for line in lines:
        yield next(csv.reader([line], delimiter=separator, skipinitialspace=separator != " "))


def _find(name: str, listing: Path) -> str | None:
    """The file beside the list, or else in the current folder. Backslashes count as slashes."""
    places = (folder / name.replace("\\", "/") for folder in (listing.parent, Path()))
    return next(filter(os.path.isfile, map(str, places)), None)


def _is_media(name: str) -> bool:
    return name.lower().endswith(_MEDIA)
