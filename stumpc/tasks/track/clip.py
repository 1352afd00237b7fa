"""Tracks through a whole video, folder or zip, and records the result as rows and as a video."""

import csv
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from itertools import dropwhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

import numpy as np
from PIL import Image, ImageDraw

from stumpc.data.readers.boxes_csv import read_boxes_csv
from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import Pixels
from stumpc.formats.parsing import some
from stumpc.formats.tables.cells import as_cell
from stumpc.formats.video import Frame, read_frames, writing_video
from stumpc.progress import Report, silent
from stumpc.tasks.track.geometry import Box
from stumpc.tasks.track.tracker import MultiTracker, checked_pose

_COLUMNS = ("frame", "image", "x", "y", "width", "height", "view", "confidence", "target")
_COLOURS = ("lime", "cyan", "yellow", "magenta", "orange", "white")


class State(NamedTuple):
    """`box` is None while the target is lost."""

    box: Box | None
    view: int
    confidence: float


class Step(NamedTuple):
    number: int
    frame: Frame
    targets: list[State]


def read_labels(path: PathLike) -> dict[str, Box]:
    """A boxes CSV that names images, or a video's frames by their numbers."""
    entries, labels = read_boxes_csv(Path(path)), dict[str, Box]()
    with naming(path):
        for frame, mark in ((entry.image, mark) for entry in entries for mark in entry.annotations):
            if not mark.empty and labels.setdefault(_key(frame), mark.box) != mark.box:
                raise Error(f"frame {some([frame])} has two boxes; the tracker follows one")
        if not labels:
            raise Error("the file holds no boxes")
    return labels


def follow(
    trackers: MultiTracker,
    source: PathLike,
    start: Sequence[Box] | Mapping[str, Box],
    report: Report = silent,
) -> Iterator[Step]:
    """Start from boxes in the first frame, or else from the earliest of one target's labels."""
    if isinstance(start, Mapping):
        labelled = _labelled(source, start)
        first, box = next(labelled)
        trackers.add(first.pixels, box, ((frame.pixels, own) for frame, own in labelled))
    else:
        first = next(read_frames(source))
        with naming(f"{source}: frame {first.name}"):
            for box in start:
                trackers.add(first.pixels, box)
    frames = dropwhile(lambda pair: pair[1].name != first.name, enumerate(read_frames(source)))
    for number, frame in frames:
        if frame.name != first.name:
            with naming(f"{source}: frame {frame.name}"):
                trackers.update(frame.pixels)
        report("tracking", number, max(frame.total, number + 1))
        states = [State(None if t.lost else t.box, t.view, t.confidence) for t in trackers.trackers]
        yield Step(number, frame, states)


def filming(steps: Iterable[Step], path: PathLike) -> Iterator[Step]:
    """Pass the steps on, and draw each into a video."""
    with ExitStack() as stack:
        add = None
        for step in steps:
            add = add or stack.enter_context(writing_video(path, step.frame.rate))
            add(annotated(step))
            yield step


def write_rows(steps: Iterable[Step], stream: TextIO) -> tuple[int, int]:
    """Write a boxes CSV. Gives the number of frames, and in how many a target was lost."""
    rows, count, lost = csv.writer(stream, lineterminator="\n"), 0, 0
    for number, frame, targets in steps:
        width = len(_COLUMNS) - (len(targets) == 1)  # one target needs no number
        if not count:
            rows.writerow(_COLUMNS[:width])
        for target, (box, view, confidence) in enumerate(targets):
            seen = (*(f"{value:.1f}" for value in box), view) if box else ("",) * 5
            rows.writerow((number, as_cell(frame.name), *seen, f"{confidence:.3f}", target)[:width])
        count, lost = count + 1, lost + any(each.box is None for each in targets)
    return count, lost


def annotated(step: Step) -> Pixels:
    """One target is coloured by its view, and several by their numbers."""
    image = Image.fromarray(step.frame.pixels).convert("RGB")
    pen, line = ImageDraw.Draw(image), max(2, image.height // 240)
    is_alone = len(step.targets) == 1
    for number, (box, view, confidence) in enumerate(step.targets):
        colour, words = "red", "lost"
        if box:
            left, top, width, height = box
            colour = _COLOURS[(view if is_alone else number) % len(_COLOURS)]
            words = f"view {view}, confidence {confidence:.2f}"
            pen.rectangle((left, top, left + width, top + height), outline=colour, width=line)
        place, words = (line, line * (1 + 7 * number)), words if is_alone else f"{number}: {words}"
        pen.text(place, words, colour, font_size=6 * line, stroke_width=1, stroke_fill="black")
    return np.asarray(image)


def _labelled(source: PathLike, labels: Mapping[str, Box]) -> Iterator[tuple[Frame, Box]]:
    left = dict(labels)
    for frame in read_frames(source):
        if box := left.pop(_key(frame.name), None):
            with naming(f"{source}: frame {frame.name}"):
                checked_pose(frame.pixels, box)
            yield frame, box
        if not left:
            return
    raise Error(f"{source}: it has no frame named {some(list(left))}")


def _key(name: str) -> str:
    """A frame is known by its file's name alone, or by its number."""
    last = PurePosixPath(name.replace("\\", "/")).name.lower()
    return last.lstrip("0") or "0" if last.isdigit() else last
