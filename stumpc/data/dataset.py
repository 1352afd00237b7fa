"""The one way in for annotations: a file or folder in any known format, with classes and splits."""

import logging
import os
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from pathlib import Path
from unicodedata import normalize

from stumpc.data.annotations import Annotation, Record, in_natural_order
from stumpc.data.discovery import read_file, read_folder
from stumpc.data.orientation import upright_annotations
from stumpc.data.places import Finder, absolute
from stumpc.data.samples import Sample
from stumpc.data.splits import list_split, split_named
from stumpc.data.unknown import KNOWN
from stumpc.errors import Error
from stumpc.formats.files import PathLike, as_path, naming
from stumpc.formats.parsing import some
from stumpc.formats.tables.headings import loosely
from stumpc.model.limits import MAX_LANDMARKS

ALL = "all"
_log = logging.getLogger("stumpc")


@dataclass(frozen=True)
class Dataset:
    """Images are looked for only when their split is asked for."""

    path: Path
    records: list[Record]
    images: Path | None = None
    listed: bool = False  # lists state which images each split has

    @cached_property
    def splits(self) -> list[str]:
        return sorted({record.split for record in self.records} - {""})

    @cached_property
    def classes(self) -> list[str]:
        """Those with a box in any split, in the data set's order. Boxes without one give ""."""
        annotations = (a for r in self.records for a in r.annotations if not (a.empty or a.ignored))
        found = {self._spellings[annotation.label] for annotation in annotations}
        return [name for name in self.names if name in found]

    @cached_property
    def names(self) -> tuple[str, ...]:
        """The classes that its files list, in their order, and then the others, sorted."""
        listed = [self._spellings[name] for own in self._class_lists for name in own]
        others = sorted(self._spellings.values(), key=in_natural_order)
        return tuple(dict.fromkeys([*listed, *others]))

    def training_split(self) -> str:
        for split in ("train", "trainval"):
            if split in self.splits:
                return split
        if not {"val", "test"} & {*self.splits}:
            return ALL
        if any(not record.split for record in self.records):
            return ""
        raise Error(f"{self.path}: it has no training split; {self._choices}")

    def held_out_split(self) -> str:
        """Test, unless only val has boxes."""
        held_out = [split for split in ("test", "val") if split in self.splits]
        with_boxes = {record.split for record in self.records if record.annotations}
        if held_out:
            return min(held_out, key=lambda split: split not in with_boxes)
        if not {"train", "trainval"} & {*self.splits}:
            return ALL
        raise Error(f"{self.path}: it has no test or val split; {self._choices}")

    def records_of(self, split: str) -> list[Record]:
        """The split "" holds the images that are in no other."""
        name = str(split).lower()
        if name not in (ALL, "", *self.splits):
            name = split_named(name)
            if name not in self.splits:
                raise Error(f"{self.path}: it has no split named {split!r}; {self._choices}")
        return [record for record in self.records if name in (ALL, record.split)]

    def samples(self, split: str = ALL) -> list[Sample]:
        return self.samples_of(self.records_of(split))

    def samples_of(self, records: list[Record]) -> list[Sample]:
        """Each image once, with its boxes in upright pixels, less the empty ones."""
        with naming(self.path):
            records, images = self._located(records)
            by_image = _merged(records, images, upright_annotations(records, images))
        if empty := sum(
            annotation.empty for annotations in by_image.values() for annotation in annotations
        ):
            boxes = "box" if empty == 1 else "boxes"
            _log.warning("%s: skipped %s empty %s", self.path, f"{empty:,}", boxes)
        names = self._spellings
        parts = {
            name
            for annotations in by_image.values()
            for a in annotations
            for name, _ in a.landmarks
        }
        # One past the limit is enough for a trainer that uses them to refuse.
        order = sorted(parts, key=lambda n: (len(n) * n.isdigit(), n))[: MAX_LANDMARKS + 1]
        return [
            Sample.annotated(
                image,
                [a._replace(label=names[a.label]) for a in annotations if not a.empty],
                order,
                self.names,
            )
            for image, annotations in by_image.items()
        ]

    def finder(self) -> Finder:
        return Finder(self.path if self.path.is_dir() else self.path.parent, self.images)

    def _located(self, records: list[Record]) -> tuple[list[Record], list[Path]]:
        """YOLO's tools go by the images, so they pass over a few labels whose images are gone."""
        finder = self.finder()
        images = list(map(finder.find, records))
        if lost := [
            record
            for record, image in zip(records, images, strict=True)
            if not image and not record.optional
        ]:
            if 2 * len(lost) > len(records) or not all(r.fractions and r.sidecar for r in lost):
                raise finder.missing(lost)
            files = some([record.file.name for record in lost])
            _log.warning("%s: left out, since their images are gone: %s", self.path, files)
        return list(compress(records, images)), list(filter(None, images))

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """Labels that differ only in case or spacing are one class, unless a file lists both."""
        counts = Counter(a.label for record in self.records for a in record.annotations)
        apart = set[str]()
        for own in self._class_lists:
            apart |= {key for key, count in Counter(map(loosely, own)).items() if count > 1}
            counts.update(dict.fromkeys(own, 0))
        usual = {
            loosely(label): normalize("NFC", " ".join(label.split()))
            for label, _ in reversed(counts.most_common())
        }
        return {name: name if loosely(name) in apart else usual[loosely(name)] for name in counts}

    @cached_property
    def _class_lists(self) -> list[tuple[str, ...]]:
        """The longest first."""
        return sorted(dict.fromkeys(r.classes for r in self.records), key=len, reverse=True)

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
        records, listed = read_folder(path, folder)
    elif sets:
        own = [r for r in read_folder(sets[0].parent, folder)[0] if r.split == list_split(path)]
        path, records, listed = sets[0].parent, [record._replace(split="") for record in own], True
    else:
        records = read_file(path, folder)
        listed = any(record.fractions and not record.sidecar for record in records)  # YOLO's lists
    return Dataset(path, records, folder, listed) if records else None


def read_dataset(path: PathLike, images: PathLike | None = None) -> Dataset:
    if dataset := find_dataset(path, images):
        return dataset
    raise Error(f"{path}: no annotations: expected {KNOWN}")


def _merged(
    records: list[Record], images: list[Path], annotations: list[list[Annotation]]
) -> dict[Path, list[Annotation]]:
    """Files may repeat each other, as COCO's instances and keypoints do, but not differ."""
    by_image: dict[Path, dict[Path, list[Annotation]]] = defaultdict(dict)
    paths, seen = dict[str, Path](), set[object]()
    for record, image, own in zip(records, images, annotations, strict=True):
        path = paths.setdefault(os.path.realpath(image), image)
        if (path, record.file, *own) not in seen:  # a record repeats for each of its splits
            seen.add((path, record.file, *own))
            by_image[path].setdefault(record.file, []).extend(own)
    merged = {}
    for image, by_file in by_image.items():
        fullest, boxes = max(by_file.items(), key=lambda item: len(item[1]))
        best = {_identity(annotation): annotation for annotation in boxes}
        for file, own in by_file.items():
            if not best.keys() >= set(map(_identity, own)):
                raise Error(f"{fullest} and {file} give different boxes for {image}; name one")
            best |= {_identity(a): a for a in own if a.landmarks}
        merged[image] = [a if a.landmarks else best[_identity(a)] for a in boxes]
    return merged


def _identity(annotation: Annotation) -> object:
    return annotation.box, annotation.label, annotation.ignored
