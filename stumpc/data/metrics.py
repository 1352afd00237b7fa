"""Curves of recall and precision, mAP as COCO defines it, and the confusion matrix."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from stumpc.data.matching import EXCUSED, FALSE, Array, Judged, Predictions, Truth, match

COCO_IOUS = tuple(np.linspace(0.5, 0.95, 10).tolist())
_COCO_RECALLS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Evaluation:
    """One point of the curve for each distinct score, from the highest down.

    With several classes, the curve pools them, `classes` has each one's own, and the mAPs are
    means over those. The `unjudged` classes have no true box, and so no part in the means.
    The `shipped` figures and the `confusion` matrix are of the detector's own threshold.
    `trained_on` counts the images that the model is known to have learnt from.
    """

    objects: int
    images: int
    thresholds: Array
    true_positives: Array
    false_positives: Array
    classes: dict[str, "Evaluation"] = field(default_factory=dict)
    map50: float = math.nan
    map50_95: float = math.nan
    unjudged: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # of the matrix's rows and columns
    confusion: Array = field(default_factory=lambda: np.zeros((0, 0), int))
    shipped_precision: float = math.nan
    shipped_recall: float = math.nan
    trained_on: int = 0

    @classmethod
    def of(cls, judged: Iterable[Judged], objects: int, images: int) -> Self:
        """The curve alone, from scores and whether each is right."""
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
        return float(np.diff(self.recall, prepend=0) @ _envelope(self.precision))

    @property
    def equal_point(self) -> float:
        """The recall where it equals precision: the best of the lesser of the two."""
        return float(np.minimum(self.recall, self.precision).max(initial=0))

    def recall_at(self, false_positives: int) -> float:
        """The best recall with at most this many false positives."""
        return float(self.recall[self.false_positives <= false_positives].max(initial=0))

    def at(self, threshold: float) -> tuple[float, float]:
        """The precision and recall of the detections that score at least this."""
        last = np.sum(self.thresholds >= threshold) - 1
        return (float(self.precision[last]), float(self.recall[last])) if last >= 0 else (0.0, 0.0)

    def with_confusion(self, matrix: Array) -> Self:
        """With the `confusion_matrix` at the shipped threshold, and the figures that it gives."""
        right, found, true = matrix.diagonal()[:-1], matrix.sum(0)[:-1], matrix.sum(1)[:-1]
        classes = {
            name: replace(
                self.classes[name],
                shipped_precision=float(right[index] / max(found[index], 1)),
                shipped_recall=float(right[index] / true[index]),
            )
            for index, name in enumerate(self.names)
            if name in self.classes
        }
        return replace(
            self,
            classes=classes,
            confusion=matrix,
            shipped_precision=float(right.sum() / max(found.sum(), 1)),
            shipped_recall=float(right.sum() / true.sum()),
        )

    @property
    def caveats(self) -> list[str]:
        """What a reader of the figures must know."""
        caveats = []
        if self.trained_on:
            caveats.append(
                f"not held out: the model was trained on {self.trained_on:,} of these "
                f"{self.images:,} images, and will do worse on new ones"
            )
        if self.unjudged:
            caveats.append(f"not judged, for want of true boxes: {', '.join(self.unjudged)}")
        return caveats

    def as_dict(self) -> dict[str, Any]:
        """Plain numbers and lists, for JSON."""
        summary = {"average_precision": self.average_precision, "equal_point": self.equal_point}
        curve = {n: np.asarray(value).tolist() for n, value in vars(self).items() if n != "classes"}
        classes = {name: own.as_dict() for name, own in self.classes.items()}
        return summary | curve | ({"classes": classes} if classes else {})

    def __str__(self) -> str:
        points = ", ".join(f"{self.recall_at(count):.1%} at {count}" for count in (10, 50, 100))
        whole = (
            f"{self.objects} objects in {self.images} images: recall {points} false positives; "
            f"average precision {self.average_precision:.3f}"
        )
        if not math.isnan(self.shipped_recall):
            whole += (
                f"; mAP50 {self.map50:.3f}, mAP50-95 {self.map50_95:.3f}; as shipped, precision "
                f"{self.shipped_precision:.1%} and recall {self.shipped_recall:.1%}"
            )
        classes = (f"{name}: {own}" for name, own in self.classes.items())
        return "\n  ".join([whole, *classes, *self.caveats])


def measure(
    found: Sequence[Predictions], truths: Sequence[Truth], names: Sequence[str], iou: float = 0.5
) -> Evaluation:
    """Score images, of which one at least has an object. Class ids are places in `names`.

    The curves are those at `iou`. With a single name, `classes` stays empty.
    """
    ious = (iou, *COCO_IOUS)
    matches = np.hstack([match(*pair, ious) for pair in zip(found, truths, strict=True)])
    scores = np.concatenate([each.scores for each in found]).astype(np.float64)
    ids = np.concatenate([each.class_ids for each in found])
    true_ids = np.concatenate([truth.class_ids[truth.counted] for truth in truths])
    counts = np.bincount(true_ids.astype(int), minlength=len(names)).tolist()

    def curve(own: Array, objects: int) -> Evaluation:
        own = own & (matches[0] != EXCUSED)
        return Evaluation.of([(scores[own], matches[0, own] >= 0)], objects, len(found))

    classes = {}
    for number, name in enumerate(names):
        if objects := counts[number]:
            own = ids == number
            aps = _coco_average_precisions(scores[own], matches[1:, own], objects)
            classes[name] = replace(curve(own, objects), map50=aps[0], map50_95=sum(aps) / len(aps))
    return replace(
        curve(np.ones(len(ids), bool), sum(counts)),
        classes=classes if len(names) > 1 else {},
        map50=float(np.mean([own.map50 for own in classes.values()])),
        map50_95=float(np.mean([own.map50_95 for own in classes.values()])),
        names=tuple(names),
        unjudged=tuple(name for name in names if name not in classes),
    )


def confusion_matrix(
    found: Sequence[Predictions], truths: Sequence[Truth], classes: int, iou: float = 0.5
) -> Array:
    """Counts, with a row for each true class and a column for each class found.

    The last row holds the false boxes, and the last column the missed objects. Every detection
    counts, so give only those that pass the threshold.
    """
    matrix = np.zeros((classes + 1, classes + 1), int)
    for each, truth in zip(found, truths, strict=True):
        matches = match_across_classes(each, truth, iou)
        rows = np.append(truth.class_ids, classes)[matches[matches != EXCUSED]]  # FALSE is the last
        np.add.at(matrix, (rows, each.class_ids[matches != EXCUSED]), 1)
        np.add.at(matrix[:, classes], truth.class_ids[missed(truth, matches)], 1)
    return matrix


def match_across_classes(found: Predictions, truth: Truth, iou: float = 0.5) -> Array:
    """As `match`, and then the false detections take the boxes of other classes that are left."""
    matches: Array = match(found, truth, [iou])[0]
    false, left = np.flatnonzero(matches == FALSE), missed(truth, matches)
    others = match(found.where(false), truth.where(left), [iou], by_class=False)[0]
    matches[false[others >= 0]] = left[others[others >= 0]]
    return matches


def missed(truth: Truth, matches: Array) -> Array:
    """The indexes of the objects that no detection took."""
    return np.setdiff1d(np.flatnonzero(truth.counted), matches)


def _coco_average_precisions(scores: Array, matches: Array, objects: int) -> list[float]:
    """For each IoU, the mean of the precision envelope at 101 recalls.

    Tied scores stand or fall together, so that the order of the images changes nothing.
    """
    order = np.argsort(-scores, kind="stable")
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    true = (matches[:, order] >= 0).cumsum(1)[:, ends]
    counted = (matches[:, order] != EXCUSED).cumsum(1)[:, ends]
    return [
        float(np.append(_envelope(precision), 0)[np.searchsorted(recall, _COCO_RECALLS)].mean())
        for precision, recall in zip(true / counted.clip(1), true / objects, strict=True)
    ]


def _envelope(precision: Array) -> Array:
    return np.maximum.accumulate(precision[::-1])[::-1]
