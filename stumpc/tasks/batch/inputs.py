"""Turns files, folders and lists into the names of the images and videos of a batch."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import dropwhile
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import images_in
from stumpc.formats.media_files import MEDIA_SUFFIXES, media_in
from stumpc.formats.tables.cells import LOOK_AHEAD, separator_of, split
from stumpc.formats.text import read_text

Inputs = PathLike | Iterable[PathLike]

_LISTS = (".txt", ".lst", ".list", ".dat", ".csv", ".tsv")
_MEDIA = tuple(MEDIA_SUFFIXES)
_WHOLE_LINES = "\0"  # a separator that no text holds
# What the two earlier releases took from a folder. Their unfinished runs count on that order.
_NOT_IN_RELEASES = (
    (".heic", ".heif", ".hif"),
    (".heic", ".heif", ".hif", ".dib", ".mpo", ".pam", ".ras", ".sr"),
)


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


def as_released(paths: Sequence[Path], names: Sequence[str]) -> Iterator[list[str]]:
    """Those of the names that each earlier release gathered, in its order."""
    known = set(names)
    for unknown in _NOT_IN_RELEASES:
        earlier: list[str] = []
        for path in paths:
            if path.is_dir():
                images = map(str, images_in(path))
                earlier += (name for name in images if not name.lower().endswith(unknown))
            else:
                earlier += _names(path, None)
        if gathered := [name for name in dict.fromkeys(earlier) if name in known]:
            yield gathered


def _names(path: Path, without: Path | None) -> list[str]:
    with naming(path):
        if not os.path.isdir(path):  # noqa: PTH112 (it never raises)
            return _listed(path) if path.suffix.lower() in _LISTS else [str(path)]
        if not (names := list(media_in(path))):
            raise Error("the folder holds no images or videos")
    if without and path.resolve() in without.resolve().parents:
        inner = str(path / without.resolve().relative_to(path.resolve())) + os.sep
        return [name for name in names if not name.startswith(inner)]
    return names


def _listed(path: Path) -> list[str]:
    """A name on each line, or a table's column that names the most files, below any headings."""
    lines = [line for line in map(str.rstrip, read_text(path).split("\n")) if line]
    head = lines[:LOOK_AHEAD]
    separator = separator_of(head)
    width = min(max((len(split(line, separator)) for line in head), default=0), LOOK_AHEAD)

    def worth(column: tuple[str, int]) -> tuple[int, int]:
        cells = list(_column(head, *column))
        return sum(bool(_find(cell, path)) for cell in cells), sum(map(_is_media, cells))

    def is_heading(cell: str) -> bool:
        return not (_is_media(cell) or _find(cell, path))

    best = max([(_WHOLE_LINES, 0), *((separator, place) for place in range(width))], key=worth)
    cells = dropwhile(is_heading, _column(lines, *best))
    names = [
        found or cell for cell in cells if (found := _find(cell, path)) or not cell.startswith("#")
    ]
    if not names:
        raise Error("the list names no images or videos")
    return names


def _column(lines: list[str], separator: str, place: int) -> Iterator[str]:
    """A row too short to have the column gives its first cell, so that no line goes unnoticed."""
    rows = (split(line, separator) for line in lines)  # one by one, or a stray quote takes them all
    return filter(None, (row[place if place < len(row) else 0] for row in rows))


def _find(name: str, listing: Path) -> str | None:
    """The file beside the list, or else in the current folder. Backslashes count as slashes."""
    name = name.replace("\\", "/")
    raw = (
        name if name.isascii() else os.fsdecode(name.encode("cp1252", "replace"))
    )  # as `ls` lists it
    places = (folder / spelling for spelling in (name, raw) for folder in (listing.parent, Path()))
    return next(filter(os.path.isfile, map(str, places)), None)


def _is_media(name: str) -> bool:
    return name.lower().endswith(_MEDIA)
