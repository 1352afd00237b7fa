"""COCO's JSON for object detection."""

from pathlib import Path
from typing import Any

from stumpc.errors import Error
from stumpc.formats.parsing import brief
from stumpc.formats.training.marks import (
    Box,
    Entry,
    Mark,
    Point,
    bounds,
    check_pixels,
    checked_box,
    flagged,
    point,
    stated_size,
)


def read_coco(document: dict[str, Any], path: Path) -> list[Entry]:
    labels = {
        str(kind["id"]): str(kind["name"]).strip() for kind in document.get("categories") or ()
    }
    entries: dict[str, Entry] = {}
    for image in document["images"]:
        if not (name := image.get("file_name") or image.get("coco_url")):
            raise Error(f"image {brief(image['id'])} has no file_name")
        entry = Entry(path, str(name), [], stated_size(image.get("width"), image.get("height")))
        if entries.setdefault(str(image["id"]), entry) != entry:
            raise Error(f"two images have the id {brief(image['id'])}")
    for number, found in enumerate(document["annotations"], 1):
        where, kind = f"annotation {number}", str(found.get("category_id", ""))
        if str(found["image_id"]) not in entries:
            raise Error(f"{where}: no image has the id {brief(found['image_id'])}")
        if "caption" in found and "bbox" not in found:
            return []
        mark = Mark(
            _box(found, where), labels.get(kind, kind), flagged(found), _keypoints(found, where)
        )
        entries[str(found["image_id"])].marks.append(mark)
    check_pixels(entries.values())
    return list(entries.values())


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
