"""Create ML's JSON, in Apple's spelling and in that of LabelImg and Roboflow."""

from pathlib import Path
from typing import Any

from stumpc.data.annotations import Annotation, Record, centred, check_pixels, checked_box
from stumpc.data.splits import split_named

_IMAGE_KEYS = "imagefilename", "image", "filename", "path"


def read_create_ml(document: list[dict[str, Any]], path: Path) -> list[Record]:
    records, is_sidecar = [], len(document) == 1 and not split_named(path.stem)
    for number, item in enumerate(document, 1):
        fields = {key.lower(): value for key, value in item.items()}
        image = next(filter(None, map(fields.get, _IMAGE_KEYS)), None) or fields["image"]
        objects = fields.get("annotation") or fields.get("annotations") or []
        annotations = [_annotation(found, f"image {number}") for found in objects]
        records.append(Record(path, str(image), annotations, sidecar=is_sidecar))
    check_pixels(records)
    return records


def _annotation(found: dict[str, Any], where: str) -> Annotation:
    values = (found["coordinates"][name] for name in ("x", "y", "width", "height"))
    return Annotation(centred(*checked_box(values, where)), str(found.get("label") or "").strip())
