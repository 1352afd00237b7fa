"""Tracks through a whole video, folder or zip, and records the result as rows and as a video."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import partial
from itertools import dropwhile
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

from stumpc.data.readers.boxes_csv import read_boxes_csv
from stumpc.errors import Error
from stumpc.formats.canvas import Canvas
from stumpc.formats.files import PathLike, naming
from stumpc.formats.parsing import some
from stumpc.formats.tables.cells import as_cell
from stumpc.formats.video import Frame, read_frames, writing_video
from stumpc.progress import Report, silent
from stumpc.tasks.drawing import Layer, class_colour
from stumpc.tasks.track.geometry import Box
from stumpc.tasks.track.tracker import MultiTracker, checked_pose

_COLUMNS = ("frame", "image", "x", "y", "width", "height", "view", "confidence", "target")
_LOST_COLOUR = 255, 0, 0


class State(NamedTuple):
    """`box` is None while the target is lost."""

    box: Box | None
    view: int
    confidence: float


class Step(NamedTuple):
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
    complain: Callable[[str], None] | None = None,
) -> Iterator[Step]:
    """Start from boxes in the first frame, or else from the earliest of one target's labels.

    `complain` is told of frames that cannot be read, which otherwise are an error.
    """
    if isinstance(start, Mapping):
        labelled = _labelled(source, start)
        first, box = next(labelled)
        trackers.add(first.pixels, box, ((frame.pixels, own) for frame, own in labelled))
    else:
        first = next(read_frames(source))
        if first.number:
            raise Error(f"{source}: its first frame, which the box is in, cannot be read")
        with naming(f"{source}: frame {first.name}"):
            for box in start:
                trackers.add(first.pixels, box)
    for frame in dropwhile(
        lambda frame: frame.number < first.number, read_frames(source, complain)
    ):
        if frame.number > first.number:
            with naming(f"{source}: frame {frame.name}"):
                trackers.update(frame.pixels)
        report("tracking", frame.number, max(frame.total, frame.number + 1))
        states = [State(None if t.lost else t.box, t.view, t.confidence) for t in trackers.trackers]
        yield Step(frame, states)


def filming(steps: Iterable[Step], path: PathLike, sound: Path | None = None) -> Iterator[Step]:
    """Pass the steps on, and draw each into a video."""
    with ExitStack() as stack:
        add = None
        for step in steps:
            add = add or stack.enter_context(writing_video(path, sound=sound))
            add(step.frame, partial(_draw, step.targets))
            yield step


def write_rows(steps: Iterable[Step], stream: TextIO) -> tuple[int, int]:
    """Write a boxes CSV. Gives the number of frames, and in how many a target was lost."""
    rows, count, lost = csv.writer(stream, lineterminator="\n"), 0, 0
    for frame, targets in steps:
        width = len(_COLUMNS) - (len(targets) == 1)  # one target needs no number
        if not count:
            rows.writerow(_COLUMNS[:width])
        for target, (box, view, confidence) in enumerate(targets):
            seen = (*(f"{value:.1f}" for value in box), view) if box else ("",) * 5
            row = frame.number, as_cell(frame.name), *seen, f"{confidence:.3f}", target
            rows.writerow(row[:width])
        count, lost = count + 1, lost + any(each.box is None for each in targets)
    return count, lost


def _draw(targets: list[State], canvas: Canvas) -> None:
    """One target is coloured by its view, and several by their numbers."""
    layer, is_alone = Layer(canvas.size), len(targets) == 1
    for number, (box, view, confidence) in enumerate(targets):
        name = "" if is_alone else f"{number}: "
        if box:
            colour = class_colour(view if is_alone else number)
            layer.boxes([box], [colour], [f"{name}view {view}, {confidence:.2f}"])
        else:
            layer.caption(f"{name}lost", 0, 9 * layer.line * (number + 1), _LOST_COLOUR)
    canvas.paint(layer.image)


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
