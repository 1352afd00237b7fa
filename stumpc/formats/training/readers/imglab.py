"""The XML of dlib's imglab."""

from pathlib import Path
from xml.etree.ElementTree import Element

from stumpc.formats.training.marks import Entry, Mark, checked_box, is_set, point, stated_size


def read_imglab(root: Element, path: Path) -> list[Entry]:
    entries = []
    for number, image in enumerate(root.iterfind("images/image"), 1):
        marks = [_mark(box, f"image {number}") for box in image.iterfind("box")]
        size = stated_size(image.get("width"), image.get("height"))
        entries.append(Entry(path, image.attrib["file"], marks, size, unturned=True))
    return entries


def _mark(found: Element, where: str) -> Mark:
    """dlib heeds `ignore`, whatever the label, and not `difficult`."""
    box = checked_box((found.attrib[side] for side in ("left", "top", "width", "height")), where)
    if is_set(found.get("ignore")):
        return Mark(box, "", "ignore")
    parts = tuple(
        (part.get("name", ""), point((part.get("x", ""), part.get("y", "")), where))
        for part in found.iterfind("part")
    )
    return Mark(box, found.findtext("label", "").strip(), landmarks=parts)
