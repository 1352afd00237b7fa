"""LabelMe's JSON: one file for each image."""

import math
from pathlib import Path
from typing import Any

from stumpc.data.annotations import Annotation, Record, bounds, flagged, numbers, stated_size
from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.formats.tables.headings import loosely

_OUTLINES = ("rectangle", "polygon", "oriented_rectangle", "rotation", "mask")
_WITHOUT_AREA = ("point", "points", "line", "linestrip")


def read_labelme(document: dict[str, Any], path: Path) -> list[Record]:
    """Shapes that share a label and a group are parts of one object."""
    objects: dict[object, tuple[Annotation, list[float]]] = {}
    for number, shape in enumerate(document["shapes"], 1):
        where, label = f"shape {number}", str(shape["label"] or "")
        ignored = flagged(shape.get("flags") or {}) or flagged(shape)
        if label == "__ignore__":
            label, ignored = "", "crowd"
        group, outline = shape.get("group_id"), _outline(shape, where)
        key = number if group is None or not outline else (label, ignored, str(group))
        _, points = objects.setdefault(key, (Annotation((0, 0, 0, 0), label, ignored), []))
        points += outline
    annotations = [
        annotation._replace(box=bounds(points, "a shape"))
        for annotation, points in objects.values()
    ]
    size = stated_size(document.get("imageWidth"), document.get("imageHeight"))
    return [Record(path, str(document.get("imagePath") or ""), annotations, size, sidecar=True)]


def _outline(shape: dict[str, Any], where: str) -> list[float]:
    kind = loosely(shape.get("shape_type") or "polygon")
    points = [numbers(point, where) for point in shape["points"]]
    if kind in _WITHOUT_AREA:
        return []
    if kind == "circle":
        (x, y), radius = points[0], math.dist(*points)
        return [x - radius, y - radius, x + radius, y + radius]
    if kind == "mask":  # its corners are its first and last pixels
        points[1] = [value + 1 for value in points[1]]
    if kind not in _OUTLINES:
        raise Error(f"{where} has the unknown type {brief(kind)!r}")
    return [value for point in points for value in point]
