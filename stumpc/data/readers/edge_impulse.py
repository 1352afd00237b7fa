"""Edge Impulse's info.labels and bounding_boxes.labels, which are JSON."""

from pathlib import Path
from typing import Any

from stumpc.data.annotations import Annotation, Record, check_pixels, checked_box
from stumpc.data.splits import split_named
from stumpc.formats.parsing import brief


def read_edge_impulse(document: dict[str, Any], path: Path) -> list[Record]:
    if "files" in document:
        images = [
            (file["path"], file.get("boundingBoxes"), file.get("category") or "")
            for file in document["files"]
        ]
    else:
        images = [(name, boxes, "") for name, boxes in document["boundingBoxes"].items()]
    records = [
        Record(
            path, name, [_annotation(box, name) for box in boxes or ()], split=split_named(split)
        )
        for name, boxes, split in images
    ]
    check_pixels(records)
    return records


def _annotation(found: dict[str, Any], image: str) -> Annotation:
    box = checked_box((found[name] for name in ("x", "y", "width", "height")), brief(image))
    return Annotation(box, str(found.get("label") or "").strip())
