"""Pascal VOC's XML: one file for each image."""

from pathlib import Path
from xml.etree import ElementTree

from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import expecting
from stumpc.formats.training.marks import Mark, checked_box, content


def read_voc(path: Path) -> list[Mark]:
    """VOC counts pixels from 1, and both corners are inside the box."""
    with naming(path), expecting("Pascal VOC file"):
        try:
            root = ElementTree.fromstring(content(path))
        except (ElementTree.ParseError, LookupError) as error:
            raise Error(f"this is not well-formed XML: {error}") from error
        image = _text(root, "filename")
        marks = [Mark(image)]
        for number, entry in enumerate(root.iterfind("object"), 1):
            left, top, right, bottom = (
                float(_text(entry, f"bndbox/{side}")) for side in ("xmin", "ymin", "xmax", "ymax")
            )
            box = checked_box((left - 1, top - 1, right, bottom), f"object {number}", corners=True)
            difficult = entry.findtext("difficult", "").strip().lower() in ("1", "true")
            marks.append(Mark(image, box, entry.findtext("name", "").strip(), difficult))
        return marks


def _text(element: ElementTree.Element, field: str) -> str:
    if text := element.findtext(field, "").strip():
        return text
    raise Error(f"this is not a Pascal VOC annotation: <{field}> is missing")
