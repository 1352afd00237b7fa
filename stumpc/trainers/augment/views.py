"""Many backgrounds from one: mirrored, flipped and turned, and from the ninth view on, warped."""

import numpy as np

from stumpc.data.samples import Sample
from stumpc.trainers.augment.camera import expose, greys, turning, warped
from stumpc.trainers.boosting.weak.kernels import Array

EXACT_VIEWS = 8

View = tuple[Array, Array, Array]  # pixels, the objects' boxes, and the ignored boxes


def look(picture: Sample, turn: int) -> View:
    pixels = picture.pixels()
    marked = np.empty((0, 4)) if picture.boxes is None else picture.boxes
    boxes = np.concatenate([marked, picture.ignored])
    if turn >= EXACT_VIEWS:
        rng = np.random.default_rng([turn, int(pixels.sum())])
        pixels, boxes = _warp(pixels, boxes, rng)
    if turn & 4:
        pixels, boxes = pixels.swapaxes(0, 1), boxes[:, [1, 0, 3, 2]]
    for axis in (0, 1):  # x, then y
        if turn >> axis & 1:
            pixels = np.flip(pixels, 1 - axis)
            boxes[:, axis] = pixels.shape[1 - axis] - boxes[:, axis] - boxes[:, 2 + axis]
    return np.ascontiguousarray(pixels), boxes[: len(marked)], boxes[len(marked) :]


def _warp(pixels: Array, boxes: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Other tones or a negative, a stretch, and a tilt unless boxes would have to follow it."""
    own = np.array(pixels.shape[::-1])
    size = np.rint(own * 1.5 ** (rng.random(2) ** 2)).astype(int)
    # A small image would be mostly corners.
    tilts = not len(boxes) and min(size) > 100
    steps = (own / size)[:, None] * turning(tilts * rng.uniform(-1, 1) * rng.random() * np.pi / 4)
    view = warped(pixels, own / 2, steps, (int(size[0]), int(size[1])))
    expose(view, 1, True, rng)
    is_negative = rng.random() < 0.3
    return ~greys(view) if is_negative else greys(view), boxes * np.tile(size / own, 2)
