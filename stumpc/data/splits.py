"""The parts of a data set: what names say about them, and the lists that define them."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from stumpc.data.annotations import Record
from stumpc.data.readers.opencv_lists import read_image_list
from stumpc.formats.images import SUFFIXES
from stumpc.formats.parsing import some

_SPELLINGS = {
    "train": "train", "training": "train", "trainval": "trainval",
    "val": "val", "valid": "val", "validation": "val", "test": "test", "testing": "test",
}  # fmt: skip
_CLASS_FLAG = re.compile(r"\s(-1|0|1)$")  # in VOC's lists for one class, such as cat_train.txt
_log = logging.getLogger("stumpc")


def split_named(*names: str) -> str:
    """The split that a name such as instances_val2017 mentions. Later names count first."""
    for name in reversed(names):
        words = map(str.lower, re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name))
        found = {_SPELLINGS[word] for word in words if word in _SPELLINGS}
        if found == {"train", "val"}:
            return "trainval"
        if len(found) == 1:
            return found.pop()
    return ""


def is_split_list(file: Path) -> bool:
    """VOC's ImageSets/Main/*.txt, or a train.txt and its like."""
    folders = [folder.lower() for folder in file.parts[-3:-1]]
    if "imagesets" in folders:
        return file.suffix.lower() == ".txt" and folders[-1] in ("imagesets", "main")
    return file.suffix.lower() == ".txt" and file.stem.lower() in _SPELLINGS


def by_lists(records: Iterable[Record], lists: Iterable[Path]) -> list[Record]:
    """Each image's record, once for every list that names it. The others are in no split."""
    records, by_stem = list(records), defaultdict(list)
    for record in records:
        by_stem[image_stem(record)].append(record)
    listed: list[Record] = []
    for file in lists:
        lines = read_image_list(file)
        if all(map(_CLASS_FLAG.search, lines)):
            continue
        split, root, absent = list_split(file), _root(file), []
        for line in lines:
            found = by_stem.get(stem_of(line)) or by_stem.get(stem_of(line.split()[0]), [])
            found = [record for record in found if record.file.is_relative_to(root)] or found
            listed += [record._replace(split=split) for record in _closest(found, line)]
            if (
                not found and records[0].fractions
            ):  # YOLO needs no file for an image without objects
                listed.append(Record(file, line, [], split=split, fractions=True))
            elif not found:
                absent.append(line)
        if 0 < len(absent) < len(lines):
            _log.warning("%s: left out, since they have no annotation: %s", file, some(absent))
    named = {(record.file, record.image) for record in listed}
    return listed + [record for record in records if (record.file, record.image) not in named]


def list_split(file: Path) -> str:
    return _SPELLINGS.get(file.stem.lower(), file.stem.lower())


def stem_of(name: str) -> str:
    """An image's name without its folders, letter case and suffix."""
    path = PurePosixPath(name.replace("\\", "/").casefold())
    return path.stem if path.suffix in SUFFIXES else path.name


def image_stem(record: Record) -> str:
    return stem_of(record.file.stem if record.sidecar else record.image)


def _root(file: Path) -> Path:
    sets = [folder for folder in file.parents[:2] if folder.name.lower() == "imagesets"]
    return (sets or [file])[0].parent


def _closest(records: list[Record], line: str) -> list[Record]:
    """Of files with one name, those in the folders that the line names."""
    folders = set(re.split(r"[\\/]", line)[:-1])
    shared = [len(folders.intersection(record.file.parts)) for record in records]
    most = max(shared, default=0)
    return [record for record, count in zip(records, shared, strict=True) if count == most]
