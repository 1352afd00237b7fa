"""Create ML's JSON, in Apple's spelling and in that of LabelImg and Roboflow."""

from pathlib import Path
from typing import Any

from stumpc.data.annotations import Annotation, Record, centred, check_pixels, checked_box


def read_create_ml(document: list[dict[str, Any]], path: Path) -> list[Record]:
    records = []
    for number, item in enumerate(document, 1):
        fields = {key.lower(): value for key, value in item.items()}
        image = fields.get("imagefilename") or fields["image"]
        objects = fields["annotation" if "annotation" in fields else "annotations"] or []
        annotations = [_annotation(found, f"image {number}") for found in objects]
        records.append(Record(path, str(image), annotations, sidecar=len(document) == 1))
    check_pixels(records)
    return records


def _annotation(found: dict[str, Any], where: str) -> Annotation:
    values = (found["coordinates"][name] for name in ("x", "y", "width", "height"))
    return Annotation(centred(*checked_box(values, where)), str(found.get("label") or "").strip())
