"""COCO's JSON for object detection."""

import json
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief, expecting
from stumpc.formats.training.marks import Mark, checked_box, content


def read_coco(path: Path) -> list[Mark]:
    with naming(path), expecting("COCO file"):
        document = json.loads(content(path))
        images = {image["id"]: str(image["file_name"]) for image in document["images"]}
        labels = {kind["id"]: str(kind["name"]) for kind in document.get("categories", ())}
        marks = [Mark(name) for name in images.values()]
        for number, entry in enumerate(document["annotations"], 1):
            where, kind = f"annotation {number}", entry.get("category_id", "")
            if entry["image_id"] not in images:
                raise Error(f"{where}: no image has the id {brief(entry['image_id'])}")
            box = checked_box([float(value) for value in entry["bbox"]], where)
            label, crowd = labels.get(kind, str(kind)), bool(float(entry.get("iscrowd") or 0))
            marks.append(Mark(images[entry["image_id"]], box, label, crowd))
        return marks
