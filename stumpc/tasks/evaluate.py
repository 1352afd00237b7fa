"""Scores a detector against true boxes: recall against false positives, and average precision."""

import os
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stumpc.compiler.pipeline import as_detector
from stumpc.errors import Error
from stumpc.formats.files import PathLike
from stumpc.formats.images import ImageLike, find_images
from stumpc.formats.training.overlap import intersections, overlaps
from stumpc.formats.training.sources import Picture, read_annotations
from stumpc.progress import Report, silent

Array = NDArray[Any]
Ranking = Literal["scores", "neighbors"]


@dataclass(frozen=True)
class Evaluation:
    """One point of the curve for each distinct score, from the highest down."""

    objects: int
    images: int
    thresholds: Array
    true_positives: Array
    false_positives: Array

    @property
    def recall(self) -> Array:
        return self.true_positives / self.objects

    @property
    def precision(self) -> Array:
        return np.asarray(self.true_positives / (self.true_positives + self.false_positives))

    @property
    def average_precision(self) -> float:
        """The area under the precision envelope, as in Pascal VOC since 2010."""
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
        return summary | {name: np.asarray(value).tolist() for name, value in vars(self).items()}

    def __str__(self) -> str:
        points = ", ".join(f"{self.recall_at(count):.1%} at {count}" for count in (10, 50, 100))
        return (
            f"{self.objects} objects in {self.images} images: recall {points} false positives; "
            f"average precision {self.average_precision:.3f}"
        )


def evaluate(
    detector: Any,
    images: PathLike | Iterable[ImageLike],
    boxes: PathLike | Sequence[ArrayLike],
    *,
    iou: float = 0.5,
    rank_by: Ranking = "scores",
    label: str | None = None,
    min_neighbors: int = 1,
    report: Report = silent,
    **scan: Any,
) -> Evaluation:
    """Detect in each image, and match detections to boxes one to one, by falling score.

    `boxes` is an annotation file, or an (N, 4) array of x, y, width and height for each image.
    An image that the file does not name has no objects. A second detection of an object is
    false; one on an ignored box counts as neither. `scan` goes to `Detector.detect`.
    """
    if not 0 < iou <= 1:
        raise Error(f"iou must be above 0 and at most 1, not {iou}")
    if rank_by not in ("scores", "neighbors"):
        raise Error(f"rank_by must be scores or neighbors, not {rank_by!r}")
    detector = detector if hasattr(detector, "detect") else as_detector(detector)
    pictures = _pictures(images, boxes, label)
    truths = [np.empty((0, 4)) if picture.boxes is None else picture.boxes for picture in pictures]
    if not (objects := sum(map(len, truths))):
        raise Error("none of the images has a box to find")
    judged = []
    for done, (picture, truth) in enumerate(zip(pictures, truths, strict=True)):
        report("detecting", done, len(pictures))
        found = detector.detect(picture.pixels(), min_neighbors=min_neighbors, **scan)
        judged.append(_judge(found.boxes, getattr(found, rank_by), truth, picture.ignored, iou))
    scores, right = map(np.concatenate, zip(*judged, strict=True))
    falling, place = np.unique(-scores, return_inverse=True)
    true, false = (
        np.bincount(place[kind], minlength=len(falling)).cumsum() for kind in (right, ~right)
    )
    return Evaluation(objects, len(pictures), -falling, true, false)


def _judge(
    found: Array, scores: Array, truth: Array, ignored: Array, iou: float
) -> tuple[Array, Array]:
    """The scores of the detections that count, and whether each is right."""
    overlap = overlaps(found, truth)
    right = np.zeros(len(found), bool)
    for index in np.argsort(-scores, kind="stable"):
        if overlap[index].max(initial=0) >= iou:
            right[index] = True
            overlap[:, overlap[index].argmax()] = 0
    excused = (intersections(found, ignored) >= iou * found[:, 2:].prod(1)[:, None]).any(1)
    return scores[right | ~excused].astype(np.float64), right[right | ~excused]


def _pictures(
    images: PathLike | Iterable[ImageLike], boxes: PathLike | Sequence[ArrayLike], label: str | None
) -> list[Picture]:
    if not isinstance(images, str | os.PathLike | Iterable):
        raise Error(f"evaluation needs a folder or a list of images, not {type(images).__name__}")
    folder = images if isinstance(images, str | os.PathLike) else None
    sources: list[Any] = (
        find_images(images) if isinstance(images, str | os.PathLike) else list(images)
    )
    if isinstance(boxes, str | os.PathLike):
        if not all(isinstance(source, str | os.PathLike) for source in sources):
            raise Error(
                "an annotation file needs the images as paths; for arrays, give the boxes too"
            )
        home = folder or (Path(sources[0]).parent if sources else None)
        named = {Path(str(p.source)).resolve(): p for p in read_annotations(boxes, label, home)}
        return [named.get(Path(source).resolve(), Picture(source)) for source in sources]
    if not isinstance(boxes, Sized):
        raise Error("evaluation needs boxes: an annotation file, or an array for each image")
    if len(boxes) != len(sources):
        raise Error(f"there are {len(sources)} images, but boxes for {len(boxes)}")
    return [Picture(source, _as_boxes(own)) for source, own in zip(sources, boxes, strict=True)]


def _as_boxes(given: ArrayLike) -> Array:
    with suppress(TypeError, ValueError):
        boxes = np.asarray(given, np.float64)
        if not boxes.size or (boxes.ndim <= 2 and boxes.shape[-1:] == (4,)):
            return boxes.reshape(-1, 4)
    raise Error("the boxes of an image must be rows of x, y, width and height")
