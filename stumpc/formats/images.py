"""Images from files, Pillow and arrays, as checked uint8 pixels."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.depth import eight_bits, strips
from stumpc.formats.files import PathLike, naming

if TYPE_CHECKING:
    from PIL.Image import Image

Pixels = NDArray[np.uint8]
ImageLike: TypeAlias = "PathLike | Image | NDArray[Any]"

SUFFIXES = frozenset(
    {".avif", ".bmp", ".gif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg", ".pbm", ".pgm", ".png"}
    | {".pnm", ".ppm", ".tif", ".tiff", ".webp", ".dib", ".mpo", ".pam", ".ras", ".sr"}
    | {".heic", ".heif", ".hif"}
)
_RGB_WEIGHTS = (9798, 19235, 3735)  # OpenCV's, in units of 2^-15


class Unencodable(Error):
    """A format cannot hold this picture or video. Unlike a full disk, it need not end a batch."""


def grey(image: ImageLike, *, bgr: bool = False) -> Pixels:
    """The image in grey, as OpenCV converts it. `bgr` gives the channel order of an array."""
    colour = pixels(image)
    if colour.ndim == 2:
        return colour
    weights = _RGB_WEIGHTS[::-1] if bgr and isinstance(image, np.ndarray) else _RGB_WEIGHTS
    result = np.empty(colour.shape[:2], np.uint8)
    for rows in strips(colour.shape[0], colour.shape[1]):
        total = np.full(result[rows].shape, 1 << 14, np.uint32)
        for channel, weight in enumerate(weights):
            total += colour[rows, :, channel] * np.uint32(weight)
        result[rows] = total >> 15
    return result


def rgb(image: ImageLike) -> Pixels:
    """The image as (height, width, 3), without alpha. An array is never copied."""
    found = pixels(image)
    if found.ndim == 2:
        return np.broadcast_to(found[:, :, None], (*found.shape, 3))
    return found[:, :, :3]


def in_rgb_order(image: ImageLike, order: str) -> Pixels:
    """Only an array has an order to choose. It is never copied."""
    if order not in ("rgb", "bgr"):
        raise Error(f"the order must be 'rgb' or 'bgr', not {order!r}")
    if type(image).__name__ == "UMat":  # cv2's array on a graphics card
        image = cast(Any, image).get()
    found = pixels(image)
    is_reversed = order == "bgr" and found.ndim == 3 and isinstance(image, np.ndarray)
    return found[:, :, 2::-1] if is_reversed else found


def pixels(image: ImageLike) -> Pixels:
    """The image as (height, width), or (height, width, 3 or 4). A uint8 array is never copied.

    A file or a Pillow image is turned upright by its EXIF orientation.
    """
    if isinstance(image, np.ndarray):
        return _checked(image)
    if isinstance(image, str | os.PathLike):
        with naming(image):
            return _decoded(image)
    if "PIL.Image" in sys.modules and isinstance(image, sys.modules["PIL.Image"].Image):
        return _decoded(image)
    if image is None:
        raise Error("the image is None; cv2.imread returns that for a file that it cannot read")
    raise Error(f"an image is a path, a Pillow image or a uint8 array, not {type(image).__name__}")


def find_images(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    """Each path in turn, with a folder replaced by the images at any depth in it, sorted.

    Hidden files and folders are passed over. Any other path stays, to be judged when it is read.
    """
    found: list[Path] = []
    for path in map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths):
        with naming(path):
            images = list(images_in(path)) if path.is_dir() else [path]
            if not images:
                raise Error("the folder holds no images")
        found += images
    return found


def images_in(folder: Path) -> Iterator[Path]:
    """The visible images at any depth, in the order of their paths."""
    with os.scandir(folder) as entries:
        visible = {e.name: e.is_dir(follow_symlinks=False) for e in entries if e.name[0] != "."}
    for name in sorted(visible):
        path = folder / name
        if visible[name]:
            yield from images_in(path)
        elif path.suffix.lower() in SUFFIXES:
            yield path


def _checked(array: NDArray[Any]) -> Pixels:
    if array.dtype.newbyteorder("=") == np.uint16:
        has_alpha = array.shape[2:] == (4,)
        array = eight_bits(array[:, :, :3] if has_alpha else array)
    if array.dtype != np.uint8:
        raise Error(f"the image holds {array.dtype} values; convert it to uint8, from 0 to 255")
    if array.ndim == 2:
        return array
    if array.ndim == 3 and array.shape[2] in (1, 3, 4):
        return array[:, :, 0] if array.shape[2] == 1 else array
    if array.ndim == 3 and array.shape[0] in (1, 3, 4):
        raise Error(
            f"the image has shape {array.shape}, with its channels first; "
            "pass image.transpose(1, 2, 0)"
        )
    raise Error(
        f"the image has shape {array.shape}; expected (height, width) or "
        "(height, width, channels) with 1, 3 or 4 channels"
    )


def _decoded(image: PathLike | Image) -> Pixels:
    from stumpc.formats.decoding import decoded  # arrays need no Pillow

    return decoded(image)
