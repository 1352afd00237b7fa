"""Tells which annotation format a file has, and which annotations a folder holds."""

import glob
import json
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

from stumpc.data.annotations import Record
from stumpc.data.places import (
    IMAGE_FOLDERS,
    Finder,
    absolute,
    files_under,
    images_under,
)
from stumpc.data.readers import yolo
from stumpc.data.readers.boxes_csv import read_boxes_csv
from stumpc.data.readers.coco import read_coco
from stumpc.data.readers.create_ml import read_create_ml
from stumpc.data.readers.cvat import read_cvat
from stumpc.data.readers.edge_impulse import read_edge_impulse
from stumpc.data.readers.imglab import read_imglab
from stumpc.data.readers.label_studio import read_label_studio, read_label_studio_csv
from stumpc.data.readers.labelme import read_labelme
from stumpc.data.readers.opencv_lists import read_image_list, read_info
from stumpc.data.readers.via import read_via, read_via_3_csv, read_via_csv
from stumpc.data.readers.voc import read_voc
from stumpc.data.splits import by_lists, image_stem, is_split_list, split_named, stem_of
from stumpc.data.unknown import KNOWN
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.images import SUFFIXES
from stumpc.formats.parsing import expecting, some
from stumpc.formats.text import read_text

_JSON, _TABLES, _LISTS = (".json", ".labels"), (".csv", ".tsv"), (".txt", ".dat", ".lst", ".info")
ANNOTATION_SUFFIXES = (".xml", *_JSON, *_TABLES, *_LISTS, *yolo.DESCRIPTIONS)
_XML = {"annotation": read_voc, "annotations": read_cvat, "dataset": read_imglab}
_BOX_HEADINGS = "^" + "".join(
    rf"(?=.*\b({names})\b)"
    for names in ("x_?min|x1?|left|bbox_x", "y_?max|y2|bottom|h|(bbox_)?height")
)
_BARE_ROW = r"\A.*\.[a-z]\w+\"?([,;\t] *-?[\d.]+){4} *\r?\n"
_SIGNS = {  # of each format in a file's text, in the order of preference
    "VOC": ((".xml",), r"(?i)<annotation[\s>]"),
    "CVAT": ((".xml",), r"(?i)<annotations[\s>]"),
    "imglab": ((".xml",), r"(?i)<dataset[\s>]"),
    "COCO": (_JSON, r'(?s)\A\s*\{(?=.*"images"\s*:\s*[\[{])(?=.*"annotations"\s*:)'),
    "Label Studio": (_JSON, r'"(from_name|was_cancelled|lead_time|(rectangle|polygon)labels)"\s*:'),
    "Create ML": (_JSON, r'(?is)\A\s*\[(?=.*"annotations?"\s*:\s*\[)'),
    "Edge Impulse": (_JSON, r'(?s)\A(?=.*"boundingBoxes"\s*:)(?=.*"(files|version|type)"\s*:)'),
    "VIA": (_JSON, r'"(shape_attributes|_via_img_metadata|fid_list)"\s*:'),
    "LabelMe": (_JSON, r'"shapes"\s*:'),
    "YOLO": ((".txt",), r"\A\s*\d+(\.0*)?([ \t,;]+-?[\d.]+(e[-+]?\d+)?){4}"),
    "Label Studio CSV": (_TABLES, r"(?im)^(?=.*\bannotation.id\b)(?=.*\blead.time\b)"),
    "VIA CSV": (_TABLES, r"(?i)\bregion.shape.attributes\b"),
    "VIA 3 CSV": (_TABLES, r"# CSV_HEADER = metadata_id"),
    "CSV": ((*_TABLES, ".txt"), f"(?im){_BOX_HEADINGS}|{_BARE_ROW}"),
    "info.dat": (_LISTS, r"(?m)\.[A-Za-z]\w+\"?[ \t]+\d+([ \t]+-?[\d.]+){4}"),
}  # fmt: skip
_JSON_READERS: dict[str, Callable[[Any, Path], list[Record]]] = {
    "Label Studio": read_label_studio,
    "Create ML": read_create_ml,
    "Edge Impulse": read_edge_impulse,
    "VIA": read_via,
    "LabelMe": read_labelme,
}
_TABLE_READERS = {
    "Label Studio CSV": read_label_studio_csv,
    "VIA CSV": read_via_csv,
    "VIA 3 CSV": read_via_3_csv,
}
_SIDECARS = ("VOC", "Create ML", "LabelMe", "YOLO")
_log = logging.getLogger("stumpc")


