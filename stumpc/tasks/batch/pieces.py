"""One image file or video frame of a batch: what a worker is given, and what it does."""

from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from stumpc.data.overlap import intersections
from stumpc.errors import Error
from stumpc.formats.decoding import Page, read_pages
from stumpc.formats.images import Pixels, Unencodable
from stumpc.formats.media_files import is_video
from stumpc.formats.video import Frame, read_video
from stumpc.runtime.detector import Detections, Detector
from stumpc.tasks.batch.copies import BlurredCopies, Copies
from stumpc.tasks.batch.corrections import Corrections, Listed
from stumpc.tasks.batch.records import Result

_SQUARE_ENOUGH, _MOST_OBLONG = 1.05, 4  # a pixel's longer side over its shorter


@dataclass(frozen=True)
class Piece:
    """`index` is its input's place in the batch, and `number` its result's place in that input."""

    index: int
    number: int
    result: Result
    frame: Frame | None = None


class Task(NamedTuple):
    """A `result` to fill in from an image file or a frame's pixels, or to pass on as it is."""

    result: Result
    source: Path | Pixels | None = None
    aspect: float = 1.0
    listed: Listed | None = None


def pieces_of(index: int, name: str, corrections: Corrections) -> Iterator[tuple[Piece, Task]]:
    """A worker decodes an image itself. A video has to be decoded in order, so that is done here.

    Paths are absolute, since a worker has another current folder.
    """
    listed, result, count = corrections.listed.get(name), Result(name), 0
    if not is_video(name):
        yield Piece(index, 0, result), Task(result, Path(name).absolute(), listed=listed)
        return
    try:
        for frame in read_video(Path(name)):
            result, own = Result(name, frame.number), listed and listed.only(frame.number)
            yield Piece(index, count, result, frame), Task(result, frame.pixels, frame.aspect, own)
            count += 1
        if listed:
            listed.check_frames(count)
    except Error as error:
        result = Result(name, error=str(error))
        yield Piece(index, count, result), Task(result)


def examine(
    detector: Detector, options: dict[str, Any], copies: Copies | None, task: Task
) -> list[Result]:
    """A result for the frame, or for each page of the file, whose copy is written here too."""

    def scanned(pixels: Pixels, frame: int | None, aspect: float) -> Result:
        result = replace(task.result, frame=frame)
        try:
            if task.listed:
                return replace(result, found=task.listed.detections(frame or 0, detector.names))
            if isinstance(copies, BlurredCopies):
                return replace(result, found=_as_shown(detector, options, pixels, aspect))
            return replace(result, found=detector.detect(pixels, **options))
        except (Error, MemoryError) as error:
            return replace(result, error=_cause(error))

    if task.source is None:
        return [task.result]
    if not isinstance(task.source, Path):
        return [scanned(task.source, task.result.frame, task.aspect)]
    results: list[Result] = []
    flaws: list[str] = []
    try:
        with ExitStack() as stack:
            add = None
            for page in _pages(task.source, task.listed, flaws):
                results.append(result := scanned(page.pixels, page.number, page.aspect))
                if copies and result.found is not None:
                    add = add or stack.enter_context(copies.of_pages(task.source, page))
                    add(page, result.found)
    except (Unencodable, MemoryError) as error:
        flaws.append(_cause(error))
    return results + [replace(task.result, error=flaw) for flaw in flaws]


def _pages(file: Path, listed: Listed | None, flaws: list[str]) -> Iterator[Page]:
    try:
        for page in read_pages(file):
            yield page
        if listed:
            listed.check_frames(page.total)
    except (Error, OSError, MemoryError) as error:
        flaws.append(_cause(error))


def _as_shown(
    detector: Detector, options: dict[str, Any], pixels: Pixels, aspect: float
) -> Detections:
    """A detector misses what is squeezed, so oblong pixels are also scanned as square ones.

    The plain scan counts too, since a file may state a wrong shape.
    """
    plain = detector.detect(pixels, **options)
    if not _SQUARE_ENOUGH < max(aspect, 1 / aspect) <= _MOST_OBLONG:
        return plain
    stretch = np.array([max(aspect, 1), max(1 / aspect, 1)])
    stored = Image.fromarray(pixels[:, :, :3] if pixels.ndim == 3 else pixels)
    width, height = (stretch * stored.size).round().astype(int).tolist()
    shown = detector.detect(np.asarray(stored.resize((width, height))), **options)
    boxes = (shown.boxes / np.tile(stretch, 2)).round().astype(np.int32)
    shown = replace(shown, boxes=boxes, landmarks=shown.landmarks / stretch)
    shared = intersections(plain.boxes.astype(float), boxes.astype(float)).max(1, initial=0)
    is_new = shared < plain.boxes[:, 2:].prod(1) / 2
    return Detections(
        **{
            name: np.concatenate([getattr(shown, name), getattr(plain, name)[is_new]])
            for name in (field.name for field in fields(Detections))
        }
    )


def _cause(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "there is not enough memory for it"
    return str(getattr(error, "strerror", None) or error)
