"""What users give as samples: rows, patches or photos. They all become weighted traffic."""

import math
import os
from collections.abc import Iterable, Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from stumpc.errors import Error
from stumpc.formats.arrays import as_samples
from stumpc.formats.images import ImageLike, find_images, grey, rgb
from stumpc.formats.masks import patches_at
from stumpc.model import CellWindow, Columns, Dct, Input, Model, Patch, PixelPatch, reference
from stumpc.model.columns import tabulate
from stumpc.optimiser.photos import ScannedPhotos
from stumpc.optimiser.repeats import photo_groups
from stumpc.optimiser.traffic import Array, thin
from stumpc.progress import Report

Photos = list[ImageLike]
_MAX_SAMPLES = 120_000
_MAX_VALUES = 70_000_000  # pixels or cells, in all the samples that a pass works on


def gather(source: Input, samples: Any) -> Array | Photos:
    """Checked rows or patches as an array, or a list of whole images."""
    if samples is None:
        raise Error("samples are needed: rows, patches or images like those the model will see")
    is_path = isinstance(samples, str | os.PathLike)
    found: Array | Photos
    if isinstance(source, Columns):
        if is_path:
            raise Error(f"{samples}: this model does not scan images; pass its rows as an array")
        found = as_samples(source, samples)
    elif isinstance(samples, np.ndarray) and samples.shape[1:] == source.shape:
        found = as_samples(source, samples)
    elif isinstance(source, CellWindow):
        found = _photos(_listed(samples))
    elif isinstance(samples, np.ndarray) and not _holds_photos(source, samples.shape):
        found = as_samples(source, samples)
    else:
        found = _patches_or_photos(source, _listed(samples))
    if not len(found):
        raise Error("there are no samples")
    return found


def weighted(model: Model, samples: Any, report: Report) -> tuple[Array, Array]:
    """Rows or patches that stand for the samples, and how many inputs each stands for."""
    found = gather(model.input, samples)
    if isinstance(found, np.ndarray):
        return thinned(model, found)
    scanned, space = ScannedPhotos(model, found, report), room(model.input)
    parts = scanned.rejected_windows(space // 2), scanned.hit_windows(scanned.finds, space // 6)
    data, weight = map(np.concatenate, zip(*parts, strict=True))
    return data, weight


def feature_rows(
    window: PixelPatch, features: list[Dct], samples: Any, rng: np.random.Generator
) -> tuple[Array, Array | None]:
    """A segmenter's samples as rows of its features and, if they are photos, each row's scene."""
    found = gather(window, samples)
    if isinstance(found, np.ndarray):
        return tabulate(features, found), None
    parts = [tabulate(features, patches) for patches in pixels(window, found, _MAX_SAMPLES, rng)]
    return np.concatenate(parts), photo_groups(found).numbers.repeat(list(map(len, parts)))


def pixels(
    window: PixelPatch, photos: Photos, count: int, rng: np.random.Generator
) -> Iterator[Array]:
    """The colour patches around about `count` random pixels, in an equal part for each photo."""
    for colour in map(rgb, photos):
        places = rng.permutation(colour.size // 3)[: count // len(photos) + 1]
        yield patches_at(colour, window, places)


def room(source: Input) -> int:
    """How many samples a pass works on at most."""
    size = math.prod(source.shape)
    return min(_MAX_SAMPLES, _MAX_VALUES // size)


def thinned(model: Model, data: Array) -> tuple[Array, Array]:
    """As many samples as there is room for, with their weights. A rare class is kept whole."""
    weight = np.ones(len(data))
    if len(data) <= room(model.input):
        return data, weight
    accepted = reference.evaluate(model, data).accepted.astype(np.intp)
    kept, weight = thin(weight, room(model.input), 1 / np.bincount(accepted)[accepted])
    return data[kept], weight


def _holds_photos(window: Patch, shape: tuple[int, ...]) -> bool:
    """A stack of grey arrays always counts as patches, so that a wrong size is an error."""
    patch = window.shape
    if len(shape) == 2:
        return shape != patch and shape[1] != window.height * window.width
    return len(shape) in (3, 4) and shape[1:] not in (patch, (*patch, 1)) and shape[-1] in (3, 4)


def _listed(samples: Any) -> list[Any]:
    is_image = isinstance(samples, np.ndarray) and samples.ndim < 4
    single = is_image or isinstance(samples, str | os.PathLike) or not isinstance(samples, Iterable)
    return [samples] if single else list(samples)


def _photos(items: list[Any]) -> Photos:
    return [
        photo
        for item in items
        for photo in (find_images(item) if isinstance(item, str | os.PathLike) else [item])
    ]


def _patches_or_photos(window: Patch, items: list[Any]) -> Array | Photos:
    """Images that all have the size of the window are patches."""
    patch = window.shape
    if all(isinstance(item, list | np.ndarray) and np.shape(item) == patch for item in items):
        return as_samples(window, items)
    photos = _photos(items)
    opened = map(rgb if isinstance(window, PixelPatch) else grey, photos)
    crops = list(takewhile(lambda image: image.shape == patch, opened))
    return np.array(crops) if len(crops) == len(photos) else photos