def read_file(path: Path, images: Path | None = None) -> list[Record]:
    suffix = path.suffix.lower()
    if suffix in yolo.DESCRIPTIONS:
        return yolo.read_description(path, images)
    if suffix in _TABLES:
        with naming(path):
            kind = _format_of(path)
        return _TABLE_READERS.get(kind, read_boxes_csv)(path)
    with naming(path), expecting("annotation file"):
        if suffix not in _LISTS:
            return (
                _read_json(path) if suffix in _JSON else _read_xml(path) if suffix == ".xml" else []
            )
        kind, lines = _format_of(path), read_image_list(path)
        names_images = all(Path(line).suffix.lower() in SUFFIXES for line in lines)
        if kind not in ("CSV", "YOLO") and not names_images:
            return read_info(path)
    if kind == "CSV":
        return read_boxes_csv(path)
    if kind == "YOLO":
        return yolo.read_labels([path])
    records = list(yolo.labelled(yolo.listed_images(path, images), None, path))
    return records if any(record.fractions for record in records) else []


def read_folder(folder: Path, images: Path | None = None) -> tuple[list[Record], bool]:
    """The annotations at any depth, and whether lists state which images each split has."""
    files = [file for file in files_under(folder) if file.suffix.lower() in ANNOTATION_SUFFIXES]
    descriptions = [file for file in files if yolo.is_description(file)]
    if descriptions:
        return yolo.read_description(_only_description(descriptions), images), True
    formats = _by_format(files)
    if not formats:
        return _beside(folder), False
    first = next(name for name in _SIGNS if name in formats)
    used = [name for name in _SIDECARS if name in formats] if first in _SIDECARS else [first]
    if others := [formats[name][0] for name in formats if name not in used]:
        _log.warning("%s: reading its %s annotations, and not %s", folder, first, some(others))
    _refuse_empty(files, [file for name in used if name != "YOLO" for file in formats[name]])
    records: list[Record] = []
    for name in used:  # a tool that can save several formats may have left a mix
        done, own = set(map(image_stem, records)), formats[name]
        if name == "YOLO":
            records += yolo.read_labels(file for file in own if stem_of(file.stem) not in done)
        else:
            records += [r for file in own for r in read_file(file) if image_stem(r) not in done]
    if absolute(folder).name.lower() == "annotations":
        files += sorted(absolute(folder).parent.glob("ImageSets/**/[!.]*.txt"))
    lists = list(filter(is_split_list, files))
    if records and lists and first in _SIDECARS:
        listed = by_lists(records, lists)
        if any(record.split for record in listed):
            return listed, True
    return [_with_split(record, folder) for record in records], first.startswith("Label Studio")


def _refuse_empty(files: list[Path], annotations: list[Path]) -> None:
    """What a failed save leaves among the others would pass for an image without objects."""
    kinds = {(file.parent, file.suffix) for file in annotations if file.suffix in (".xml", ".json")}
    for file in files:
        if (file.parent, file.suffix) in kinds and not file.stat().st_size:
            raise Error(f"{file}: the file is empty; save it again, or delete it")


