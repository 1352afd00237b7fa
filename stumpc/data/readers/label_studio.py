"""Label Studio's JSON, JSON-MIN and CSV exports. Places are in per cent of the image's sides."""

import logging
import math
import re
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

from stumpc.data.annotations import (
    Annotation,
    Box,
    Record,
    Size,
    bounds,
    centred,
    ellipse,
    json_cell,
    numbers,
    rotated,
    stated_size,
)
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.images import SUFFIXES
from stumpc.formats.parsing import brief, expecting, some
from stumpc.formats.tables.headings import loosely
from stumpc.formats.tables.sheets import read_table

Fields = dict[str, Any]
_SHAPE = re.compile(r'"(x|points|rle)"\s*:')
_log = logging.getLogger("stumpc")


def read_label_studio(document: list[Fields] | Fields, path: Path) -> list[Record]:
    """A task that nobody has annotated is left out, since it may well show objects."""
    records, open_tasks, done = dict[str, Record](), [], set[object]()
    for number, task in enumerate(document if isinstance(document, list) else [document], 1):
        if isinstance(task.get("task"), dict):  # a storage gets each annotation around its task
            task = task["task"] | {"annotations": [task]}
        where, is_full = f"task {number}", isinstance(task.get("data"), dict)
        image = _image(task["data"] if is_full else task, where)
        regions = _regions_of_task(task) if is_full else _regions_of_row(task)
        if regions is None:
            open_tasks.append(PurePosixPath(image).name)
            continue
        size = next(filter(None, map(_size, regions)), None)
        record = Record(path, image, _annotations(regions, where), size, fractions=True)
        if is_full or (image, task.get("id")) not in done:  # short forms list the newest first
            done.add((image, task.get("id")))
            earlier = records.get(image, record)
            if earlier.annotations and record.annotations not in ([], earlier.annotations):
                raise Error(f"{where} and an earlier one give different boxes for {brief(image)}")
            records[image] = earlier if earlier.annotations else record
    labels = {a.label for record in records.values() for a in record.annotations}
    if labels and open_tasks:
        _log.warning("%s: left out, since they are not annotated: %s", path, some(open_tasks))
    classes = tuple(sorted(labels))  # they come from the project's list, so none is a slip
    return [record._replace(classes=classes) for record in records.values()] if labels else []


def read_label_studio_csv(path: Path) -> list[Record]:
    table = read_table(path, ["annotation_id", "annotator", "lead_time"])
    names = list(map(loosely, table.header))
    shapes = {at for row in table.rows for at, cell in enumerate(row) if _SHAPE.search(cell)}
    with naming(path), expecting("annotation file"):
        tasks = [
            {
                name: json_cell(row[at], f"line {line}") if at in shapes else row[at]
                for at, name in enumerate(names)
            }
            for line, row in zip(table.lines, table.rows, strict=True)
        ]
        return read_label_studio(tasks, path)


def _image(data: Fields, where: str) -> str:
    """An upload's path, a link, or /data/local-files/?d=PATH."""
    paths = {}
    for key, value in data.items():
        if isinstance(value, str) and "\n" not in value:
            address = urlsplit(value.replace("#", "%23"))
            path = parse_qs(address.query).get("d", [unquote(address.path)])[0]
            if key == "image" or PurePosixPath(path).suffix.lower() in SUFFIXES:
                paths[key] = path
    if "image" not in paths and len(paths) != 1:
        raise Error(f"{where} must name one image, but names {len(paths)}")
    return paths.get("image") or paths.popitem()[1]


def _regions_of_task(task: Fields) -> list[Fields] | None:
    """Of several people's annotations, the one marked as the truth, or else the newest."""
    given = task.get("annotations") or task.get("completions") or []
    done = [each for each in given if not (each.get("was_cancelled") or each.get("skipped"))]
    if not done:
        return None
    best = max(done[::-1], key=lambda a: (bool(a.get("ground_truth")), str(a.get("created_at"))))
    return [result | result["value"] for result in best["result"] if "value" in result]


def _regions_of_row(row: Fields) -> list[Fields] | None:
    lists = (value for value in row.values() if isinstance(value, list))
    regions = [region for value in lists for region in value if isinstance(region, dict)]
    return regions if regions or row.get("annotation_id") else None


def _annotations(regions: list[Fields], where: str) -> list[Annotation]:
    """A shape is repeated for each control that describes it, such as its labels or a text."""
    shapes: dict[Box, list[Fields]] = {}
    for region in regions:
        if box := _box(region, where):
            shapes.setdefault(box, []).append(region)
    return [
        Annotation(box, label)
        for box, own in shapes.items()
        for label in _values(own, "labels") or _values(own, "choices") or [""]
    ]


def _values(regions: list[Fields], kind: str) -> list[str]:
    lists = (value for region in regions for key, value in region.items() if key.endswith(kind))
    return list(dict.fromkeys(str(each).strip() for value in lists for each in value))


def _size(region: Fields) -> Size | None:
    return stated_size(region.get("original_width"), region.get("original_height"))


def _box(region: Fields, where: str) -> Box | None:
    """In fractions of the image's sides. A rectangle turns clockwise about its first corner."""
    if region.keys() & {"rle", "sequence"}:
        raise Error(f"{where} has a brush mask or a video's track; export it as COCO or YOLO")
    degrees = numbers([region.get("rotation") or 0], where)[0]
    if degrees and not _size(region):
        raise Error(f"{where}: a rotated shape needs original_width and original_height")
    across, down = _size(region) or (1, 1)

    def in_pixels(*names: str) -> list[float]:
        x, y, width, height = numbers([region[name] for name in names], where)
        return [x * across, y * down, width * across, height * down]

    if "points" in region:
        x, y, width, height = bounds((v for point in region["points"] for v in point), where)
        return x / 100, y / 100, width / 100, height / 100
    if "radiusX" in region:
        x, y, width, height = in_pixels("x", "y", "radiusX", "radiusY")
        x, y, width, height = ellipse(x, y, width, height, degrees)
    elif "height" in region:
        x, y, width, height = in_pixels("x", "y", "width", "height")
        cosine, sine = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        x, y = x + (width * cosine - height * sine) / 2, y + (width * sine + height * cosine) / 2
        x, y, width, height = rotated(centred(x, y, width, height), degrees)
    else:  # a keypoint, or a choice about the whole image
        return (0, 0, 0, 0) if "x" in region else None
    return x / across / 100, y / down / 100, width / across / 100, height / down / 100
