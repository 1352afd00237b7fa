"""CVAT's own XML, "for images" and "for video"."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from stumpc.data.annotations import (
    Annotation,
    Box,
    Record,
    bounds,
    checked_box,
    ellipse,
    flagged,
    is_set,
    numbers,
    rotated,
    stated_size,
)
from stumpc.data.splits import split_named
from stumpc.errors import Error

_MOST_FRAMES = 1_000_000
_CUBOID = [
    f"{axis}{corner}{face}" for face in "12" for corner in ("tl", "bl", "tr", "br") for axis in "xy"
]


def read_cvat(root: Element, path: Path) -> list[Record]:
    records = {}
    for number, image in enumerate(root.iterfind("image")):
        annotations = [
            _annotation(shape, shape.get("label", ""), f"image {number + 1}")
            for shape in _shapes(image)
        ]
        size = stated_size(image.get("width"), image.get("height"))
        split = split_named(image.get("subset", ""))
        records[number] = Record(path, image.attrib["name"], annotations, size, split)
    if records and root.find("track") is not None:
        raise Error("it has both images and tracks; export it as 'CVAT for images'")
    labels = (label.findtext("name", "").strip() for label in root.iterfind("meta//label"))
    classes = tuple(dict.fromkeys(labels))
    return [r._replace(classes=classes) for r in list(records.values()) or _frames(root, path)]


def _frames(root: Element, path: Path) -> list[Record]:
    """An export holds each track's shape on every frame. The images are frame_000000 and so on."""
    tracks = root.findall("track")
    if len({track.get("task_id") for track in tracks}) > 1:
        raise Error("it has the tracks of several videos; export it as 'CVAT for images'")
    frames: dict[int, list[Annotation]] = defaultdict(list)
    for track in tracks:
        for shape in _shapes(track):
            if not is_set(shape.get("outside")):
                frame = int(shape.attrib["frame"])
                frames[frame].append(_annotation(shape, track.get("label", ""), f"frame {frame}"))
    first, last = (int(root.findtext(f"meta//{end}_frame") or -1) for end in ("start", "stop"))
    step = re.search(r"step\s*=\s*([1-9]\d*)", root.findtext("meta//frame_filter") or "")
    every = range(first, last + 1, int(step[1]) if step else 1) if first >= 0 else range(0)
    if len(every) > _MOST_FRAMES:
        raise Error(f"it has more than the limit of {_MOST_FRAMES:,} frames")
    size = stated_size(*(root.findtext(f"meta//original_size/{s}") for s in ("width", "height")))
    return [
        Record(path, f"frame_{n:06}.png", frames[n], size, optional=not frames[n])
        for n in sorted({*every, *frames})
    ]


def _shapes(parent: Element) -> Iterator[Element]:
    return (shape for shape in parent if shape.tag not in ("tag", "attribute"))


def _annotation(shape: Element, label: str, where: str) -> Annotation:
    fields = {field.get("name", "").lower(): field.text for field in shape.iterfind("attribute")}
    return Annotation(_box(shape, where), label.strip(), flagged(fields))


def _box(shape: Element, where: str) -> Box:
    def values(*names: str) -> list[float]:
        return [float(shape.attrib[name]) for name in names]

    degrees = numbers([shape.get("rotation") or 0], where)[0]
    match shape.tag:
        case "box":
            return rotated(bounds(values("xtl", "ytl", "xbr", "ybr"), where), degrees)
        case "ellipse":
            return ellipse(*checked_box(values("cx", "cy", "rx", "ry"), where), degrees)
        case "polygon":
            return bounds(re.split("[,;]", shape.attrib["points"]), where)
        case "mask":
            return checked_box(values("left", "top", "width", "height"), where)
        case "cuboid":
            return bounds(values(*_CUBOID), where)
        case "points" | "polyline" | "skeleton":
            return 0, 0, 0, 0
    raise Error(f"{where} has the unknown shape <{shape.tag[:40]}>")
