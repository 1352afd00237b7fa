"""The one way in for annotations: a file or folder in any known format, with classes and splits."""

import logging
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming
from stumpc.formats.tables.headings import loosely
from stumpc.formats.training.discovery import read_file, read_folder
from stumpc.formats.training.marks import Entry, Mark, some
from stumpc.formats.training.orientation import upright_marks
from stumpc.formats.training.pictures import Picture
from stumpc.formats.training.places import Finder
from stumpc.formats.training.splits import is_split_list, list_split, split_named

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
        if (
            name not in (ALL, "", *self.splits)
            and (name := split_named(name) or name) not in self.splits
        ):
            raise Error(f"{self.path}: it has no split named {split!r}; {self._choices}")
        return [entry for entry in self.entries if name in (ALL, entry.split)]

    def pictures(self, split: str = ALL) -> list[Picture]:
        return self.pictures_of(self.entries_of(split))

    def pictures_of(self, entries: list[Entry]) -> list[Picture]:
        """Each image once, with its boxes in upright pixels, less the empty ones."""
        with naming(self.path):
            entries = self._with_images(entries)
            images = self.finder().find_all(entries)
            by_image: dict[str, dict[Path, list[Mark]]] = defaultdict(dict)
            paths, seen = dict[str, Path](), set[object]()
            for entry, image, marks in zip(
                entries, images, upright_marks(entries, images), strict=True
            ):
                paths.setdefault(key := os.path.realpath(image), image)
                if (key, entry.file, *marks) not in seen:  # an entry repeats for each of its splits
                    seen.add((key, entry.file, *marks))
                    by_image[key].setdefault(entry.file, []).extend(marks)
            agreed = {paths[key]: _agreed(paths[key], own) for key, own in by_image.items()}
        if empty := sum(mark.empty for marks in agreed.values() for mark in marks):
            _log.warning(
                "%s: skipped %s empty %s", self.path, f"{empty:,}", "box" if empty == 1 else "boxes"
            )
        return [
            Picture.marked(
                image, [m._replace(label=self._spellings[m.label]) for m in marks if not m.empty]
            )
            for image, marks in agreed.items()
        ]

    def finder(self) -> Finder:
        return Finder(self.path if self.path.is_dir() else self.path.parent, self.images)

    def _with_images(self, entries: list[Entry]) -> list[Entry]:
        """YOLO's tools go by the images, so a label file whose image was deleted means nothing."""
        finder = self.finder()
        lost = [e.file for e in entries if e.fractions and e.sidecar and not finder.find(e)]
        if not lost or 2 * len(lost) > len(entries):
            return entries
        _log.warning("%s: left out, since their images are gone: %s", self.path, some(lost))
        gone = set(lost)
        return [entry for entry in entries if entry.file not in gone]

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Labels that differ only in case or spacing are one class, under its usual spelling."""
        counts = Counter(mark.label for entry in self.entries for mark in entry.marks)
        usual = {loosely(label): label for label, _ in reversed(counts.most_common())}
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
    if path.is_dir():
        entries, listed = read_folder(path, folder)
    elif is_split_list(path.absolute()) and "imagesets" in map(
        str.lower, path.absolute().parts[-3:]
    ):
        root = next(p for p in path.absolute().parents if p.name.lower() == "imagesets").parent
        own = [e for e in read_folder(root, folder)[0] if e.split == list_split(path)]
        path, entries, listed = root, [entry._replace(split="") for entry in own], True
    else:
        entries = read_file(path, folder)
        listed = path.suffix.lower() != ".xml" and any(
            e.split or e.fractions > e.sidecar for e in entries
        )
    return Dataset(path, entries, folder, listed) if entries else None


def read_dataset(path: PathLike, images: PathLike | None = None) -> Dataset:
    if dataset := find_dataset(path, images):
        return dataset
    raise Error(
        f"{path}: no annotations: expected YOLO, COCO, Pascal VOC, LabelMe, CVAT, imglab, "
        "a boxes CSV or info.dat"
    )


def _agreed(image: Path, by_file: dict[Path, list[Mark]]) -> list[Mark]:
    """Files may repeat each other, as COCO's instances and keypoints do, but not differ."""
    fullest = max(by_file, key=lambda file: len(by_file[file]))
    for file, marks in by_file.items():
        if file != fullest and not set(marks) <= set(by_file[fullest]):
            raise Error(f"{fullest} and {file} give different boxes for {image}; name one of them")
    return by_file[fullest]
