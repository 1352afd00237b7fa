"""The VGG Image Annotator: the JSON, CSV and projects of versions 1, 2 and 3."""

import csv
import logging
import math
import re
from pathlib import Path
from typing import Any

from stumpc.data.annotations import (
    FLAGS,
    Annotation,
    Box,
    Record,
    bounds,
    checked_box,
    ellipse,
    flagged,
    is_set,
    json_cell,
    numbers,
)
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief, expecting, some
from stumpc.formats.tables.headings import locate, loosely
from stumpc.formats.tables.sheets import Table, read_table
from stumpc.formats.text import read_lines, read_text

Fields = dict[str, Any]
Region = tuple[Box, Fields]

_CLASS_ATTRIBUTES = ("label", "class", "class_name", "category", "type", "object", "name")
_COLUMNS = ("filename", "region_shape_attributes", "region_attributes")
_log = logging.getLogger("stumpc")


def read_via(document: Fields | list[Fields], path: Path) -> list[Record]:
    if isinstance(document, dict):
        if {"file", "metadata", "view"} <= document.keys():
            return _records(_of_version_3(document), path)
        document = list(document.get("_via_img_metadata", document).values())
    images: dict[str, list[Region]] = {}
    for file in document:
        name, regions = str(file["filename"]), file["regions"] or []
        images.setdefault(name, []).extend(
            (_box(region["shape_attributes"], brief(name)), region.get("region_attributes") or {})
            for region in (regions.values() if isinstance(regions, dict) else regions)
            if region
        )
    return _records(images, path)


def read_via_csv(path: Path) -> list[Record]:
    table = read_table(path, _COLUMNS)
    with naming(path), expecting("annotation file"):
        return _records(_of_table(table), path)


def read_via_3_csv(path: Path) -> list[Record]:
    """Its heading and its attributes are in comments, and it names only images with regions."""
    with naming(path), expecting("annotation file"):
        stated = re.search(r"(?m)^# ATTRIBUTE = (.*\})", read_text(path))
        if not stated:
            raise Error("its line '# ATTRIBUTE' is lost or changed; name VIA's project file")
        images: dict[str, list[Region]] = {}
        attributes = json_cell(stated[1], "# ATTRIBUTE")
        for number, line in read_lines(path):
            if not any(row := next(csv.reader([line]))):
                continue
            if len(row) < 6 or not row[1].startswith('["'):
                raise Error(f"line {number} is not as VIA wrote it; name VIA's project file")
            names, z, xy, av = (json_cell(row[at], f"line {number}") for at in (1, 3, 4, 5))
            regions = images.setdefault(names[0], [])
            if xy:
                regions.append(_region_of_version_3(brief(names[0]), z, xy, av, attributes))
        return _records(images, path)


def _of_table(table: Table) -> dict[str, list[Region]]:
    places = locate(_COLUMNS, [heading.lstrip("#") for heading in table.header])
    images: dict[str, list[Region]] = {}
    for line, row in zip(table.lines, table.rows, strict=True):
        name, shape, attributes = (row[place] for place in places)
        regions = images.setdefault(name, [])
        if fields := json_cell(shape, where := f"line {line}"):
            regions.append((_box(fields, where), json_cell(attributes, where)))
    return images


def _box(shape: Fields, where: str) -> Box:
    match loosely(shape["name"]):
        case "rect":
            return checked_box((shape[name] for name in ("x", "y", "width", "height")), where)
        case "circle" | "ellipse":
            radii = [shape["r"]] * 2 if "r" in shape else [shape["rx"], shape["ry"]]
            x, y, across, down = numbers([shape["cx"], shape["cy"], *radii], where)
            return ellipse(x, y, across, down, math.degrees(float(shape.get("theta") or 0)))
        case "polygon":
            points = zip(shape["all_points_x"], shape["all_points_y"], strict=True)
            return bounds((value for point in points for value in point), where)
        case "point" | "polyline":
            return 0, 0, 0, 0
    raise Error(f"{where} has the unknown shape {brief(shape['name'])!r}")


def _of_version_3(project: Fields) -> dict[str, list[Region]]:
    images: dict[str, list[Region]] = {file["fname"]: [] for file in project["file"].values()}
    shapes = (region for region in project["metadata"].values() if region["xy"])
    for region in sorted(shapes, key=lambda region: str(region["xy"])):  # its keys are random
        name = project["file"][str(project["view"][str(region["vid"])]["fid_list"][0])]["fname"]
        z, xy, av = region.get("z"), region["xy"], region["av"]
        images[name].append(_region_of_version_3(brief(name), z, xy, av, project["attribute"]))
    return images


def _region_of_version_3(
    name: str, times: object, shape: list[float], values: Fields, attributes: Fields
) -> Region:
    """A value is text, the key of an option, or the keys of ticked options, between commas."""
    if times:
        raise Error(f"{name} is a video; annotate its frames as images")
    fields = {}
    for key, value in values.items():
        if options := attributes[key].get("options"):
            value = "+".join(sorted(options.get(own, own) for own in str(value).split(",")))
        fields[attributes[key]["aname"]] = value
    return _box_of_version_3(shape, name), fields


def _box_of_version_3(shape: list[float], where: str) -> Box:
    kind, *values = numbers(shape, where)
    match kind:
        case 1 | 5 | 6:  # a point, a line or a polyline
            return 0, 0, 0, 0
        case 2:
            return checked_box(values, where)
        case 3 | 4:  # a circle or an ellipse
            return ellipse(values[0], values[1], values[2], values[-1], 0)
        case 7 | 8:  # a polygon, or a rectangle's extreme points
            return bounds(values, where)
        case 9:  # three points of a circle
            first, second, third = map(complex, values[::2], values[1::2])
            ratio = (third - first) / (second - first) if second != first else 0j
            if not ratio.imag:
                return 0, 0, 0, 0
            radius = (second - first) * (ratio - abs(ratio) ** 2) / (2j * ratio.imag)
            centre = first + radius
            return ellipse(centre.real, centre.imag, abs(radius), abs(radius), 0)
    raise Error(f"{where} has the unknown shape {kind:g}")


def _records(images: dict[str, list[Region]], path: Path) -> list[Record]:
    attribute = _class_attribute([fields for own in images.values() for _, fields in own], path)
    records = []
    for name, regions in images.items():
        annotations = [
            Annotation(box, _text(fields.get(attribute)), flagged(fields))
            for box, fields in regions
        ]
        records.append(Record(path, name, annotations))
    return records


def _class_attribute(regions: list[Fields], path: Path) -> str:
    """Users name the attributes themselves, so no one of them is the class by rule."""
    used = {name for fields in regions for name, value in fields.items() if _text(value)}
    names = sorted(name for name in used if name.lower() not in FLAGS)
    if len(names) < 2:
        return "".join(names)
    for usual in _CLASS_ATTRIBUTES:
        for name in names:
            if loosely(name) == usual:
                _log.warning("%s: the classes are its attribute %r", path, name)
                return name
    raise Error(f"any of the attributes {some(names)} could be the class; name one of them 'label'")


def _text(value: object) -> str:
    """Checkboxes are saved as a dictionary."""
    if isinstance(value, dict):
        return "+".join(sorted(option for option, ticked in value.items() if is_set(ticked)))
    return "" if value is None else str(value).strip()
