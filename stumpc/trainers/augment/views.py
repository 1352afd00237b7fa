"""Many backgrounds from one: mirrored, flipped and turned, and from the ninth view on, warped."""

import numpy as np
from PIL import Image

from stumpc.data.samples import Sample
from stumpc.trainers.augment.lighting import toned
from stumpc.trainers.weak.kernels import Array

EXACT_VIEWS = 8

View = tuple[Array, Array, Array]  # pixels, the objects' boxes, and the ignored boxes


def look(picture: Sample, turn: int, inverts: bool = True) -> View:
    """Without `inverts`, a warp never gives the negative of the picture."""
    pixels = picture.pixels()
    marked = np.empty((0, 4)) if picture.boxes is None else picture.boxes
    boxes = np.concatenate([marked, picture.ignored])
    if turn >= EXACT_VIEWS:
        rng = np.random.default_rng([turn, int(pixels.sum())])
        pixels, boxes = _warp(pixels, boxes, rng, inverts)
    if turn & 4:
        pixels, boxes = pixels.swapaxes(0, 1), boxes[:, [1, 0, 3, 2]]
    for axis in (0, 1):  # x, then y
        if turn >> axis & 1:
            pixels = np.flip(pixels, 1 - axis)
            boxes[:, axis] = pixels.shape[1 - axis] - boxes[:, axis] - boxes[:, 2 + axis]
    return np.ascontiguousarray(pixels), boxes[: len(marked)], boxes[len(marked) :]


def _warp(
    pixels: Array, boxes: Array, rng: np.random.Generator, inverts: bool
) -> tuple[Array, Array]:
    """Other tones or a negative, a stretch, and a tilt unless boxes would have to follow it."""
    gamma, negative = np.exp(rng.uniform(-0.7, 0.7)), rng.random() < 0.3 and inverts
    image = toned(Image.fromarray(pixels), gamma, negative)
    size = np.rint(image.size * 1.5 ** (rng.random(2) ** 2)).astype(int)
    boxes = boxes * np.tile(size / image.size, 2)
    image = image.resize(tuple(size), Image.Resampling.BICUBIC)
    if not len(boxes) and min(image.size) > 100:  # a small image would be mostly corners
        image = image.rotate(rng.uniform(-45, 45) * rng.random(), Image.Resampling.BILINEAR)
    return np.asarray(image), boxes
