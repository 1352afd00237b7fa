"""Notices annotations that no reader knows, so that their photos are not taken for crops."""

import re
from collections.abc import Iterator
from pathlib import Path

from stumpc.data.places import absolute, files_under, plain_stem
from stumpc.errors import Error
from stumpc.formats.images import SUFFIXES

KNOWN = (
    "YOLO, COCO, Pascal VOC, LabelMe, CVAT, Label Studio, Edge Impulse, Create ML, VIA, imglab, "
    "a boxes CSV or info.dat"
)
_BINARY = (".tfrecord", ".tfrecords", ".record", ".mat", ".parquet", ".arrow")
_STORES = (".npy", ".npz", ".pkl", ".pickle", ".xlsx", ".xls", ".ods", ".h5", ".db", ".sqlite")
_NEVER = re.compile(r"\.(md|py|ipynb|html|xmp|aae|log|c|cpp|h|ino|js|sh|toml)")
_ANNOTATION_NAME = re.compile(r"(?i)ann|label|mask|box|^gt")
_PHOTO_FOLDERS = ("images", "image", "img", "imgs", "jpegimages", "pngimages", "photos", "frames")
_MASK_FOLDER = re.compile(r"(?i)mask|segmentation|annotation|label")
_BOX_WORDS = re.compile(r"(?i)bbox|bndbox|bounding.?box|box_?2d|x_?min|polygon")
_NUMBER = re.compile(r"(?<![\w.:/-])-?\d+(\.\d+)?(?![\w:/-])")
_CONTROLS = re.compile(r"[\x01-\x08\x0e-\x1f]")  # which only a binary file has many of
_MOST_BYTES = 1 << 16  # that are read of a file


def refuse_unknown_annotations(folder: Path) -> None:
    files = list(files_under(folder))
    images = [file for file in files if file.suffix.lower() in SUFFIXES]
    stems = {plain_stem(i.name) for i in images if not _MASK_FOLDER.search(i.parent.name)}
    for file in [*files, *_beside(absolute(folder))]:
        if _describes(file, stems):
            raise Error(
                f"{folder}: {file} seems to annotate its images, in a format that is not known; "
                f"convert it to {KNOWN}, or move it away if the images are crops"
            )


def _beside(folder: Path) -> Iterator[Path]:
    """All that lies beside an images/, or the train.json beside a train/."""
    for other in sorted(folder.parent.glob("[!.]*")):
        if other.is_file() and other.suffix.lower() not in SUFFIXES:
            if folder.name.lower() in _PHOTO_FOLDERS or other.stem == folder.name:
                yield other
        elif folder.name.lower() in _PHOTO_FOLDERS and _ANNOTATION_NAME.search(other.name):
            yield from files_under(other)


def _describes(file: Path, stems: set[str]) -> bool:
    """Whether it is an image's mask, or has four numbers for each image that it names."""
    suffix = file.suffix.lower()
    if suffix in SUFFIXES:
        stem = plain_stem(file.name)
        is_marked = stem.endswith("_mask") or bool(_MASK_FOLDER.search(file.parent.name))
        return is_marked and stem.removesuffix("_mask") in stems
    is_sidecar = plain_stem(file.stem).removeprefix("gt_") in stems
    if suffix in _STORES:
        return is_sidecar or bool(_ANNOTATION_NAME.search(file.stem))
    if suffix in _BINARY or _NEVER.fullmatch(suffix) or not file.is_file():
        return suffix in _BINARY
    with file.open("rb") as opened:
        text = opened.read(_MOST_BYTES).replace(b"\0", b"").decode(errors="replace")
    if len(_CONTROLS.findall(text)) > len(text) // 100:
        return False
    words = {*re.findall(r"[\w.-]+", text), *re.split(r"[\n\r\t\"',;<>/\\]", text)}
    named = {plain_stem(word.strip()) for word in words if re.search("[A-Za-z]", word)} & stems
    named |= stems.intersection(re.findall(r'"(\d+)"\s*:', text))
    if not (named or is_sidecar or _BOX_WORDS.search(text)):
        return False
    return len(_NUMBER.findall(text)) >= 4 * max(len(named), 1)
