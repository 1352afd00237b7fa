"""A segmenter's masks and overlays, as files."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.formats.images import ImageLike, Pixels, rgb
from stumpc.formats.outputs import claim, media
from stumpc.runtime.detector import Detector

_TINT = np.array((255, 0, 96), np.uint8)


def overlay(image: ImageLike, mask: NDArray[np.bool_]) -> Pixels:
    """The image in RGB, with the mask's pixels tinted."""
    colour = rgb(image)
    return np.where(mask[:, :, None], colour // 2 + _TINT // 2, colour)


def without_own_outputs(images: list[Path], folder: Path) -> list[Path]:
    """Leaves out what an earlier run wrote, for an output folder that lies among the images."""
    home = folder.resolve()

    def is_own(path: Path) -> bool:
        kinds = media.MASK, media.OVERLAY
        return path.parent.resolve() == home and any(kind.is_own(path) for kind in kinds)

    return [image for image in images if not is_own(image)] or images


def segment_files(
    detector: Detector, images: list[Path], folder: Path, threads: int | None = None
) -> Iterator[tuple[Path, float]]:
    """Write NAME_mask.png and NAME_overlay.png for each image; yield it and the class's share."""
    pairs = [
        (folder / f"{name}_mask.png", folder / f"{name}_overlay.png")
        for name in _output_names(images)
    ]
    kinds = media.MASK, media.OVERLAY
    claim(*(output for pair in pairs for output in zip(pair, kinds, strict=True)), inputs=images)
    for image, (mask_path, overlay_path) in zip(images, pairs, strict=True):
        colour = rgb(image)
        mask = detector.segment(colour, threads=threads)
        media.save_picture(Image.fromarray(mask * np.uint8(255)), mask_path, media.MASK_MARK)
        media.save_picture(Image.fromarray(overlay(colour, mask)), overlay_path, media.OVERLAY_MARK)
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
