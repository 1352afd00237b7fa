"""Pascal VOC's XML: one file for each image. The LabelMe web tool's XML has the same frame."""

import math
import re
from pathlib import Path
from xml.etree.ElementTree import Element

from stumpc.data.annotations import (
    Annotation,
    Box,
    Record,
    bounds,
    centred,
    checked_box,
    flagged,
    is_set,
    numbers,
    rotated,
    stated_size,
)
from stumpc.errors import Error


def read_voc(root: Element, path: Path) -> list[Record]:
    annotations = []
    for number, found in enumerate(root.iterfind("object"), 1):
        fields = {child.tag: child.text for child in found} | _attributes(found)
        if not is_set(fields.get("deleted")):
            where = f"object {number}"
            box = rotated(_box(found, where), numbers([fields.get("rotation") or 0], where)[0])
            annotations.append(Annotation(box, _text(found, "name"), flagged(fields)))
    size = stated_size(_text(root, "size/width"), _text(root, "size/height"))
    size = size or stated_size(_text(root, "imagesize/ncols"), _text(root, "imagesize/nrows"))
    return [Record(path, _text(root, "filename"), annotations, size, sidecar=True)]


def _attributes(found: Element) -> dict[str, str]:
    """CVAT writes them as elements for VOC, and as `name=value, ...` for LabelMe."""
    elements = found.iterfind("attributes/attribute")
    pairs = [(_text(each, "name"), _text(each, "value")) for each in elements]
    pairs += re.findall(r"(\w+)=([^,]*)", _text(found, "attributes"))
    return {name.lower(): value for name, value in pairs}


def _box(found: Element, where: str) -> Box:
    if found.find("robndbox") is not None:  # roLabelImg's, with an angle in radians
        values = (_text(found, f"robndbox/{name}") for name in ("cx", "cy", "w", "h", "angle"))
        *box, angle = numbers(values, where)
        return rotated(centred(*checked_box(box, where)), math.degrees(angle))
    if found.find("bndbox") is None and (points := found.findall("polygon/pt")):
        return bounds((_text(point, axis) for point in points for axis in "xy"), where)
    corners = [_text(found, f"bndbox/{side}") for side in ("xmin", "ymin", "xmax", "ymax")]
    if not all(corners):
        raise Error(f"{where} needs a <bndbox> with xmin, ymin, xmax and ymax")
    x, y, width, height = bounds(corners, where)
    if not (width and height):  # a stray click
        return x, y, 0, 0
    return x - 1, y - 1, width + 1, height + 1  # pixels count from 1, and both corners are inside


def _text(element: Element, field: str) -> str:
    return element.findtext(field, "").strip()
