"""Scores a detector against true boxes: recall against false positives, and average precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from stumpc.compiler.pipeline import as_detector
from stumpc.data.matching import judge
from stumpc.data.metrics import Evaluation as Evaluation
from stumpc.data.samples import Sample, chosen_class, classes_of
from stumpc.errors import Error
from stumpc.formats.images import rgb
from stumpc.formats.parsing import some
from stumpc.formats.tables.headings import loosely
from stumpc.progress import Report, silent
from stumpc.tasks.held_out import GivenBoxes, Images, Unlisted, held_out_samples

Ranking = Literal["scores", "neighbors"]


def evaluate(
    detector: Any,
    images: Images,
    boxes: GivenBoxes = None,
    *,
    iou: float = 0.5,
    rank_by: Ranking = "scores",
    label: str | None = None,
    split: str | None = None,
    unlisted: Unlisted | None = None,
    min_neighbors: int = 1,
    report: Report = silent,
    **scan: Any,
) -> Evaluation:
    """Detect in each image, and match detections to boxes one to one, by falling score.

    Parameters
    ----------
    images : a folder or a list of images. Without `boxes`, an annotated data set.
    boxes : annotations, or an (N, 4) array of x, y, width and height for each image.
    iou : the overlap that counts as a match.
    label : the class to score. A detector of several classes is scored on each by default.
    split : by default the data set's held-out split, if it has splits.
    unlisted : whether images that the annotations do not name are "empty", or to "skip". They are
        empty by default, unless they are most of the images: then this must be given.
    scan : goes to `Detector.detect`.
    """
    if not 0 < iou <= 1:
        raise Error(f"iou must be above 0 and at most 1, not {iou}")
    if rank_by not in ("scores", "neighbors"):
        raise Error(f"rank_by must be scores or neighbors, not {rank_by!r}")
    detector = detector if hasattr(detector, "detect") else as_detector(detector)
    samples = held_out_samples(images, boxes, split, unlisted)
    if not _objects(samples):
        raise Error("none of the images has a box to find")
    truths, known = classes_of(samples), list(getattr(detector, "class_names", ()))
    if truths and label is not None:
        label = chosen_class(truths, label)
    found, in_colour = [], getattr(getattr(detector, "input", None), "colour", False)
    for done, sample in enumerate(samples):
        report("detecting", done, len(samples))
        image = rgb(sample.source) if in_colour else sample.pixels()
        found.append(detector.detect(image, min_neighbors=min_neighbors, **scan))
        if not hasattr(found[-1], "labels"):
            chosen_class(truths, label)  # fails now, and not after every image

    def judged(truth: str | None, name: str | None) -> tuple[list[Any], int]:
        """Detections of this name against boxes of this class. None stands for all."""
        own = samples if truth is None else [sample.only(truth) for sample in samples]
        verdicts = []
        for each, sample in zip(found, own, strict=True):
            kept = slice(None) if name is None else np.asarray(each.labels, str) == name
            verdicts.append(judge(each.boxes[kept], getattr(each, rank_by)[kept], sample, iou))
        return verdicts, _objects(own)

    names = known or sorted({str(n) for each in found for n in getattr(each, "labels", ())})
    parts = {pair[0]: judged(*pair) for pair in _pairs(truths, names, label, bool(known))}
    verdicts = [verdict for own, _ in parts.values() for verdict in own]
    whole = Evaluation.of(verdicts, sum(count for _, count in parts.values()), len(samples))
    if len(parts) == 1:
        return whole
    classes = {str(n): Evaluation.of(*part, len(samples)) for n, part in parts.items() if part[1]}
    return replace(whole, classes=classes)


def _pairs(
    truths: list[str], names: list[str], label: str | None, complete: bool
) -> Sequence[tuple[str | None, str | None]]:
    """Each class to score, and the detector's name for it. If `complete`, it has no other names."""
    spelt = {loosely(truth): truth for truth in truths}
    if len(names) < 2:
        own = spelt.get(loosely(names[0])) if names and complete else None
        return [(chosen_class(truths, own if label is None else label) if truths else None, None)]
    if not any(truths):
        named = None if label is None or truths else chosen_class(names, label)
        return [(None, named)]
    pairs = {spelt.get(loosely(name), name): name for name in names}
    if pairs.keys().isdisjoint(truths) or (complete and label and label not in pairs):
        wanted = some([label] if label else truths)
        raise Error(f"the detector finds {some(names)}, but the boxes are of {wanted}")
    if label is not None:
        return [(label, pairs.get(label, label))]
    never_found = {} if complete else {truth: truth for truth in truths}
    return sorted((never_found | pairs).items())


def _objects(samples: Sequence[Sample]) -> int:
    return sum(len(sample.boxes) for sample in samples if sample.boxes is not None)
