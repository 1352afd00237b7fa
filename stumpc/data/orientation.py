"""Puts boxes on the upright image, whether they were drawn before or after its EXIF rotation."""

import logging
from collections.abc import Sequence
from pathlib import Path

from stumpc.data.annotations import Annotation, Box, Record, Size
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import some

_log = logging.getLogger("stumpc")


def upright_annotations(
    records: Sequence[Record], images: Sequence[Path]
) -> list[list[Annotation]]:
    """Each record's annotations, in pixels of its upright image.

    A stated size cannot tell a half turn, nor any turn of a square. Such images follow the other
    turned images of the set, or else the habit of the format's tools.
    """
    headers = [_header(record, image) for record, image in zip(records, images, strict=True)]
    verdicts = [
        _drawn_unturned(record, image, *header)
        for record, image, header in zip(records, images, headers, strict=True)
    ]
    evidence, result, unsure = set(verdicts) - {None}, [], []
    for record, image, (size, turn), verdict in zip(
        records, images, headers, verdicts, strict=True
    ):
        annotations = record.annotations
        if record.fractions:
            drawn_on = size if verdict else _upright(size, turn)
            annotations = [a._replace(box=_scaled(a.box, drawn_on)) for a in annotations]
            if verdict:
                annotations = [_turned_annotation(a, size, turn) for a in annotations]
        elif turn > 1 and annotations:
            if verdict is None and len(evidence) > 1:
                raise Error(
                    f"cannot tell whether the boxes of {image} were drawn before or after its "
                    "EXIF rotation, since the other images have both kinds"
                )
            if verdict is None and not evidence:
                unsure.append(image.name)
            if next(iter(evidence), record.unturned) if verdict is None else verdict:
                annotations = [_turned_annotation(a, size, turn) for a in annotations]
        result.append(annotations)
    if unsure:
        when = "before" if records[0].unturned else "after"
        _log.warning("boxes are taken as drawn %s the EXIF rotation of %s", when, some(unsure))
    return result


def _drawn_unturned(record: Record, image: Path, size: Size, turn: int) -> bool | None:
    upright = _upright(size, turn)
    if record.fractions:  # they fit an image of any size
        return True if record.size == size != upright else None
    if not record.size and size != upright:
        fits = [_holds_centres(record, sides) for sides in (size, upright)]
        return fits[0] if fits[0] != fits[1] else None
    if record.size and record.size not in (size, upright):
        raise Error(
            f"{image} is {upright[0]}x{upright[1]}, but the annotations of it are for "
            f"{record.size[0]}x{record.size[1]}; was it resized or replaced?"
        )
    return record.size == size if record.size and size != upright else None


def _holds_centres(record: Record, size: Size) -> bool:
    boxes = (annotation.box for annotation in record.annotations)
    return all(x + w / 2 <= size[0] and y + h / 2 <= size[1] for x, y, w, h in boxes)


def _upright(size: Size, turn: int) -> Size:
    return (size[1], size[0]) if turn > 4 else size


def _scaled(box: Box, size: Size) -> Box:
    return box[0] * size[0], box[1] * size[1], box[2] * size[0], box[3] * size[1]


def _turned_annotation(annotation: Annotation, size: Size, turn: int) -> Annotation:
    points = tuple(
        (name, _turned((x, y, 0, 0), size, turn)[:2]) for name, (x, y) in annotation.landmarks
    )
    return annotation._replace(box=_turned(annotation.box, size, turn), landmarks=points)


def _turned(box: Box, size: Size, turn: int) -> Box:
    """Each EXIF orientation is some of: a mirror, a flip, and then a swap of the axes."""
    x, y, width, height = box
    x = size[0] - x - width if turn in (2, 3, 7, 8) else x
    y = size[1] - y - height if turn in (3, 4, 6, 7) else y
    return (y, x, height, width) if turn > 4 else (x, y, width, height)


def _header(record: Record, image: Path) -> tuple[Size, int]:
    """The stored size and the EXIF orientation, where they matter."""
    from stumpc.formats.decoding import stored_shape

    if not record.annotations:
        return record.size or (0, 0), 1
    with naming(image):
        return stored_shape(image)
