"""Turns whatever a user gives as positives or backgrounds into samples."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.data.annotations import Record
from stumpc.data.arrays import EachImage, samples_from_arrays
from stumpc.data.dataset import ALL, Dataset, find_dataset, read_dataset
from stumpc.data.discovery import ANNOTATION_SUFFIXES
from stumpc.data.places import Finder
from stumpc.data.readers.opencv_lists import read_image_list
from stumpc.data.samples import Sample, chosen_class, class_named, classes_of
from stumpc.data.unknown import refuse_unknown_annotations
from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import find_images
from stumpc.formats.patches import read_stack, read_vec

# A path, a stack of images, or a list of paths, images and samples.
Source = PathLike | NDArray[Any] | Iterable[Any]

_LISTS = (".txt", ".dat", ".lst")
_STACKS = (".npz", ".npy")
_log = logging.getLogger("stumpc")


def read_positives(
    source: Source,
    window: tuple[int, int] | None = None,
    label: str | None = None,
    images: PathLike | None = None,
    split: str | None = None,
    several: bool = False,
    boxes: EachImage | None = None,
    labels: EachImage | None = None,
) -> list[Sample]:
    """Crops, or the annotated images of the training split.

    `window` gives the shape of a .vec file's samples; it is 24x24 by default.
    With `several`, every class is kept unless `label` chooses one; it also names objects that
    have no class.
    With `boxes`, the source is the images that they and the `labels` belong to.
    """

    def from_path(path: Path) -> Iterable[Sample]:
        suffix = path.suffix.lower()
        if suffix in ANNOTATION_SUFFIXES and not path.is_dir():
            return _training_part(read_dataset(path, images), label, split, several)
        if path.is_dir() and (dataset := find_dataset(path, images)):
            return _training_part(dataset, label, split, several)
        if split is not None:
            raise Error(f"{path}: crops have no splits to choose {split!r} from")
        if label is not None and not several:
            raise Error(f"{path}: crops have no labels to choose {label!r} from")
        if path.is_dir():
            refuse_unknown_annotations(path)
        with naming(path):
            if suffix == ".vec":
                return _samples_of(read_vec(path, *window or (24, 24)))
            if suffix in _STACKS:
                return _samples_of(read_stack(path, ("positives", "images", "patches")))
        return map(Sample, find_images(path))

    if boxes is not None:
        samples = samples_from_arrays(source, boxes, labels)
        if (wanted := _wanted(classes_of(samples), label, several)) is not None:
            samples = [sample.only(wanted) for sample in samples]
    elif labels is not None:
        raise Error("labels name the class of each box, so give the boxes too")
    else:
        samples = list(_gather(source, from_path))
    if all(sample.boxes is not None and not len(sample.boxes) for sample in samples):
        raise Error("too few positives: there are no crops and no boxes")
    if several and label is not None:
        name = class_named(str(label), classes_of(samples)) or str(label)
        return [sample.named(name) for sample in samples]
    return samples


def read_backgrounds(source: Source) -> list[Sample]:
    def from_path(path: Path) -> Iterable[Sample]:
        with naming(path):
            if path.suffix.lower() in _STACKS:
                return _samples_of(read_stack(path, ("negatives", "backgrounds", "images")))
            if path.suffix.lower() in _LISTS:
                if not (names := read_image_list(path)):
                    raise Error("the list names no images")
                finder = Finder(path.parent)
                found = {name: finder.find(Record(path, name, [])) for name in names}
                if lost := [Record(path, name, []) for name in found if not found[name]]:
                    raise finder.missing(lost)
                return map(Sample, filter(None, found.values()))
        return map(Sample, find_images(path))

    return list(_gather(source, from_path))


def read_annotations(
    path: PathLike, label: str | None = None, images: PathLike | None = None
) -> list[Sample]:
    """Every annotated image, of whatever split, with the boxes of one class."""
    return _training_part(read_dataset(path, images), label, ALL, several=False)


def _training_part(
    dataset: Dataset, label: str | None, split: str | None, several: bool
) -> list[Sample]:
    with naming(dataset.path):
        wanted = _wanted(dataset.classes, label, several)
    chosen = dataset.training_split() if split is None else split
    samples = dataset.samples(chosen)
    if split is None and chosen != ALL:
        part = f"{chosen} split" if chosen else "images that are not held out"
        _log.warning("%s: training on its %s (%s images)", dataset.path, part, len(samples))
    return samples if wanted is None else [sample.only(wanted) for sample in samples]


def _wanted(classes: list[str], label: str | None, several: bool) -> str | None:
    """The one class to keep, or None for them all."""
    keeps_all = several and (label is None or not any(classes))
    return None if keeps_all else chosen_class(classes, label)


def _gather(source: Source, from_path: Callable[[Path], Iterable[Sample]]) -> Iterator[Sample]:
    if isinstance(source, np.ndarray):
        yield from _samples_of(source)
        return
    if not isinstance(source, str | os.PathLike | Iterable):
        raise Error(f"expected a path, an array or a list of images, not {type(source).__name__}")
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        if isinstance(item, str | os.PathLike):
            with naming(item):
                Path(item).stat()
            yield from from_path(Path(item))
        else:
            yield item if isinstance(item, Sample) else Sample(item)


def _samples_of(stack: NDArray[Any]) -> list[Sample]:
    if stack.dtype != np.uint8 or stack.ndim not in (3, 4) or 0 in stack.shape[1:]:
        raise Error(
            f"expected uint8 images of shape (N, height, width), not {stack.dtype} of {stack.shape}"
        )
    return list(map(Sample, stack))
