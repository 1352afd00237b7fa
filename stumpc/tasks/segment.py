"""Segmentation: shortening on whole images, and masks and overlays as files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.files import replacing
from stumpc.formats.images import ImageLike, Pixels, find_images, rgb
from stumpc.formats.masks import patches_at
from stumpc.model import Dct, Model, Window
from stumpc.model.columns import as_columns, from_columns, tabulate
from stumpc.model.validate import validate
from stumpc.runtime.detector import Detector

_SAMPLED_PIXELS = 120_000
_TINT = np.array((255, 0, 96), np.uint8)


def shorten(model: Model, samples: Any = None, **options: Any) -> Model:
    """A model that decides in fewer tests; see `stumpc.optimiser.shorten.shorten` for the options.

    A segmenter is shortened as a model of rows. Its samples are colour patches, or whole images
    to draw pixels from; `max_loss` and `max_extra` are then shares of those images' pixels.
    """
    from stumpc.optimiser.shorten import shorten

    window = getattr(model, "input", None)
    if not (isinstance(window, Window) and window.colour):
        return shorten(model, samples, **options)
    table, features = as_columns(validate(model))
    if options.get("positives") is not None:
        options["positives"] = tabulate(features, as_samples(window, options["positives"]))
    rng = np.random.default_rng(options.get("random_state", 0))
    rows = None if samples is None else _rows(window, features, samples, rng)
    return validate(from_columns(shorten(table, rows, **options), window, features))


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


def _rows(window: Window, features: list[Dct], samples: Any, rng: np.random.Generator) -> Any:
    """An array or list of the window's size holds patches. Images give equal numbers of pixels."""
    is_one = not isinstance(samples, Iterable) or isinstance(samples, str)
    items = [samples] if is_one or getattr(samples, "ndim", 4) < 4 else samples
    if not isinstance(items, np.ndarray):
        items = list(items)
    if not len(items):
        raise Error("there are no samples")
    if all(getattr(item, "shape", None) == (window.height, window.width, 3) for item in items):
        return tabulate(features, as_samples(window, items))
    images = [
        image
        for item in items
        for image in (find_images(item) if isinstance(item, str | PathLike) else [item])
    ]
    parts = []
    for colour in map(rgb, images):
        places = rng.permutation(colour.size // 3)[: _SAMPLED_PIXELS // len(images) + 1]
        parts.append(tabulate(features, patches_at(colour, window, places)))
    return np.concatenate(parts)