def _by_format(files: Iterable[Path]) -> dict[str, list[Path]]:
    formats, plain = defaultdict(list), []
    for file in files:
        with naming(file):
            kind = _format_of(file)
        if kind:
            formats[kind].append(file)
        elif file.suffix.lower() == ".txt" and file.stem.lower() not in ("classes", "labels"):
            plain.append(file)
    # An empty or damaged label file shows no sign, but it lies among the others.
    folders = {file.parent for file in formats.get("YOLO", ())}
    beside = (file for folder in folders for file in folder.iterdir())
    stems = {f.parent / stem_of(f.name) for f in beside if f.suffix.lower() in SUFFIXES}
    for file in plain:
        in_labels = "labels" in map(str.lower, file.parts[-3:-1]) and not is_split_list(file)
        if in_labels or file.parent / stem_of(file.stem) in stems:
            formats["YOLO"].append(file)
    return {name: sorted(own) for name, own in formats.items()}


def _format_of(file: Path) -> str:
    suffix = file.suffix.lower()
    if suffix in yolo.DESCRIPTIONS:
        return ""
    try:
        text = read_text(file)[: None if suffix in _JSON else 20_000]
    except Error:
        if suffix in _LISTS:  # binary files are named .dat too
            return ""
        raise
    for name, (suffixes, sign) in _SIGNS.items():
        if suffix in suffixes and re.search(sign, text):
            return name
    return ""


def _beside(folder: Path) -> list[Record]:
    """For a folder of images alone, the annotations next to it, as in labels/ or Annotations/."""
    whole, images = absolute(folder), images_under(folder)
    if any(yolo.label_files(images)):
        labelled = yolo.labelled(images, None, folder)
        return [
            r._replace(split=split_named(*Path(r.image).relative_to(whole).parts[:-1]))
            for r in labelled
        ]
    above = whole.parents[1] if whole.parent.name.lower() == "images" else whole.parent
    files = [*above.glob("[Aa]nnotations/[!.]*.*")]
    if whole.relative_to(above).parts[:1] in [(name,) for name in IMAGE_FOLDERS]:
        files += above.glob("[!.]*.*")
    files += above.glob(f"{glob.escape(whole.name)}.*")
    finder = Finder(above)
    for file in sorted(file for file in files if file.suffix.lower() in ANNOTATION_SUFFIXES):
        place = None
        with suppress(Error):  # these files may have nothing to do with the folder
            records = read_file(file) if file.is_file() and _format_of(file) else []
            place = next(
                (p for p in map(finder.find, records) if p and p.is_relative_to(whole)), None
            )
        if place:
            raise Error(f"{folder}: its images have annotations in {file}; name that, or {above}")
    return []


def _with_split(record: Record, folder: Path) -> Record:
    names = record.file.relative_to(folder).with_suffix("").parts
    return record._replace(
        split=record.split or split_named(*names[: -1 if record.sidecar else None])
    )


def _only_description(files: list[Path]) -> Path:
    depth = min(len(file.parts) for file in files)
    files = [file for file in files if len(file.parts) == depth]
    files = [file for file in files if file.name.lower() == "data.yaml"] or files
    if len(files) > 1:
        raise Error(f"name one of these YOLO descriptions: {some(files)}")
    return files[0]


def _read_xml(path: Path) -> list[Record]:
    try:
        root = ElementTree.fromstring(read_text(path).lstrip())
    except ElementTree.ParseError as error:
        raise Error(f"this is not well-formed XML: {error}") from error
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag not in _XML:
        raise Error(f"<{some([root.tag])}> starts no Pascal VOC, CVAT or imglab annotations")
    return _XML[root.tag](root, path)


def _read_json(path: Path) -> list[Record]:
    if not (text := read_text(path)).strip():
        raise Error("the file is empty")
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise Error(f"this is not well-formed JSON: {error}") from error
    if isinstance(document, dict) and "images" in document:
        return read_coco(document, path)
    if reader := _JSON_READERS.get(_format_of(path)):
        return reader(document, path)
    raise Error(f"this is in no known format of annotations: {KNOWN}")
