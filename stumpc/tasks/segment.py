"""A segmenter's masks and overlays, as files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.formats.files import replacing
from stumpc.formats.images import ImageLike, Pixels, rgb
from stumpc.runtime.detector import Detector

_TINT = np.array((255, 0, 96), np.uint8)


def overlay(image: ImageLike, mask: NDArray[np.bool_]) -> Pixels:
    """The image in RGB, with the mask's pixels tinted."""
    colour = rgb(image)
    return np.where(mask[:, :, None], colour // 2 + _TINT // 2, colour)


def segment_files(
    detector: Detector, images: list[Path], folder: Path, threads: int | None = None
) -> Iterator[tuple[Path, float]]:
    """Write NAME_mask.png and NAME_overlay.png for each image; yield it and the class's share."""
    for image, name in zip(images, _output_names(images), strict=True):
        colour = rgb(image)
        mask = detector.segment(colour, threads=threads)
        for kind, picture in (("mask", mask * np.uint8(255)), ("overlay", overlay(colour, mask))):
            with replacing(folder / f"{name}_{kind}.png") as scratch:
                Image.fromarray(picture).save(scratch, compress_level=1)
        yield image, float(mask.mean())


def _output_names(images: list[Path]) -> list[str]:
    """Each image's stem; those that share one are numbered, so that none is overwritten."""
    counts = Counter(image.stem.casefold() for image in images)
    taken, names = set(counts), []
    for image in images:
        name, number = image.stem, 0
        while counts[image.stem.casefold()] > 1 and name.casefold() in taken:
            number += 1
            name = f"{image.stem}_{number}"
        taken.add(name.casefold())
        names.append(name)
    return names
