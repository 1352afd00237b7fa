"""The one way in for annotations: a file or folder in any known format, with classes and splits."""

import logging
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming
from stumpc.formats.tables.headings import loosely
from stumpc.formats.training.discovery import read_file, read_folder
from stumpc.formats.training.marks import Entry, Mark, some
from stumpc.formats.training.orientation import upright_marks
from stumpc.formats.training.pictures import Picture
from stumpc.formats.training.places import Finder, absolute
from stumpc.formats.training.splits import list_split, split_named
from stumpc.model.limits import MAX_LANDMARKS

ALL = "all"
_log = logging.getLogger("stumpc")


@dataclass(frozen=True)
class Dataset:
    """Images are looked for only when their split is asked for."""

    path: Path
    entries: list[Entry]
    images: Path | None = None
    listed: bool = False  # lists state which images each split has

    @cached_property
    def splits(self) -> list[str]:
        return sorted({entry.split for entry in self.entries} - {""})

    @cached_property
    def classes(self) -> list[str]:
        """Those of every split, sorted. Boxes without a class give ""."""
        marks = (m for entry in self.entries for m in entry.marks if not m.empty and not m.ignored)
        return sorted({self._spellings[label] for label in {mark.label for mark in marks}})

    def training_split(self) -> str:
        for split in ("train", "trainval"):
            if split in self.splits:
                return split
        if not {"val", "test"} & {*self.splits}:
            return ALL
        if any(not entry.split for entry in self.entries):
            return ""
        raise Error(f"{self.path}: it has no training split; {self._choices}")

    def held_out_split(self) -> str:
        """Test, unless only val has boxes."""
        held_out = [split for split in ("test", "val") if split in self.splits]
        with_boxes = {entry.split for entry in self.entries if entry.marks}
        if held_out:
            return min(held_out, key=lambda split: split not in with_boxes)
        if not {"train", "trainval"} & {*self.splits}:
            return ALL
        raise Error(f"{self.path}: it has no test or val split; {self._choices}")

    def entries_of(self, split: str) -> list[Entry]:
        """The split "" holds the images that are in no other."""
        name = str(split).lower()
        if name not in (ALL, "", *self.splits):
            name = split_named(name)
            if name not in self.splits:
                raise Error(f"{self.path}: it has no split named {split!r}; {self._choices}")
        return [entry for entry in self.entries if name in (ALL, entry.split)]

    def pictures(self, split: str = ALL) -> list[Picture]:
        return self.pictures_of(self.entries_of(split))

    def pictures_of(self, entries: list[Entry]) -> list[Picture]:
        """Each image once, with its boxes in upright pixels, less the empty ones."""
        with naming(self.path):
            entries, images = self._located(entries)
            by_image = _merged(entries, images, upright_marks(entries, images))
        if empty := sum(mark.empty for marks in by_image.values() for mark in marks):
            boxes = "box" if empty == 1 else "boxes"
            _log.warning("%s: skipped %s empty %s", self.path, f"{empty:,}", boxes)
        names = self._spellings
        parts = {name for marks in by_image.values() for m in marks for name, _ in m.landmarks}
        # One past the limit is enough for a trainer that uses them to refuse.
        order = sorted(parts, key=lambda n: (len(n) * n.isdigit(), n))[: MAX_LANDMARKS + 1]
        return [
            Picture.marked(
                image, [m._replace(label=names[m.label]) for m in marks if not m.empty], order
            )
            for image, marks in by_image.items()
        ]

    def finder(self) -> Finder:
        return Finder(self.path if self.path.is_dir() else self.path.parent, self.images)

    def _located(self, entries: list[Entry]) -> tuple[list[Entry], list[Path]]:
        """YOLO's tools go by the images, so they pass over a few labels whose images are gone."""
        finder = self.finder()
        images = list(map(finder.find, entries))
        if lost := [entry for entry, image in zip(entries, images, strict=True) if not image]:
            if 2 * len(lost) > len(entries) or not all(e.fractions and e.sidecar for e in lost):
                raise finder.missing(lost)
            files = some([entry.file.name for entry in lost])
            _log.warning("%s: left out, since their images are gone: %s", self.path, files)
        return list(compress(entries, images)), list(filter(None, images))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Labels that differ only in case or spacing are one class, under its usual spelling."""
        counts = Counter(mark.label for entry in self.entries for mark in entry.marks)
        usual = {
            loosely(label): " ".join(label.split()) for label, _ in reversed(counts.most_common())
        }
        return {label: usual[loosely(label)] for label in counts}

    @property
    def _choices(self) -> str:
        return f"choose with --split from: {some([*self.splits, ALL], 10)}"


def find_dataset(path: PathLike, images: PathLike | None = None) -> Dataset | None:
    """The annotations of a file or folder, if it has any. `images` is where their images are."""
    path, folder = as_path(path), None if images is None else as_path(images)
    for given in filter(None, (path, folder)):
        with naming(given):
            given.stat()
    sets = [up for up in absolute(path).parents[:2] if up.name.lower() == "imagesets"]
    if path.is_dir():
        entries, listed = read_folder(path, folder)
    elif sets:
        own = [e for e in read_folder(sets[0].parent, folder)[0] if e.split == list_split(path)]
        path, entries, listed = sets[0].parent, [entry._replace(split="") for entry in own], True
    else:
        entries = read_file(path, folder)
        listed = any(entry.fractions and not entry.sidecar for entry in entries)  # YOLO's lists
    return Dataset(path, entries, folder, listed) if entries else None


def read_dataset(path: PathLike, images: PathLike | None = None) -> Dataset:
    if dataset := find_dataset(path, images):
        return dataset
    raise Error(
        f"{path}: no annotations: expected YOLO, COCO, Pascal VOC, LabelMe, CVAT, imglab, "
        "a boxes CSV or info.dat"
    )


def _merged(
    entries: list[Entry], images: list[Path], marks: list[list[Mark]]
) -> dict[Path, list[Mark]]:
    """Files may repeat each other, as COCO's instances and keypoints do, but not differ."""
    by_image: dict[Path, dict[Path, list[Mark]]] = defaultdict(dict)
    paths, seen = dict[str, Path](), set[object]()
    for entry, image, own in zip(entries, images, marks, strict=True):
        path = paths.setdefault(os.path.realpath(image), image)
        if (path, entry.file, *own) not in seen:  # an entry repeats for each of its splits
            seen.add((path, entry.file, *own))
            by_image[path].setdefault(entry.file, []).extend(own)
    merged = {}
    for image, by_file in by_image.items():
        fullest, merged[image] = max(by_file.items(), key=lambda item: len(item[1]))
        for file, own in by_file.items():
            if file != fullest and not set(own) <= set(merged[image]):
                raise Error(f"{fullest} and {file} give different boxes for {image}; name one")
    return merged
