"""The XML of dlib's imglab."""

from pathlib import Path
from xml.etree.ElementTree import Element

from stumpc.data.annotations import Annotation, Record, checked_box, is_set, point, stated_size


def read_imglab(root: Element, path: Path) -> list[Record]:
    records = []
    for number, image in enumerate(root.iterfind("images/image"), 1):
        annotations = [_annotation(box, f"image {number}") for box in image.iterfind("box")]
        size = stated_size(image.get("width"), image.get("height"))
        records.append(Record(path, image.attrib["file"], annotations, size, unturned=True))
    return records


def _annotation(found: Element, where: str) -> Annotation:
    """dlib heeds `ignore`, whatever the label, and not `difficult`."""
    box = checked_box((found.attrib[side] for side in ("left", "top", "width", "height")), where)
    if is_set(found.get("ignore")):
        return Annotation(box, "", "ignore")
    parts = tuple(
        (part.get("name", ""), point((part.get("x", ""), part.get("y", "")), where))
        for part in found.iterfind("part")
    )
    return Annotation(box, found.findtext("label", "").strip(), landmarks=parts)
