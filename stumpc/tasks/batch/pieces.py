"""One image or frame of a batch: what a worker is given, what it does, and what it gives back."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from fractions import Fraction
from pathlib import Path
from typing import Any

from stumpc.errors import Error
from stumpc.formats.images import Pixels, Unencodable, pixels
from stumpc.runtime.detector import Detections, Detector
from stumpc.tasks.batch.copies import Copies
from stumpc.tasks.batch.inputs import is_video


@dataclass(frozen=True)
class Result:
    """What was `found` in an image, or in a video's `frame` (from 0); or else the `error`."""

    image: str
    frame: int | None = None
    found: Detections | None = None
    error: str | None = None


@dataclass(frozen=True)
class Piece:
    """`index` is its input's place in the batch, and `number` its own place in that input."""

    index: int
    number: int
    result: Result
    source: Path | Pixels | None = None
    copy: Path | None = None
    frames: int = 0  # in its video, if that says
    rate: Fraction | None = None


def pieces_of(index: int, name: str, copies: Copies | None) -> Iterator[Piece]:
    """A worker decodes an image itself. A video has to be decoded in order, so that is done here.

    Paths are absolute, since a worker has another current folder.
    """
    copy = copies.path(name) if copies else None
    if not is_video(name):
        yield Piece(index, 0, Result(name), Path(name).absolute(), copy)
        return
    from stumpc.formats.video import read_frames

    count = 0
    try:
        for _, image, frames, rate in read_frames(name):
            yield Piece(index, count, Result(name, count), image, copy, frames, rate)
            count += 1
    except Error as error:
        yield Piece(index, count, Result(name, error=str(error).removeprefix(f"{name}: ")))


def examine(
    detector: Detector, options: dict[str, Any], copies: Copies | None, piece: Piece
) -> Piece:
    """Fill in the result. Only a frame that is still to be drawn on keeps its pixels."""
    if piece.source is None:
        return piece
    try:
        image = pixels(piece.source)
        found = detector.detect(image, **options)
    except (Error, MemoryError) as error:
        cause = str(error) if isinstance(error, Error) else "there is not enough memory for it"
        if isinstance(piece.source, Path):
            cause = cause.removeprefix(f"{piece.source}: ")
        return replace(piece, result=replace(piece.result, error=cause), source=None)
    if copies and piece.copy and not piece.rate:
        try:
            copies.save(image, found, piece.copy)
        except Unencodable as error:
            return replace(piece, result=replace(piece.result, error=str(error)), source=None)
    kept = image if piece.copy and piece.rate else None
    return replace(piece, result=replace(piece.result, found=found), source=kept)
