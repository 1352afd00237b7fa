"""YOLO: a text file of boxes for each image, and the data.yaml or obj.data of the splits."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path, PurePosixPath
from typing import Any, Self

import yaml

from stumpc.data.annotations import Annotation, Record, bounds, centred, checked_box, distinct_names
from stumpc.data.places import (
    USUAL_SUFFIXES,
    Finder,
    absolute,
    images_under,
    plain_stem,
    stem_before_upload,
)
from stumpc.data.readers.opencv_lists import read_image_list
from stumpc.data.splits import split_named
from stumpc.errors import Error
from stumpc.formats.files import naming
from stumpc.formats.parsing import brief, expecting, some
from stumpc.formats.text import read_lines, read_text

DESCRIPTIONS = (".yaml", ".yml", ".data")
_NAME_FILES = ("classes.txt", "labels.txt", "[!.]*.names", "_darknet.labels", "[!.]*.y*ml")
_SPLITS = ("train", "val", "valid", "validation", "test")
_MAX_DESCRIPTION_BYTES = 1 << 20
_SLACK = 0.5  # boxes may cross the edge; pixels in place of fractions lie far beyond
_log = logging.getLogger("stumpc")


@dataclass(frozen=True)
class Legend:
    """The name of each class number, if they are known, and how many keypoint values end a row."""

    names: dict[int, str]
    keypoint_values: int = 0

    @classmethod
    def of(cls, description: dict[str, Any], folder: Path) -> Self:
        names = description.get("names") or {}
        if isinstance(names, str):
            file = _place(names, [folder, Path()])
            names = _class_list(file) if file else {}
        pairs = names.items() if isinstance(names, dict) else enumerate(names)
        points, values = description.get("kpt_shape") or (0, 0)
        numbered = dict(sorted((int(number), name) for number, name in pairs))
        return cls(distinct_names(numbered), int(points) * int(values))

    @classmethod
    def near(cls, folder: Path) -> Self:
        """From the closest classes.txt, obj.names or data.yaml."""
        whole = absolute(folder)
        for place in (whole, *whole.parents[:2]):
            for file in (file for pattern in _NAME_FILES for file in sorted(place.glob(pattern))):
                with naming(file), expecting("YOLO description"):
                    if not file.suffix.endswith("ml"):
                        return cls(distinct_names(dict(enumerate(_class_list(file)))))
                    if "names" in _keys(file):
                        return cls.of(_description(file), place)
        for file in (file for place in whole.parents[2:4] for file in sorted(place.glob("*.y*ml"))):
            with suppress(Error), expecting("YOLO description"):  # it may be another set's
                description = _description(file) if is_description(file) else {}
                places = (place for *_, place in _split_places(description, file, None) if place)
                if any(absolute(place).is_relative_to(whole.parents[1]) for place in places):
                    return cls.of(description, file.parent)
        return cls({})

    @cached_property
    def classes(self) -> tuple[str, ...]:
        return tuple(self.names.values())

    def annotation(self, line: str, where: str) -> Annotation:
        """A class, then a centre and a size, or the corners of a polygon or an oriented box."""
        words = line.replace(",", ".").split() if len(line.split()) > 4 else re.split("[,;]", line)
        try:
            number, *values = (float(word.rstrip(".")) for word in words)
        except ValueError:
            raise Error(f"{where}: a YOLO row holds only numbers, not {brief(line)!r}") from None
        if not number.is_integer() or number < 0 or (self.names and number not in self.names):
            known = f"; the names are {some(list(self.names.values()))}" if self.names else ""
            raise Error(f"{where}: there is no class {number:g}{known}")
        if len(values) == 4 + self.keypoint_values or (
            not self.keypoint_values and _is_pose(values)
        ):
            del values[4:]
        if len(values) < 4 or len(values) % 2:
            raise Error(f"{where}: expected a class and 4 numbers, or a class and a polygon")
        if not all(-_SLACK <= value <= 1 + _SLACK for value in values):
            raise Error(f"{where}: YOLO's coordinates are fractions of the image, from 0 to 1")
        label = self.names.get(int(number), str(int(number)))
        if len(values) > 4:
            return Annotation(bounds(values, where), label)
        return Annotation(centred(*checked_box(values, where)), label)

    def annotations(self, file: Path) -> list[Annotation]:
        """As in Ultralytics, a repeated row counts once."""
        with naming(file):
            return list(
                dict.fromkeys(self.annotation(line, f"line {n}") for n, line in read_lines(file))
            )


def _is_pose(values: Sequence[float]) -> bool:
    """Whether a row is a box and then x, y and a visibility for each keypoint, and no polygon."""
    if len(values) % 3 != 1 or not {*values[6::3]} <= {0, 1, 2}:
        return False
    if len(values) % 2 or 2 in values[6::3]:
        return True
    # The flags may be a polygon's points on the image's edges. Keypoints lie in their box.
    x, y, width, height = values[:4]
    return max(abs(x - 0.5) + width / 2, abs(y - 0.5) + height / 2) <= 0.51 and all(
        abs(across - x) <= 0.6 * width and abs(down - y) <= 0.6 * height
        if seen
        else across == down == 0
        for across, down, seen in zip(values[4::3], values[5::3], values[6::3], strict=True)
    )


def read_labels(files: Iterable[Path]) -> list[Record]:
    legends: dict[Path, Legend] = {}
    records = []
    for file in files:
        if file.parent not in legends:
            legends[file.parent] = Legend.near(file.parent)
        annotations = legends[file.parent].annotations(file)
        records.append(
            Record(
                file,
                "",
                annotations,
                sidecar=True,
                fractions=True,
                classes=legends[file.parent].classes,
            )
        )
    return records


def is_description(file: Path) -> bool:
    keys = _keys(file) if file.suffix.lower() in DESCRIPTIONS else set()
    return bool(keys & {"names", "nc", "classes"}) and not keys.isdisjoint(_SPLITS)


def read_description(path: Path, images: Path | None) -> list[Record]:
    """Every image of every split. One without a label file has no objects."""
    with naming(path), expecting("YOLO description"):
        description = _description(path)
        legend, records = Legend.of(description, path.parent), []
        for split, name, place in _split_places(description, path, images):
            if place:
                found = images_under(place) if place.is_dir() else listed_images(place, images)
                records += [r._replace(split=split) for r in labelled(found, legend, path)]
            elif split != "test":  # Roboflow names one even if there is none
                records.append(Record(path, name, [], split=split))  # a fault only if it is used
        if not records:
            raise Error("it names no images under train, val or test")
        return records


def _split_places(
    description: dict[str, Any], path: Path, images: Path | None
) -> Iterator[tuple[str, str, Path | None]]:
    """Each split, a folder or list that the description names for it, and where that is."""
    home, root = path.parent, description.get("path", "").replace("\\", "/")
    own = PurePosixPath(root).name
    bases = [*([images] if images else []), home / root, home, home / own]
    darknet = path.suffix.lower() == ".data"  # its paths start from the working folder
    # Ultralytics' paths start from a folder named datasets, in the project or beside it.
    stores = [home / "datasets", absolute(home).parent / "datasets"]
    further = [Path(root)] if root or darknet else []
    given = {key: description.get(key) or [] for key in _SPLITS}
    names = [
        (k, name) for k, own in given.items() for name in ([own] if isinstance(own, str) else own)
    ]
    if not any(_place(name, bases) for _, name in names):  # or another set might fill a gap
        further += [store / part for store in stores for part in (own, "")]
    for key, name in names:
        yield split_named(key), name, _place(name, bases) or _place(name, further)


def listed_images(listing: Path, images: Path | None) -> list[Path]:
    """A name that leads nowhere stays as it is, to be reported when it is needed."""
    finder = Finder(listing.parent, images)
    names = read_image_list(listing)
    return [finder.find(Record(listing, name, [])) or Path(name) for name in names]


def labelled(images: Sequence[Path], legend: Legend | None, source: Path) -> Iterator[Record]:
    pairs = list(zip(images, label_files(images), strict=True))
    taken = {file for image, file in pairs if file and image.suffix.lower() in USUAL_SUFFIXES}
    twins = {i for i, file in pairs if file in taken and i.suffix.lower() not in USUAL_SUFFIXES}
    if twins:
        names = some(sorted(image.name for image in twins))
        _log.warning("%s: left out, since other images have their labels: %s", source, names)
    for image, file in pairs:
        if image in twins:
            continue
        if file:
            legend = legend or Legend.near(file.parent)
        annotations = legend.annotations(file) if file and legend else []
        name = str(absolute(image) if image.exists() else image)
        classes = legend.classes if legend else ()
        yield Record(source, name, annotations, fractions=bool(file), classes=classes)


def label_files(images: Sequence[Path]) -> Iterator[Path | None]:
    """Under labels/ in place of the last images/, or else beside the image."""
    stems = {image.stem for image in images}

    @cache
    def renamed(folder: Path) -> dict[str, list[Path]]:
        """The label files that are not named exactly as an image is."""
        files = defaultdict(list)
        for file in folder.glob("[!.]*.[tT][xX][tT]"):
            if file.stem not in stems:
                for stem in {plain_stem(file.stem), stem_before_upload(file.stem)}:
                    files[stem].append(file)
        return files

    for image in images:
        *folders, _ = absolute(image).parts
        at = [n for n, name in enumerate(folders) if name.lower() in ("images", "jpegimages")][-1:]
        places = [
            Path(*folders[:n], own, *folders[n + 1 :]) for n in at for own in ("labels", "Labels")
        ] + [image.parent]
        exact = (place / f"{image.stem}{end}" for place in places for end in (".txt", ".TXT"))
        if file := next(filter(os.path.isfile, exact), None):
            yield file
            continue
        files = [
            file for place in places for file in renamed(place).get(plain_stem(image.name), [])
        ]
        if len(set(map(os.path.realpath, files))) > 1:
            raise Error(f"the labels of {image} could be any of {some(sorted(files))}")
        yield files[0] if files else None


def _keys(file: Path) -> set[str]:
    with suppress(Error, OSError):  # a binary file may be named .data too
        text = read_text(file, _MAX_DESCRIPTION_BYTES)
        return set(re.findall(r"(?m)^[ {]*[\"']?(\w+)[\"']? *[:=]", text))
    return set()


def _description(path: Path) -> dict[str, Any]:
    text = read_text(path, _MAX_DESCRIPTION_BYTES)
    if path.suffix.lower() == ".data":
        return {key: value.strip() for key, value in re.findall(r"(?m)^ *(\w+) *=(.*)", text)}
    try:
        found = yaml.load(text, yaml.BaseLoader)  # all is text, even a class named "no"
    except yaml.YAMLError as error:
        raise Error(f"this is not well-formed YAML: {brief(error)}") from error
    if not isinstance(found, dict):
        raise Error("expected the keys train, val and names")
    return {key: value for key, value in found.items() if value not in ("", "null", "~")}


def _class_list(file: Path) -> list[str]:
    return [line.strip() for line in read_text(file).strip().splitlines()]


def _place(name: str, bases: Sequence[Path]) -> Path | None:
    """A path as written, or else less its first folders: Roboflow's ../, or another machine's."""
    parts = PurePosixPath(name.replace("\\", "/")).parts or (".",)
    for start in range(len(parts)):
        if split_named(*parts[-2:]) and not split_named(*parts[start:]):
            break
        places = (base.joinpath(*parts[start:]) for base in bases)
        if place := next(filter(os.path.exists, places), None):
            return place
    return None
