"""Scores a detector against true boxes: mAP, its curves, and its mistakes as it is shipped."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from stumpc.compiler.pipeline import as_detector
from stumpc.data.arrays import EachImage
from stumpc.data.fingerprints import count_trained_on
from stumpc.data.matching import Predictions, Truth
from stumpc.data.metrics import Evaluation as Evaluation
from stumpc.data.metrics import confusion_matrix, measure
from stumpc.data.mistakes import SHEET, find_mistakes, save_sheet
from stumpc.data.samples import Sample, chosen_class, class_named, classes_of
from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path
from stumpc.formats.images import rgb
from stumpc.formats.outputs import claim
from stumpc.formats.parsing import some
from stumpc.progress import Report, silent
from stumpc.runtime.detector import Detector
from stumpc.tasks.held_out import GivenBoxes, Images, Unlisted, held_out_samples

_log = logging.getLogger("stumpc")
Ranking = Literal["scores", "neighbors"]


def evaluate(
    detector: Any,
    images: Images,
    boxes: GivenBoxes = None,
    *,
    labels: EachImage | None = None,
    iou: float = 0.5,
    rank_by: Ranking = "scores",
    label: str | None = None,
    split: str | None = None,
    unlisted: Unlisted | None = None,
    confidence: float | None = None,
    min_neighbors: int = 1,
    mistakes: PathLike | None = None,
    report: Report = silent,
    **scan: Any,
) -> Evaluation:
    """Detect in each image, and match detections to boxes one to one, by falling score.

    Parameters
    ----------
    images : a folder or a list of images. Without `boxes`, an annotated data set.
    boxes : annotations, or an (N, 4) array of x, y, width and height for each image.
    labels : with arrays of boxes, the class of each box in each image.
    iou : the overlap that counts as a match.
    label : the class to score. A detector of several classes is scored on each by default.
    split : by default the data set's held-out split, if it has splits.
    unlisted : whether images that the annotations do not name are "empty", or to "skip". They are
        empty by default, unless they are most of the images: then this must be given.
    confidence : from 0 to 1, in place of the model's threshold, for the shipped precision and
        recall, the confusion matrix and the mistakes. The curves and mAP do not depend on it.
    mistakes : a PNG or JPEG file to draw the worst mistakes of every class in.
    scan : goes to `Detector.detect`.
    """
    if not 0 < iou <= 1:
        raise Error(f"iou must be above 0 and at most 1, not {iou}")
    if rank_by not in ("scores", "neighbors"):
        raise Error(f"rank_by must be scores or neighbors, not {rank_by!r}")
    detector = detector if hasattr(detector, "detect") else as_detector(detector)
    samples = held_out_samples(images, boxes, split, unlisted, labels)
    sources = [sample.source for sample in samples]
    if mistakes:
        claim_sheet(mistakes, inputs=[sources, boxes])
    scored = _Classes.of(classes_of(samples), list(getattr(detector, "names", ())), label)
    truths = [scored.truth(sample) for sample in samples]
    if not any(truth.counted.any() for truth in truths):
        raise Error("none of the images has a box to find")

    found, shipped = [], []
    in_colour = getattr(getattr(detector, "input", None), "colour", False)
    for done, sample in enumerate(samples):
        report("detecting", done, len(samples))
        image = rgb(sample.source) if in_colour else sample.pixels()
        everything, usual = _detections(detector, image, min_neighbors, confidence, scan)
        found.append(scored.predictions(everything, rank_by))
        shipped.append(scored.predictions(usual, rank_by))

    result = measure(found, truths, scored.names, iou)
    result = result.with_confusion(confusion_matrix(shipped, truths, len(scored.names), iou))
    if mistakes:
        save_sheet(find_mistakes(sources, shipped, truths, scored.names, iou), as_path(mistakes))
    return replace(
        result, trained_on=count_trained_on(samples, getattr(detector, "trained_on", ""))
    )


def _detections(
    detector: Any, image: Any, least: int, confidence: float | None, options: dict[str, Any]
) -> tuple[Any, Any]:
    """At the threshold `least`, and as shipped. One scan serves both where it can."""
    if type(detector) is Detector and "max_angle" not in options and confidence is None:
        scan = detector.scan(image, **options)
        return scan.detections(least), scan.detections(detector.threshold(None, None))
    as_shipped = options if confidence is None else options | {"confidence": confidence}
    everything = detector.detect(image, min_neighbors=least, **options)
    return everything, detector.detect(image, **as_shipped)


def claim_sheet(path: PathLike, inputs: object) -> None:
    if as_path(path).suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise Error(f"{path}: the name of a sheet of mistakes must end in .png or .jpg")
    claim((path, SHEET), inputs=inputs)


@dataclass(frozen=True)
class _Classes:
    """The classes to score, and the place among them of each of the detector's names that counts.

    Without such `ids`, every detection is of the one class.
    """

    names: list[str]
    ids: dict[str, int] | None = None

    @classmethod
    def of(cls, classes: list[str], known: list[str], label: str | None) -> Self:
        """`classes` are the data set's, and `known` the detector's."""
        if not any(classes):
            return cls([""], None if label is None else {chosen_class(known, label): 0})
        label = None if label is None else chosen_class(classes, label)
        meanings = {name: _meaning(name, known, classes) for name in known}
        shared = [meaning for meaning in meanings.values() if meaning in classes]
        if len(known) < 2 and not shared:  # it may be named after its file
            only = chosen_class(classes, label)
            if known:
                _log.warning("what the detector calls %r is scored as %r", known[0], only)
            return cls([only])
        if not shared or (label is not None and label not in shared):
            wanted = some([label] if label else classes)
            raise Error(f"the detector finds {some(known)}, but the boxes are of {wanted}")
        if label is not None or len(known) == 1:
            names = shared if label is None else [label]
        else:
            names = list(dict.fromkeys([*classes, *meanings.values()]))
        return cls(names, {name: names.index(m) for name, m in meanings.items() if m in names})

    def truth(self, sample: Sample) -> Truth:
        return Truth.of(sample.only(*self.names) if len(self.names) == 1 else sample, self.names)

    def predictions(self, found: Any, rank_by: Ranking) -> Predictions:
        ids = np.zeros(len(found.boxes), int)
        if self.ids is not None:
            ids[:] = [self.ids.get(str(name), -1) for name in found.labels]
        return Predictions(found.boxes, ids, getattr(found, rank_by)).where(ids >= 0)


def _meaning(name: str, known: Sequence[str], classes: Sequence[str]) -> str:
    """The data set's spelling of a detector's class, unless that is another of the detector's."""
    spelling = class_named(name, classes)
    return name if spelling is None or class_named(spelling, known) != name else spelling
