"""COCO's JSON for object detection."""

from pathlib import Path
from typing import Any

from stumpc.data.annotations import (
    Annotation,
    Box,
    Point,
    Record,
    bounds,
    check_pixels,
    checked_box,
    flagged,
    point,
    stated_size,
)
from stumpc.errors import Error
from stumpc.formats.parsing import brief


def read_coco(document: dict[str, Any], path: Path) -> list[Record]:
    labels = {
        str(kind["id"]): str(kind["name"]).strip() for kind in document.get("categories") or ()
    }
    records: dict[str, Record] = {}
    for image in document["images"]:
        if not (name := image.get("file_name") or image.get("coco_url")):
            raise Error(f"image {brief(image['id'])} has no file_name")
        record = Record(path, str(name), [], stated_size(image.get("width"), image.get("height")))
        if records.setdefault(str(image["id"]), record) != record:
            raise Error(f"two images have the id {brief(image['id'])}")
    for number, found in enumerate(document["annotations"], 1):
        where, kind = f"annotation {number}", str(found.get("category_id", ""))
        if str(found["image_id"]) not in records:
            raise Error(f"{where}: no image has the id {brief(found['image_id'])}")
        if "caption" in found and "bbox" not in found:
            return []
        annotation = Annotation(
            _box(found, where), labels.get(kind, kind), flagged(found), _keypoints(found, where)
        )
        records[str(found["image_id"])].annotations.append(annotation)
    check_pixels(records.values())
    return list(records.values())


def _keypoints(found: dict[str, Any], where: str) -> tuple[tuple[str, Point], ...]:
    """Each is x, y and a flag, which is 0 if it is not marked."""
    values = found.get("keypoints") or []
    if not isinstance(values, list) or len(values) % 3:
        return ()
    starts = (start for start in range(0, len(values), 3) if values[start + 2])
    return tuple((str(start // 3), point(values[start : start + 2], where)) for start in starts)


def _box(found: dict[str, Any], where: str) -> Box:
    if found.get("bbox"):
        return checked_box(found["bbox"], where)
    if isinstance(polygons := found.get("segmentation"), list):
        return bounds((value for polygon in polygons for value in polygon), where)
    if polygons or "bbox" not in found:
        raise Error(f"{where} has neither a bbox nor a polygon")
    return 0, 0, 0, 0
