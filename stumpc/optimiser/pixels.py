"""A segmenter's samples, as rows of its features."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.images import find_images, rgb
from stumpc.formats.masks import patches_at
from stumpc.model import Dct, Window
from stumpc.model.columns import tabulate

_SAMPLED_PIXELS = 120_000


def feature_rows(
    window: Window, features: list[Dct], samples: Any, rng: np.random.Generator
) -> Any:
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
