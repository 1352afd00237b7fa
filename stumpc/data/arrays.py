"""A data set that a program holds: images, and an array of boxes for each."""

import os
from collections.abc import Iterable, Sequence, Sized
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from stumpc.data.annotations import Annotation, checked_box, in_natural_order
from stumpc.data.samples import Boxes, Sample
from stumpc.errors import Error
from stumpc.formats.images import find_images

EachImage = Sequence[ArrayLike] | np.ndarray[Any, Any]


def samples_from_arrays(
    images: Any, boxes: EachImage, labels: EachImage | None = None
) -> list[Sample]:
    """Each image has rows of x, y, width and height, and perhaps a name or number for each row."""
    if isinstance(images, str | os.PathLike):
        images = find_images(images)
    if not isinstance(images, Iterable):
        raise Error(f"expected a folder or a list of images, not {type(images).__name__}")
    sources = list(images)
    for kind, given in ("boxes", boxes), ("labels", boxes if labels is None else labels):
        if isinstance(given, str) or not isinstance(given, Sized):
            raise Error(f"{kind} must be a list with an array for each image")
        if len(given) != len(sources):
            raise Error(f"there are {len(sources)} images, but {kind} for {len(given)}")
    rows = list(map(_rows, boxes))
    annotated = [
        _annotations(own, None if labels is None else labels[index], f"image {index}")
        for index, own in enumerate(rows)
    ]
    if any(annotated) and all((own <= 1).all() for own in rows):
        raise Error("the boxes are shares of their images; give x, y, width and height in pixels")
    found = {annotation.label for own in annotated for annotation in own}
    names = tuple(sorted(found, key=in_natural_order))
    return [Sample.annotated(*pair, names=names) for pair in zip(sources, annotated, strict=True)]


def _rows(given: ArrayLike) -> Boxes:
    with suppress(TypeError, ValueError):
        boxes = np.asarray(given, np.float64)
        if not boxes.size or (boxes.ndim <= 2 and boxes.shape[-1:] == (4,)):
            return boxes.reshape(-1, 4)
    raise Error("the boxes of an image must be rows of x, y, width and height")


def _annotations(boxes: Boxes, labels: ArrayLike | None, where: str) -> list[Annotation]:
    names = [""] * len(boxes) if labels is None else np.ravel(labels).tolist()
    if len(names) != len(boxes):
        raise Error(f"{where} has {len(boxes)} boxes, but {len(names)} labels")
    if (boxes[:, 2:] < 0).any():
        raise Error(f"{where}: a box has a negative width or height")
    annotations = (
        Annotation(checked_box(box, where), f"{name:g}" if isinstance(name, float) else str(name))
        for box, name in zip(boxes, names, strict=True)
    )
    return [annotation for annotation in annotations if not annotation.empty]
