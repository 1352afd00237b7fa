"""Boxes that a person has corrected, in the files that a batch writes."""

import hashlib
import json
import os
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from stumpc.errors import Error, require
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief, expecting, some
from stumpc.formats.text import read_text
from stumpc.runtime.findings import Detections

_SIDES = "x", "y", "width", "height"
_LARGEST = 1e7


class _Box(NamedTuple):
    place: tuple[float, ...]
    label: str
    score: float
    chance: float


class _Row(NamedTuple):
    line: int
    image: str
    frame: float  # NaN for every frame
    box: _Box | None


@dataclass(frozen=True)
class Listed:
    """One input's boxes, by frame. Those under None are in every frame."""

    frames: dict[int | None, list[_Box]]

    def only(self, frame: int) -> "Listed":
        return Listed({None: self.frames.get(frame, []) + self.frames.get(None, [])})

    def check_frames(self, count: int) -> None:
        if beyond := [frame for frame in self.frames if frame is not None and frame >= count]:
            raise Error(f"boxes are listed for frame {some(beyond)}, but its last is {count - 1}")

    def detections(self, frame: int, names: Sequence[str]) -> Detections:
        """A label that is not among the detector's `names` has the class -1."""
        ids = {name: number for number, name in enumerate(names)}
        if len(names) == 1:  # the records of one class have no labels
            ids[""] = 0
        boxes = self.only(frame).frames[None]
        places, zeros = np.reshape([box.place for box in boxes], (-1, 4)), np.zeros(len(boxes))
        starts, ends = np.floor(places[:, :2]), np.ceil(places[:, :2] + places[:, 2:])
        return Detections(
            boxes=np.hstack([starts, ends - starts]).astype(np.int32),
            scores=np.array([box.score for box in boxes], float),
            neighbors=zeros.astype(np.int32),
            views=zeros.astype(np.int32),
            totals=zeros,
            labels=np.array([box.label for box in boxes], str),
            angles=zeros,
            landmarks=np.empty((len(boxes), 0, 2)),
            chances=np.array([box.chance for box in boxes], float),
            class_ids=np.array([ids.get(box.label, -1) for box in boxes], np.int32),
        )


@dataclass(frozen=True)
class Corrections:
    """What a `file` lists for each input that it names. The others are still to be scanned."""

    file: Path | None = None
    digest: str | None = None
    listed: dict[str, Listed] = field(default_factory=dict)

    @classmethod
    def read(cls, file: Path, names: Sequence[str]) -> Self:
        with naming(file):
            text = read_text(file)
        rows = list(_json_rows(file, text) if text.lstrip().startswith("{") else _csv_rows(file))
        with naming(file):
            inputs, listed = _matched({row.image for row in rows}, names, file), dict[str, Listed]()
            for line, image, frame, box in rows:
                _check(line, frame, box)
                if name := inputs.get(image):
                    frames = listed.setdefault(name, Listed({})).frames
                    own = frames.setdefault(None if np.isnan(frame) else int(frame), [])
                    own += [box] if box else []
        if unlisted := [name for name in names if name not in listed]:
            warnings.warn(
                f"{file} has no row for {some(unlisted)}, so the model scans there; "
                "a row without a box says that there is nothing to find",
                stacklevel=3,
            )
        return cls(file, hashlib.sha256(repr(listed).encode()).hexdigest(), listed)


def _csv_rows(file: Path) -> Iterator[_Row]:
    from stumpc.formats.tables.headings import locate, loosely
    from stumpc.formats.tables.sheets import read_table

    table = read_table(file, ["image", *_SIDES])
    headings = list(map(loosely, table.header))

    def words(name: str) -> list[str]:
        cells = table.column(headings.index(name)) if name in headings else [""] * len(table)
        # `as_cell` puts a quote before what a spreadsheet would run.
        return [cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell for cell in cells]

    def numbers(name: str) -> list[float]:
        own = table.numbers([headings.index(name)]) if name in headings else [np.nan] * len(table)
        return list(map(float, np.ravel(own)))

    with naming(file):
        places = table.numbers(locate(["image", *_SIDES], table.header)[1:])
        boxes = map(
            _Box, map(tuple, places.tolist()), words("label"), numbers("score"), numbers("chance")
        )
        columns = table.lines, words("image"), numbers("frame"), boxes, words("error")
        for line, image, frame, box, error in zip(*columns, strict=True):
            has_box = not np.isnan(box.place).all()
            if has_box or not error:
                yield _Row(line, image, frame, box if has_box else None)


def _json_rows(file: Path, text: str) -> Iterator[_Row]:
    for line, written in enumerate(text.split("\n"), 1):
        with naming(f"{file}: line {line}"), expecting("record"):
            record = json.loads(written) if written.strip() else {"error": ""}
            if "error" in record and "boxes" not in record:
                continue
            image, frame, places = (
                str(record["image"]),
                _number(record.get("frame")),
                record["boxes"],
            )
            yield _Row(line, image, frame, None)
            # If boxes were added or removed, nothing says which the other lists belong to.
            others = (record.get(key, ()) for key in ("labels", "scores", "chances"))
            fitting = (
                each if len(each) == len(places) else [None] * len(places) for each in others
            )
            for place, label, score, chance in zip(places, *fitting, strict=True):
                box = _Box(
                    tuple(map(float, place)), str(label or ""), _number(score), _number(chance)
                )
                yield _Row(line, image, frame, box)


def _number(value: Any) -> float:
    return np.nan if value is None else float(value)


def _check(line: int, frame: float, box: _Box | None) -> None:
    is_frame = np.isnan(frame) or (frame >= 0 and frame.is_integer())
    require(is_frame, f"line {line}: a frame is a whole number from 0")
    if box:
        is_whole = len(box.place) == 4 and all(abs(number) < _LARGEST for number in box.place)
        require(is_whole, f"line {line}: a box needs four numbers: x, y, width and height")
        require(min(box.place[2:]) >= 1, f"line {line}: a box is at least a pixel wide and high")


def _matched(images: set[str], names: Sequence[str], file: Path) -> dict[str, str]:
    """The input that each name in the file means, unless it means a file that is no input.

    A name is a path from the current folder or from the file's, or else the end of an input's path.
    """
    by_path = {os.path.realpath(name): name for name in names}
    by_name = defaultdict(list)
    for name in names:
        by_name[Path(name).name.casefold()].append(name)
    matched = {}
    for image in sorted(images):
        path = Path(image.replace("\\", "/").replace("\0", ""))
        paths = [os.path.realpath(each) for each in (path, file.parent / path)]
        found = [by_path[each] for each in paths if each in by_path][:1]
        if not found and not any(map(os.path.isfile, paths)):
            found = by_name[path.name.casefold()]
            ending = f"/{path.as_posix()}".casefold()
            found = [
                name for name in found if f"/{Path(name).as_posix()}".casefold().endswith(ending)
            ] or found
            require(found, f"it names {brief(repr(image))}, and there is no such file")
            require(len(found) == 1, f"{brief(image)} could be any of {some(found)}")
        if found:
            matched[image] = found[0]
    return matched
