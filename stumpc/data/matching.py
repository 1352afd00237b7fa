"""Which detections are right, by the rules of the annotations' format, and their curve."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from stumpc.data.overlap import intersections, overlaps
from stumpc.data.samples import Sample

Array = NDArray[Any]
Judged = tuple[NDArray[np.float64], NDArray[np.bool_]]


def judge(found: Array, scores: Array, sample: Sample, iou: float = 0.5) -> Judged:
    """The scores of the detections that count, and whether each is right.

    They are matched to boxes one to one, by falling score. One does not count if its best match
    is a difficult box (VOC), or if it has no match and either lies within a crowd (COCO) or
    overlaps an ignored box (dlib).
    """
    overlap = overlaps(found, np.empty((0, 4)) if sample.boxes is None else sample.boxes)
    ignored, kinds = sample.ignored, sample.ignored_kinds
    if not len(kinds):
        kinds = np.full(len(ignored), "crowd")
    hardest = overlaps(found, ignored[kinds == "difficult"]).max(1, initial=0)
    difficult = (hardest >= iou) & (hardest > overlap.max(1, initial=0))
    overlap[difficult] = 0
    right = np.zeros(len(found), bool)
    for index in np.argsort(-scores, kind="stable"):
        if overlap[index].max(initial=0) >= iou:
            right[index] = True
            overlap[:, overlap[index].argmax()] = 0
    in_crowd = intersections(found, ignored[kinds == "crowd"]).max(1, initial=0)
    excused = difficult | (in_crowd >= iou * found[:, 2:].prod(1, np.float64))
    excused |= overlaps(found, ignored[kinds == "ignore"]).max(1, initial=0) >= iou
    counted = right | ~excused
    return scores[counted].astype(np.float64), right[counted]


@dataclass(frozen=True)
class Evaluation:
    """One point of the curve for each distinct score, from the highest down.

    For a detector of several classes, the curve pools them, and `classes` has each one's own.
    """

    objects: int
    images: int
    thresholds: Array
    true_positives: Array
    false_positives: Array
    classes: dict[str, "Evaluation"] = field(default_factory=dict)

    @classmethod
    def of(cls, judged: Iterable[Judged], objects: int, images: int) -> Self:
        """From what `judge` says of each image."""
        scores, right = map(np.concatenate, zip(*judged, strict=True))
        falling, place = np.unique(-scores, return_inverse=True)
        true, false = (
            np.bincount(place[kind], minlength=len(falling)).cumsum() for kind in (right, ~right)
        )
        return cls(objects, images, -falling, true, false)

    @property
    def recall(self) -> Array:
        return self.true_positives / self.objects

    @property
    def precision(self) -> Array:
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))

    @property
    def average_precision(self) -> float:
        """The area under the precision envelope, as in Pascal VOC since 2010.

        With several classes, it is the mean of theirs.
        """
        if self.classes:
            return float(np.mean([own.average_precision for own in self.classes.values()]))
        envelope = np.maximum.accumulate(self.precision[::-1])[::-1]
        return float(np.diff(self.recall, prepend=0) @ envelope)

    @property
    def equal_point(self) -> float:
        """The recall where it equals precision: the best of the lesser of the two."""
        return float(np.minimum(self.recall, self.precision).max(initial=0))

    def recall_at(self, false_positives: int) -> float:
        """The best recall with at most this many false positives."""
        return float(self.recall[self.false_positives <= false_positives].max(initial=0))

    def as_dict(self) -> dict[str, Any]:
        """Plain numbers and lists, for JSON."""
        summary = {"average_precision": self.average_precision, "equal_point": self.equal_point}
        curve = {n: np.asarray(value).tolist() for n, value in vars(self).items() if n != "classes"}
        classes = {name: own.as_dict() for name, own in self.classes.items()}
        return summary | curve | ({"classes": classes} if classes else {})

    def __str__(self) -> str:
        points = ", ".join(f"{self.recall_at(count):.1%} at {count}" for count in (10, 50, 100))
        return (
            f"{self.objects} objects in {self.images} images: recall {points} false positives; "
            f"average precision {self.average_precision:.3f}"
        ) + "".join(f"\n  {name}: {own}" for name, own in self.classes.items())
