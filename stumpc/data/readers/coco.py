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
    distinct_names,
    flagged,
    numbers,
    point,
    rotated,
    stated_size,
)
from stumpc.errors import Error
from stumpc.formats.parsing import brief


def read_coco(document: dict[str, Any], path: Path) -> list[Record]:
    labels = _class_names(document)
    classes = tuple(labels.values())
    records: dict[str, Record] = {}
    for image in document["images"]:
        if not (name := image.get("file_name") or image.get("coco_url")):
            raise Error(f"image {brief(image['id'])} has no file_name")
        size = stated_size(image.get("width"), image.get("height"))
        record = Record(path, str(name), [], size, classes=classes)
        if records.setdefault(str(image["id"]), record) != record:
            raise Error(f"two images have the id {brief(image['id'])}")
    for number, found in enumerate(document["annotations"], 1):
        where, kind = f"annotation {number}", str(found.get("category_id", ""))
        if str(found["image_id"]) not in records:
            raise Error(f"{where}: no image has the id {brief(found['image_id'])}")
        if found.keys() & {"caption", "segments_info"} and "bbox" not in found:
            return []
        attributes = found["attributes"] if isinstance(found.get("attributes"), dict) else {}
        box = rotated(_box(found, where), numbers([attributes.get("rotation") or 0], where)[0])
        ignored = flagged(found) or flagged(attributes)
        annotation = Annotation(box, labels.get(kind, kind), ignored, _keypoints(found, where))
        records[str(found["image_id"])].annotations.append(annotation)
    check_pixels(records.values())
    return list(records.values())


def _class_names(document: dict[str, Any]) -> dict[str, str]:
    """Roboflow adds a parent of all classes, which has no boxes and may share a class's name."""
    used = {str(found.get("category_id")) for found in document["annotations"]}
    categories = document.get("categories") or ()
    parents = {kind.get("supercategory") for kind in categories}
    names = {
        str(kind["id"]): str(kind["name"])
        for kind in categories
        if str(kind["id"]) in used
        or kind.get("supercategory") != "none"
        or kind["name"] not in parents
    }
    return distinct_names(dict(sorted(names.items(), key=lambda item: item[0].zfill(20))))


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
