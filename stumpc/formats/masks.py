"""Masks that say which pixels belong to a class, and the patches around an image's pixels."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.files import PathLike, naming
from stumpc.formats.images import ImageLike, Pixels, find_images, rgb
from stumpc.formats.parsing import brief
from stumpc.model import PixelPatch

IGNORED = -1
_MASK_ENDINGS = ("", "_mask", "-mask", "_label", "_labels", "_l", "_seg")


def truth(mask: ImageLike, label: int | None = None, ignore: int | None = None) -> NDArray[np.int8]:
    """1 for the class, 0 for the rest and `IGNORED` where the mask holds `ignore`.

    The class is where the mask holds `label` or, without one, where it is not zero.
    """
    values = _values(mask)
    known = values != ignore
    if label is None and len(found := np.unique(values[known & (values != 0)])) > 1:
        name = f"{mask}: the" if isinstance(mask, str | os.PathLike) else "a"
        raise Error(
            f"{name} mask holds several values besides 0 ({brief(found.tolist())}); give the label "
            "of the class, or save the mask in a lossless format"
        )
    return np.where(known, values != 0 if label is None else values == label, IGNORED).astype("i1")


def find_masks(images: list[Path], folder: PathLike) -> list[Path]:
    """For each image, the file in the folder that has its name, with any ending such as `_mask`."""
    named: dict[str, list[Path]] = {}
    for path in set(find_images(folder)) - set(images):
        named.setdefault(path.stem.casefold(), []).append(path)
    masks = []
    for image in images:
        found = [p for end in _MASK_ENDINGS for p in named.get(image.stem.casefold() + end, [])]
        if len(found) != 1:
            raise Error(f"{image}: {folder} holds {len(found) or 'no'} masks of that name")
        masks += found
    return masks


def patches_at(
    image: ImageLike, window: PixelPatch, places: NDArray[np.intp] | None = None
) -> Pixels:
    """The colour patches around the pixels at these flat places, or around all. Edges repeat."""
    colour = rgb(image)
    height, width, _ = colour.shape
    y, x = np.divmod(np.arange(height * width) if places is None else places, max(width, 1))
    if not len(y):
        return np.empty((0, window.height, window.width, 3), np.uint8)
    margins = [(side // 2,) * 2 for side in (window.height, window.width, 0)]
    shape = window.height, window.width, 3
    views = np.lib.stride_tricks.sliding_window_view(np.pad(colour, margins, "edge"), shape)
    return np.asarray(views[y, x, 0])


def _values(mask: ImageLike) -> NDArray[Any]:
    """A palette image gives its indices, and one of 16 bits all its bits."""
    from PIL import Image

    from stumpc.formats.decoding import upright_image

    if isinstance(mask, str | os.PathLike):
        with naming(mask):
            mask = upright_image(mask)
    elif isinstance(mask, Image.Image):
        mask = upright_image(mask)
    values = np.asarray(mask)
    if values.ndim == 3 and values.shape[2] in (1, 2, 3, 4):
        colour = values[:, :, : 3 if values.shape[2] > 2 else 1]
        is_grey = (colour == colour[:, :, :1]).all()
        values = colour[:, :, 0] if is_grey else colour @ (1 << 16, 1 << 8, 1)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise Error(
            f"a mask is (height, width) numbers, not {values.dtype} of shape {values.shape}"
        )
    return values
