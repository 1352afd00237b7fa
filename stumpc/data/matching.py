"""Which detections are right: one matcher, on plain arrays. Boxes are x, y, width and height."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from stumpc.data.overlap import intersections, overlaps
from stumpc.data.samples import Sample

Array = NDArray[Any]

FALSE, EXCUSED = -1, -2  # what `match` gives for a detection without an object
EVERY_CLASS = -1  # of an ignored box


class Predictions(NamedTuple):
    """The detections in one image."""

    boxes: Array
    class_ids: Array
    scores: Array

    def where(self, kept: Array) -> Self:
        return type(self)(*(column[kept] for column in self))


class Truth(NamedTuple):
    """The true boxes of one image. `ignored` holds flags, or the kinds of `Annotation.ignored`."""

    boxes: Array
    class_ids: Array
    ignored: Array

    @classmethod
    def of(cls, sample: Sample, names: Sequence[str]) -> Self:
        """Classes that are not among the names are left out. A box without one has the first."""
        boxes = np.empty((0, 4)) if sample.boxes is None else sample.boxes
        labels = sample.labels.tolist() or [""] * len(boxes)
        ignored_labels = sample.ignored_labels.tolist() or [""] * len(sample.ignored)
        kinds = sample.ignored_kinds.tolist() or ["crowd"] * len(sample.ignored)
        numbers = {"": 0} | {name: number for number, name in enumerate(names)}
        ids = [numbers.get(label, len(names)) for label in labels]
        numbers[""] = EVERY_CLASS
        ids += [numbers.get(label, len(names)) for label in ignored_labels]
        truth = cls(
            np.concatenate([boxes, sample.ignored]),
            np.array(ids, int),
            np.array([""] * len(boxes) + kinds, str),
        )
        return truth.where(truth.class_ids < len(names))

    @property
    def counted(self) -> NDArray[np.bool_]:
        """Which boxes are objects to find."""
        return ~self.ignored.astype(bool)

    def where(self, kept: Array) -> Self:
        return type(self)(*(column[kept] for column in self))


def match(
    found: Predictions, truth: Truth, ious: Sequence[float] = (0.5,), by_class: bool = True
) -> NDArray[np.int_]:
    """For each IoU and each detection, the index of its true box, or `FALSE`, or `EXCUSED`.

    By falling score, each detection takes the free box that it overlaps most, as in COCO. One is
    excused if its best match is a difficult box (VOC), or if it has no match and either lies
    within a crowd (COCO) or overlaps an ignored box (dlib).
    """
    least, counted = np.array(ious)[:, None], truth.counted
    overlap = overlaps(found.boxes, truth.boxes)
    if (crowds := truth.ignored == "crowd").any():
        areas = found.boxes[:, 2:].prod(1, np.float64)
        overlap[:, crowds] = intersections(found.boxes, truth.boxes[crowds]) / areas[:, None]
    if by_class:
        overlap *= (found.class_ids[:, None] == truth.class_ids) | (truth.class_ids == EVERY_CLASS)
    matches = np.where(overlap[:, ~counted].max(1, initial=0) >= least, EXCUSED, FALSE)
    hardest = overlap[:, truth.ignored == "difficult"].max(1, initial=0)
    overlap *= counted
    open_to = (hardest < least) | (hardest <= overlap.max(1, initial=0))

    rows, columns = np.nonzero(overlap >= least.min())
    order = np.lexsort((-overlap[rows, columns], rows, -found.scores[rows].astype(np.float64)))
    rows, columns = rows[order], columns[order]
    eligible = (overlap[rows, columns] >= least) & open_to[:, rows]
    levels, pairs = np.nonzero(_taken_first(rows, columns, eligible))
    matches[levels, rows[pairs]] = columns[pairs]
    return matches


def _taken_first(rows: Array, columns: Array, eligible: Array) -> Array:
    """Which of these pairs find both their ends free. Each IoU is a bit, so one pass serves all."""
    bits = 1 << np.arange(len(eligible))
    busy_rows = dict.fromkeys(rows.tolist(), 0)
    busy_columns = dict.fromkeys(columns.tolist(), 0)
    taken = (bits @ eligible).tolist()
    for pair, (row, column) in enumerate(zip(rows.tolist(), columns.tolist(), strict=True)):
        taken[pair] &= ~(busy_rows[row] | busy_columns[column])
        busy_rows[row] |= taken[pair]
        busy_columns[column] |= taken[pair]
    return np.asarray(np.array(taken, int) & bits[:, None])


Judged = tuple[NDArray[np.float64], NDArray[np.bool_]]


def judge(boxes: Array, scores: Array, sample: Sample, iou: float = 0.5) -> Judged:
    """Whatever their classes: the scores of the detections that count, and which are right."""
    truth = Truth.of(sample, ["", *sample.labels.tolist(), *sample.ignored_labels.tolist()])
    found = Predictions(boxes, np.zeros(len(boxes), int), scores)
    matches = match(found, truth, [iou], by_class=False)[0]
    return scores[matches != EXCUSED].astype(np.float64), matches[matches != EXCUSED] >= 0
