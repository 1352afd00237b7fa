"""Chooses the images that `evaluate` scores, and gives each its true boxes."""

import logging
import os
import stat
from collections.abc import Iterable, Sized
from pathlib import Path
from typing import Any, Literal

from stumpc.data.annotations import Record
from stumpc.data.arrays import EachImage, samples_from_arrays
from stumpc.data.dataset import ALL, Dataset, read_dataset
from stumpc.data.places import images_under
from stumpc.data.samples import Sample
from stumpc.data.splits import split_named, stem_of
from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import ImageLike

Images = PathLike | Iterable["ImageLike | Sample"]
GivenBoxes = PathLike | EachImage | None
Unlisted = Literal["empty", "skip"]

_log = logging.getLogger("stumpc")


def held_out_samples(
    images: Images,
    boxes: GivenBoxes,
    split: str | None = None,
    unlisted: Unlisted | None = None,
    labels: EachImage | None = None,
) -> list[Sample]:
    if unlisted not in (None, "empty", "skip"):
        raise Error(f"unlisted must be empty or skip, not {unlisted!r}")
    if labels is not None and (boxes is None or isinstance(boxes, str | os.PathLike)):
        raise Error("labels go with an array of boxes for each image")
    if isinstance(images, str | os.PathLike):
        if boxes is None:
            dataset = read_dataset(images)
            return _of_dataset(dataset, _records(dataset, split), unlisted)
        with naming(images):
            is_folder = stat.S_ISDIR(Path(images).stat().st_mode)
        if is_folder and isinstance(boxes, str | os.PathLike):
            return _of_folder(read_dataset(boxes, images), Path(images), split, unlisted)
        images = images_under(Path(images)) if is_folder else [images]
    if not isinstance(images, Iterable):
        raise Error(f"evaluation needs a folder or a list of images, not {type(images).__name__}")
    sources: list[Any] = list(images)
    if boxes is None and all(isinstance(source, Sample) for source in sources):
        return sources
    if isinstance(boxes, str | os.PathLike):
        return _of_list(boxes, sources, split, unlisted)
    if not isinstance(boxes, Sized):
        raise Error("evaluation needs boxes: an annotation file, or an array for each image")
    return samples_from_arrays(sources, boxes, labels)


def _records(dataset: Dataset, split: str | None) -> list[Record]:
    chosen = dataset.held_out_split() if split is None else split
    records = dataset.records_of(chosen)
    if split is None and chosen == ALL:
        if split_named(*dataset.path.parts[-2:]) not in ("val", "test"):
            _log.warning("%s: it has no splits, so every image is scored", dataset.path)
    elif split is None:
        _log.warning("%s: scoring its %s split", dataset.path, chosen)
        trained = {(r.file, r.image) for r in dataset.records if r.split == "train"}
        if seen := len(trained & {(r.file, r.image) for r in records}):
            _log.warning("%s of its images are in the train split too", f"{seen:,}")
    return records


def _of_dataset(dataset: Dataset, records: list[Record], unlisted: Unlisted | None) -> list[Sample]:
    """Unless lists say which images belong, those beside the annotated ones do too."""
    samples = dataset.samples_of(records)
    if dataset.listed:
        return samples
    folders = {Path(str(sample.source)).parent for sample in samples}
    beside = [
        image
        for folder in sorted(folders)
        for image in images_under(folder)
        if image.parent == folder
    ]
    return _with_unlisted(samples, _unnamed(beside, samples, dataset, records), unlisted)


def _of_folder(
    dataset: Dataset, folder: Path, split: str | None, unlisted: Unlisted | None
) -> list[Sample]:
    """A folder that holds just one of the splits chooses it."""
    images = images_under(folder)
    if dataset.splits and split is None:
        inside = _records_of(images, dataset)
        if not inside:
            raise Error(f"{dataset.path} names none of the images in {folder}")
        held_out = {"test", "val"} & {record.split for record in inside}
        whole = len({record.split for record in inside}) > 1 and held_out
        records = _records(dataset, None) if whole else inside
    else:
        records = _records(dataset, split)
    samples = dataset.samples_of(records)
    if own := split_named(folder.name):  # one file may annotate both train/ and test/
        real = set(map(os.path.realpath, images))
        samples = [p for p in samples if _real(p) in real or _split_of(p.source) in ("", own)]
    if dataset.listed:
        return samples
    return _with_unlisted(samples, _unnamed(images, samples, dataset, records), unlisted)


def _of_list(
    boxes: PathLike, sources: list[Any], split: str | None, unlisted: Unlisted | None
) -> list[Sample]:
    if not all(isinstance(source, str | os.PathLike) for source in sources):
        raise Error("an annotation file needs the images as paths; for arrays, give the boxes too")
    images = [Path(source) for source in sources]
    home = os.path.commonpath([image.absolute().parent for image in images]) if images else None
    dataset = read_dataset(boxes, home)
    records = _records_of(images, dataset, ALL if split is None else split)
    samples = dataset.samples_of(records)
    others = _unnamed(images, samples, dataset, dataset.records if split is None else records)
    return _with_unlisted(samples, others, unlisted)


def _records_of(images: list[Path], dataset: Dataset, split: str = ALL) -> list[Record]:
    finder, real = dataset.finder(), set(map(os.path.realpath, images))
    with naming(dataset.path):
        places = [(record, finder.find(record)) for record in dataset.records_of(split)]
    return [record for record, place in places if place and os.path.realpath(place) in real]


def _unnamed(
    images: list[Path], samples: list[Sample], dataset: Dataset, records: list[Record]
) -> list[Path]:
    """The images that are neither among the samples nor in another split."""
    named, chosen = set(map(_real, samples)), {record.split for record in records}
    elsewhere = {stem_of(r.image or r.file.stem) for r in dataset.records if r.split not in chosen}
    other_splits = {*dataset.splits} - chosen
    return [
        image
        for image in images
        if os.path.realpath(image) not in named
        and stem_of(image.name) not in elsewhere
        and _split_of(image) not in other_splits
    ]


def _with_unlisted(
    samples: list[Sample], others: list[Path], unlisted: Unlisted | None
) -> list[Sample]:
    counted = f"{len(others):,} of the {len(others) + len(samples):,} images"
    if unlisted is None and len(others) > len(samples):
        raise Error(
            f"{counted} are not in the annotations; give --unlisted skip if they belong to "
            "another split, or --unlisted empty if they show no objects"
        )
    if unlisted is None and others:
        _log.warning("%s are not in the annotations, and count as having no objects", counted)
    return samples if unlisted == "skip" else [*samples, *map(Sample, others)]


def _split_of(image: object) -> str:
    return split_named(*Path(str(image)).parts[-3:-1])


def _real(sample: Sample) -> str:
    return os.path.realpath(str(sample.source))
