"""Turns whatever a user gives as positives, backgrounds or annotations into pictures."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import ImageLike, Pixels, find_images, grey
from stumpc.formats.tables.headings import loosely
from stumpc.formats.training.boxes_csv import read_boxes_csv
from stumpc.formats.training.coco import read_coco
from stumpc.formats.training.marks import Box, Mark, locate, some
from stumpc.formats.training.opencv_lists import read_image_list, read_info
from stumpc.formats.training.patches import read_stack, read_vec
from stumpc.formats.training.voc import read_voc

Boxes = NDArray[np.float64]

_ANNOTATIONS: dict[str, Callable[[Path], list[Mark]]] = {
    ".csv": read_boxes_csv, ".tsv": read_boxes_csv, ".json": read_coco, ".xml": read_voc,
    ".dat": read_info, ".txt": read_info, ".lst": read_info, ".info": read_info,
}  # fmt: skip
_LISTS = (".txt", ".dat", ".lst")
_STACKS = (".npz", ".npy")


@dataclass(frozen=True, eq=False)
class Picture:
    """An image, read when needed. Without `boxes` it is a crop of one object, or a background."""

    source: ImageLike
    boxes: Boxes | None = None
    ignored: Boxes = field(default_factory=lambda: np.empty((0, 4)))

    def pixels(self) -> Pixels:
        return grey(self.source)

    def objects(self, pixels: Pixels | None = None) -> Boxes:
        """The box of each object. Given the pixels, it checks that each is in the image."""
        if self.boxes is None:
            height, width = (self.pixels() if pixels is None else pixels).shape
            return np.array([[0, 0, width, height]], np.float64)
        if pixels is not None:
            size, corners, extents = pixels.shape[::-1], self.boxes[:, :2], self.boxes[:, 2:]
            centres = corners + extents / 2
            for box in self.boxes[((centres < 0) | (centres > size) | (extents / 2 > size)).any(1)]:
                name = self.source if isinstance(self.source, Path) else "an image"
                numbers = " ".join(f"{value:g}" for value in box)
                raise Error(
                    f"{name}: box {numbers} is mostly outside its {size[0]}x{size[1]} image"
                )
        return self.boxes


# A path, a stack of images, or a list of paths, images and pictures.
Source = PathLike | NDArray[Any] | Iterable[Any]


def read_positives(
    source: Source,
    window: tuple[int, int] | None = None,
    label: str | None = None,
    images: PathLike | None = None,
) -> list[Picture]:
    """`window` gives the shape of a .vec file's samples; it is 24x24 by default."""

    def from_path(path: Path) -> Iterable[Picture]:
        suffix = path.suffix.lower()
        if _annotation_files(path):
            return read_annotations(path, label, images)
        if label is not None:
            raise Error(f"{path}: crops have no labels to choose {label!r} from")
        with naming(path):
            if suffix == ".vec":
                return _pictures_of(read_vec(path, *window or (24, 24)))
            if suffix in _STACKS:
                return _pictures_of(read_stack(path, ("positives", "images", "patches")))
        return map(Picture, find_images(path))

    pictures = list(_gather(source, from_path))
    if all(picture.boxes is not None and not len(picture.boxes) for picture in pictures):
        raise Error("too few positives: there are no crops and no boxes")
    return pictures


def read_backgrounds(source: Source) -> list[Picture]:
    def from_path(path: Path) -> Iterable[Picture]:
        with naming(path):
            if path.suffix.lower() in _STACKS:
                return _pictures_of(read_stack(path, ("negatives", "backgrounds", "images")))
            if path.suffix.lower() in _LISTS:
                if not (names := read_image_list(path)):
                    raise Error("the list names no images")
                return map(Picture, locate(names, [path.parent, Path()]).values())
        return map(Picture, find_images(path))

    return list(_gather(source, from_path))


def read_annotations(
    path: PathLike, label: str | None = None, images: PathLike | None = None
) -> list[Picture]:
    """Every image that an annotation file, or a folder of VOC files, names, with its boxes."""
    path, marks = Path(path), []
    for file in _annotation_files(path):
        marks += _ANNOTATIONS[file.suffix.lower()](file)
    with naming(path):
        if not marks:
            path.stat()
            raise Error("no annotations: expected a boxes CSV, COCO JSON, VOC XML or info.dat")
        wanted = _chosen_label(marks, label)
        places = locate((mark.image for mark in marks), _image_folders(path, images))
    boxes: dict[Path, dict[bool, list[Box]]] = {
        place: defaultdict(list) for place in places.values()
    }
    for mark in marks:
        if mark.box and loosely(mark.label) == wanted:
            boxes[places[mark.image]][mark.ignored].append(mark.box)
    return [
        Picture(
            place, *(np.array(kinds[ignored], float).reshape(-1, 4) for ignored in (False, True))
        )
        for place, kinds in boxes.items()
    ]


def _gather(source: Source, from_path: Callable[[Path], Iterable[Picture]]) -> Iterator[Picture]:
    if isinstance(source, np.ndarray):
        yield from _pictures_of(source)
        return
    if not isinstance(source, str | os.PathLike | Iterable):
        raise Error(f"expected a path, an array or a list of images, not {type(source).__name__}")
    for item in [source] if isinstance(source, str | os.PathLike) else source:
        if isinstance(item, str | os.PathLike):
            with naming(item):
                Path(item).stat()
            yield from from_path(Path(item))
        else:
            yield item if isinstance(item, Picture) else Picture(item)


def _pictures_of(stack: NDArray[Any]) -> list[Picture]:
    if stack.dtype != np.uint8 or stack.ndim not in (3, 4) or 0 in stack.shape[1:]:
        raise Error(
            f"expected uint8 images of shape (N, height, width), not {stack.dtype} of {stack.shape}"
        )
    return [Picture(grey(image)) for image in stack]


def _annotation_files(path: Path) -> list[Path]:
    """The file itself, or the VOC files of a folder or of its Annotations folder."""
    if not path.is_dir():
        return [path] if path.suffix.lower() in _ANNOTATIONS else []
    return sorted(
        file
        for where in ("", "[Aa]nnotations/")
        for file in path.glob(f"{where}[!.]*.[xX][mM][lL]")
    )


def _image_folders(path: Path, images: PathLike | None) -> list[Path]:
    home = path if path.is_dir() else path.parent
    usual = [base / name for base in (home, home / "..") for name in ("images", "JPEGImages")]
    return [home, *usual, Path()] if images is None else [Path(images), home, Path()]


def _chosen_label(marks: list[Mark], label: str | None) -> str:
    labels = sorted({loosely(mark.label) for mark in marks if mark.box})
    if label is None and len(labels) > 1:
        raise Error(f"choose one of its labels with --label: {some(labels, 10)}")
    if label is not None and loosely(label) not in labels:
        raise Error(f"no box has the label {label!r}; it has: {some(labels, 10) or 'no labels'}")
    return "".join(labels) if label is None else loosely(label)
