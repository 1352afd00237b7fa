"""Tracks through a whole video, folder or zip, and records the result as rows and as a video."""

import csv
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import dropwhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

import numpy as np
from PIL import Image, ImageDraw

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import Pixels
from stumpc.formats.tables.cells import as_cell
from stumpc.formats.training.marks import some
from stumpc.formats.training.readers.boxes_csv import read_boxes_csv
from stumpc.formats.video import Frame, read_frames, writing_video
from stumpc.progress import Report, silent
from stumpc.tasks.track.tracker import Tracker, checked_target
from stumpc.tasks.track.windows import Box

_VIEW_COLOURS = ("lime", "cyan", "yellow", "magenta", "orange", "white")


class Step(NamedTuple):
    """`box` is None while the target is lost."""

    number: int
    frame: Frame
    box: Box | None
    view: int
    confidence: float


def read_labels(path: PathLike) -> dict[str, Box]:
    """A boxes CSV that names images, or a video's frames by their numbers."""
    entries, labels = read_boxes_csv(Path(path)), dict[str, Box]()
    with naming(path):
        for frame, mark in ((entry.image, mark) for entry in entries for mark in entry.marks):
            if not mark.empty and labels.setdefault(_key(frame), mark.box) != mark.box:
                raise Error(f"frame {some([frame])} has two boxes; the tracker follows one")
        if not labels:
            raise Error("the file holds no boxes")
    return labels


def follow(
    tracker: Tracker, source: PathLike, start: Box | Mapping[str, Box], report: Report = silent
) -> Iterator[Step]:
    """Start from a box in the first frame, or else from the earliest of some labelled frames."""
    if not isinstance(start, Mapping):
        start = {_key(next(read_frames(source)).name): start}
    labelled = _labelled(source, start)
    first, box = next(labelled)
    tracker.init(first.pixels, box, ((frame.pixels, own) for frame, own in labelled))
    frames = dropwhile(lambda pair: pair[1].name != first.name, enumerate(read_frames(source)))
    for number, frame in frames:
        if frame.name != first.name:
            with naming(f"{source}: frame {frame.name}"):
                _, box = tracker.update(frame.pixels)
        report("tracking", number, max(frame.total, number + 1))
        yield Step(number, frame, None if tracker.lost else box, tracker.view, tracker.confidence)


def filming(steps: Iterable[Step], path: PathLike) -> Iterator[Step]:
    """Pass the steps on, and draw each into a video."""
    with ExitStack() as stack:
        add = None
        for step in steps:
            add = add or stack.enter_context(writing_video(path, step.frame.rate))
            add(annotated(step))
            yield step


def write_rows(steps: Iterable[Step], stream: TextIO) -> tuple[int, int]:
    """Write a boxes CSV. Gives the number of frames, and how many of them were lost."""
    rows, count, lost = csv.writer(stream, lineterminator="\n"), 0, 0
    for number, frame, box, view, confidence in steps:
        if not count:
            rows.writerow(("frame", "image", "x", "y", "width", "height", "view", "confidence"))
        seen = (*(f"{value:.1f}" for value in box), view) if box else ("",) * 5
        rows.writerow((number, as_cell(frame.name), *seen, f"{confidence:.3f}"))
        count, lost = count + 1, lost + (box is None)
    return count, lost


def annotated(step: Step) -> Pixels:
    image = Image.fromarray(step.frame.pixels).convert("RGB")
    pen, line = ImageDraw.Draw(image), max(2, image.height // 240)
    colour, words = "red", "lost"
    if step.box:
        left, top, width, height = step.box
        colour = _VIEW_COLOURS[step.view % len(_VIEW_COLOURS)]
        words = f"view {step.view}, confidence {step.confidence:.2f}"
        pen.rectangle((left, top, left + width, top + height), outline=colour, width=line)
    pen.text((line, line), words, colour, font_size=6 * line, stroke_width=1, stroke_fill="black")
    return np.asarray(image)


def _labelled(source: PathLike, labels: Mapping[str, Box]) -> Iterator[tuple[Frame, Box]]:
    left = dict(labels)
    for frame in read_frames(source):
        if box := left.pop(_key(frame.name), None):
            with naming(f"{source}: frame {frame.name}"):
                checked_target(frame.pixels, box)
            yield frame, box
        if not left:
            return
    raise Error(f"{source}: it has no frame named {some(list(left))}")


def _key(name: str) -> str:
    """A frame is known by its file's name alone, or by its number."""
    last = PurePosixPath(name.replace("\\", "/")).name.lower()
    return last.lstrip("0") or "0" if last.isdigit() else last
