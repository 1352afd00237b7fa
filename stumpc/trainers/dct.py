"""Trains a segmenter: AdaBoost on the DCT features of colour patches around labelled pixels."""

from collections.abc import Iterable, Iterator
from itertools import product
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stumpc.errors import Error
from stumpc.formats.images import ImageLike, find_images, rgb
from stumpc.formats.masks import IGNORED, find_masks, patches_at, truth
from stumpc.model import Columns, Dct, Model, PixelPatch, Sum, Threshold
from stumpc.model.columns import from_columns, tabulate
from stumpc.model.validate import validate
from stumpc.progress import Report, silent
from stumpc.runtime.threads import thread_count
from stumpc.trainers.boosting.booster import Booster
from stumpc.trainers.boosting.weak.pools import ColumnPool
from stumpc.trainers.boosting.weak.search import Search

_MOST_VALUES = 400_000_000  # of features for all the sampled pixels, at five bytes each
_EFFORT = 4.0


def train_segmenter(
    images: Any,
    masks: Any,
    *,
    label: int | None = None,
    ignore: int | None = None,
    n_estimators: int = 40,
    max_depth: int = 1,
    learning_rate: float = 0.2,
    patch: int = 21,
    n_samples: int = 30_000,
    balance: float = 0.5,
    threads: int | None = None,
    random_state: int = 0,
    report: Report = silent,
) -> Model:
    """A model that says of each pixel whether it belongs to one class.

    Parameters
    ----------
    images : a folder, or a sequence of paths, Pillow images or RGB arrays.
    masks : one for each image, in order; or a folder of files that are named like the images.
    label : the class's value in the masks. By default the class is whatever is not zero.
    ignore : the value of pixels that have no label.
    n_estimators, max_depth : the number of weak learners, and the depth of each.
    learning_rate : multiplies every vote.
    patch : the side of the square around a pixel that its features see; an odd number.
    n_samples : about how many pixels to learn from. Half are drawn from each class.
    balance : the class's share of the weight. More finds more of it, and more of the rest too.
    """
    _check_counts(n_estimators=n_estimators, max_depth=max_depth, patch=patch, n_samples=n_samples)
    if not 0 < balance < 1:
        raise Error(f"balance must be between 0 and 1, not {balance!r}")
    if not 0 < learning_rate <= 2:
        raise Error(f"learning_rate must be above 0 and at most 2, not {learning_rate!r}")
    window = PixelPatch(patch, patch)
    validate(Model(window, Sum(())))
    features = [Dct(c, u, v) for c, v, u in product(range(3), range(patch), range(patch))]
    if n_samples > (most := _MOST_VALUES // len(features)):
        raise Error(f"n_samples may be at most {most:,} for patches of {patch}x{patch}")
    rng = np.random.default_rng(random_state)
    drawn = _draw(_paired(images, masks), window, (label, ignore), n_samples, rng, report)
    patches, positive = map(np.concatenate, zip(*drawn, strict=True))
    if positive.all() or not positive.any():
        raise Error("n_samples is too small to draw pixels of both classes")
    report("Computing features", 0, 1)
    columns = Columns(len(features), precision="float32")
    pool = ColumnPool(columns, tabulate(features, patches))
    search = Search(pool, positive, rng, _EFFORT, threads=thread_count(threads))
    prior = np.where(positive, balance / positive.sum(), (1 - balance) / (~positive).sum())
    booster = Booster(search, prior, "gentle", max_depth, learning_rate)
    for step in range(n_estimators):
        report("Boosting", step, n_estimators)
        booster.step()
    model = Model(columns, Sum(tuple(booster.terms)), Threshold(link_scale=2.0), "segmenter")
    return validate(from_columns(model, window, features))


def _check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if not isinstance(count, Integral) or count < 1:
            raise Error(f"{name} must be a whole number of at least 1, not {count!r}")


def _paired(images: Any, masks: Any) -> list[tuple[ImageLike, ImageLike]]:
    if not all(isinstance(given, Iterable | PathLike) for given in (images, masks)):
        raise Error("images and masks must each be a folder or a sequence")
    images = find_images(images) if isinstance(images, str | PathLike) else list(images)
    if isinstance(masks, str | PathLike):
        if not all(isinstance(image, str | PathLike) for image in images):
            raise Error("masks in a folder go by name, so the images must be files too")
        masks = find_masks(find_images(images), masks)
    if len(masks := list(masks)) != len(images) or not images:
        raise Error(f"there are {len(images)} images and {len(masks)} masks; each needs one")
    return list(zip(images, masks, strict=True))


def _draw(
    pairs: list[tuple[ImageLike, ImageLike]], window: PixelPatch,
    values: tuple[int | None, int | None], count: int, rng: np.random.Generator, report: Report,
) -> Iterator[tuple[NDArray[np.uint8], NDArray[np.bool_]]]:  # fmt: skip
    """Patches and their classes, image by image. Each pixel of a class has the same chance."""
    totals = np.zeros(3, np.int64)
    for index, (_, mask) in enumerate(pairs):
        report("Reading masks", index, len(pairs))
        totals += np.bincount(truth(mask, *values).ravel() - IGNORED, minlength=3)
    if not totals[1:].all():
        missing = "outside the class" if totals[2] else "of the class"
        raise Error(f"training needs two classes, but the masks hold no pixel {missing}")
    chances = np.r_[0, count / 2 / totals[1:]]
    for index, (image, mask) in enumerate(pairs):
        report("Sampling pixels", index, len(pairs))
        colour, classes = rgb(image), truth(mask, *values)
        if classes.shape != colour.shape[:2]:
            name = image if isinstance(image, str | PathLike) else f"image {index}"
            sizes = ["x".join(map(str, array.shape[1::-1])) for array in (colour, classes)]
            raise Error(f"{name}: the image is {sizes[0]}, but its mask is {sizes[1]}")
        places = np.flatnonzero(rng.random(classes.shape) < chances[classes - IGNORED])
        yield patches_at(colour, window, places), classes.ravel()[places] == 1
